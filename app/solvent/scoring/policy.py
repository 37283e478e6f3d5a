"""A lending policy: as a lender writes it, and as a bundle keeps it."""

from collections import Counter
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from solvent.fields.syntax import Expression
from solvent.fields.wording import Text
from solvent.values import Frozen

Action = Literal["approve", "refer", "decline"]
ACTIONS: tuple[Action, ...] = get_args(Action)
APPROVE, REFER, DECLINE = range(3)
UNSURE = {
    "no_record": "No credit record was found",
    "new_category": "The application has a value that the model does not know",
    "gaps_decide": "Information that would decide the application is missing",
}
"""The cases that a model cannot judge well, by code, each with its reason."""
CUT_OFF = "cut_off"
"""The code of the reason for a refusal that no field explains."""


class CutOff(Frozen):
    pd: float | None = Field(None, ge=0, le=1)
    approval_rate: float | None = Field(None, gt=0, le=1)

    @model_validator(mode="after")
    def _one(self) -> Self:
        if (self.pd is None) == (self.approval_rate is None):
            raise ValueError("give either a pd or an approval_rate, as in { pd = 0.05 }")
        return self


def _as_cut_off(given: Any) -> Any:
    return {"pd": given} if type(given) in (int, float) else given


class Rule(Frozen):
    code: Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$", max_length=40)]
    when: str
    action: Action
    reason: Text
    if_missing: Literal["refer", "apply", "skip"] | None = None
    """Where a gap leaves `when` unknown. `refer` holds back an approval, and nothing else."""

    @property
    def on_a_gap(self) -> str:
        return self.if_missing or ("skip" if self.action == "approve" else "refer")


class PolicyTerms(Frozen):
    """The `[policy]` of a recipe."""

    approve: Annotated[CutOff | None, BeforeValidator(_as_cut_off)] = None
    """By default, the PD at which `gain` and `loss` break even, or else the threshold."""
    refer: Annotated[CutOff | None, BeforeValidator(_as_cut_off)] = None
    """Above `approve` and up to this, a person decides. Above both is a decline."""
    gain: float | None = Field(None, gt=0, allow_inf_nan=False)
    loss: float | None = Field(None, gt=0, allow_inf_nan=False)
    no_record: Literal["refer", "decline", "score"] = "refer"
    new_category: Literal["refer", "decline", "score"] = "refer"
    gaps_decide: Literal["refer", "decline", "score"] = "refer"
    bureau: tuple[str, ...] = ()
    """The inputs that are all gaps or special codes for an applicant with no record."""
    inputs: dict[str, Literal["number"] | Annotated[tuple[Text, ...], Field(min_length=1)]] = Field(
        default_factory=dict
    )
    """Columns for the rules that the model does not read: each a number, or its categories."""
    rules: tuple[Rule, ...] = Field((), max_length=200)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.gain is None) != (self.loss is None):
            raise ValueError("gain and loss go together")
        codes = Counter([*UNSURE, CUT_OFF, *(rule.code for rule in self.rules)])
        if taken := [code for code, count in codes.items() if count > 1]:
            raise ValueError(f"the code '{taken[0]}' is taken: give each rule one of its own")
        return self

    @property
    def unsure(self) -> dict[str, Action]:
        """The action in each of those cases that is not left to the score."""
        return {code: action for code in UNSURE if (action := getattr(self, code)) != "score"}


class Policy(Frozen):
    terms: PolicyTerms
    approve: float
    """The highest PD that the cut-offs approve."""
    refer: float
    """The highest PD that they do not decline."""
    conditions: tuple[Expression, ...]
    """Each rule's `when`."""
    bureau: tuple[str, ...]
