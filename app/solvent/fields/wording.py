"""How a lender words the reasons that a field can give."""

from typing import Annotated

from pydantic import Field, StringConstraints, field_validator

from solvent.values import Frozen

Text = Annotated[str, StringConstraints(pattern=r"\S")]


def code_text(code: float) -> str:
    """A special code in full, as in `-7` and `9999999`."""
    return repr(float(code) + 0.0).removesuffix(".0")


class ReasonWording(Frozen):
    """A text for each case. One that is left out takes the field's `reason`, or else a default."""

    high: Text | None = None
    low: Text | None = None
    middle: Text | None = None
    """A number that raises the PD without being high or low."""
    missing: Text | None = None
    new: Text | None = None
    """A category that training never saw."""
    special_codes: dict[str, Text] = Field(default_factory=dict)
    categories: dict[str, Text] = Field(default_factory=dict)

    @field_validator("special_codes")
    @classmethod
    def _by_number(cls, texts: dict[str, str]) -> dict[str, str]:
        try:
            return {code_text(float(code)): text for code, text in texts.items()}
        except ValueError:
            raise ValueError(
                'must have numbers as its keys, as in { "-7" = "No record" }'
            ) from None

    def __hash__(self) -> int:
        return hash(self.model_dump_json())
