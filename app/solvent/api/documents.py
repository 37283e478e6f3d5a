"""The shapes of scoring's answers, for the OpenAPI document. `scoring.results` builds them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from solvent.errors import Fault
from solvent.scoring.policy import Action
from solvent.store.overrides import Override


class Document(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ModelVersion(Document):
    name: str
    version: int


class Shap(Document):
    unit: Literal["log_odds"]
    method: Literal["exact", "rescaled", "sampled"]
    base: float
    values: dict[str, float] = Field(description="With `base`, they add up to the PD's log-odds.")


class Reason(Document):
    field: str
    code: str = Field(description="The same whatever the wording or the version, as `dti:high`.")
    text: str


class Stress(Document):
    distance: float = Field(description="From the SVM's boundary; positive on the solvent side.")
    score: float = Field(description="The percentage of the training population that is safer.")
    side: Literal["solvent", "distressed"]


class Decision(Document):
    decision_id: str
    id: str | None
    model: ModelVersion
    pd: float = Field(description="The calibrated probability of default.")
    pd_floored: float | None = Field(None, description="Given where the model has a PD floor.")
    threshold: float
    label: Literal["default", "non_default"] = Field(description="`default` if `pd > threshold`.")
    action: Action | None = Field(None, description="Given where the model has a policy.")
    rules: list[str] | None = Field(
        None, description="The codes of the rules that hold. The first decided the `action`."
    )
    grade: int
    grade_name: str | None = Field(None, description="Given where the grades have names.")
    points: float
    shap: Shap | None = Field(None, description="Left out with `explain=false`.")
    reasons: list[Reason] | None = Field(None, description="Left out with `explain=false`.")
    stress: Stress
    warnings: list[str]


class Refusal(Document):
    """A record of a batch that could not be scored."""

    id: str | None
    model: ModelVersion
    error: str
    errors: list[Fault]


class Batch(Document):
    results: list[Decision | Refusal]


class KnownOutcome(Document):
    default: bool


class StoredDecision(Document):
    decision_id: str
    time: datetime
    model: ModelVersion
    id: str | None
    caller: str = Field(description="The name of the key, or `local` where there is none.")
    request_id: str
    input: dict[str, Any]
    output: Decision
    action: Action = Field(description="After any override. With no policy, by the label.")
    overrides: list[Override] = Field(description="The oldest first. The last counts.")
    outcome: KnownOutcome | None


class StoredDecisions(Document):
    decisions: list[StoredDecision]
    next: str | None = Field(description="Send it as `after` for the next page.")
    cursor: str = Field(description="Send it as `after`, at any later time, for all that follows.")


class Purged(Document):
    decisions: int
