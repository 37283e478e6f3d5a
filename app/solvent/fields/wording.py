"""How a lender words the reasons that a field can give."""

from typing import Annotated

from pydantic import StringConstraints

from solvent.values import Frozen

Text = Annotated[str, StringConstraints(pattern=r"\S")]


class ReasonWording(Frozen):
    """A text for each case. One that is left out takes the field's `reason`, or else a default."""

    high: Text | None = None
    low: Text | None = None
    middle: Text | None = None
    """A number that raises the PD without being high or low."""
    missing: Text | None = None
    new: Text | None = None
    """A category that training never saw."""
    special_codes: dict[str, Text] = {}
    categories: dict[str, Text] = {}

    def __hash__(self) -> int:
        return hash(self.model_dump_json())
