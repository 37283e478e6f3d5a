"""What a recipe can say about one field."""

from itertools import pairwise
from typing import Annotated, Literal

from pydantic import AfterValidator, FiniteFloat

from solvent.fields.wording import ReasonWording
from solvent.values import Frozen


def _ordered(limits: tuple[float, float]) -> tuple[float, float]:
    if not limits[0] <= limits[1]:
        raise ValueError("must be [lowest, highest]")
    return limits


def _rising(edges: tuple[float, ...]) -> tuple[float, ...]:
    if any(low >= high for low, high in pairwise(edges)):
        raise ValueError("must be edges in rising order, each given once")
    return edges


Edges = Annotated[tuple[FiniteFloat, ...], AfterValidator(_rising)]
Range = Annotated[tuple[float, float], AfterValidator(_ordered)]


class FieldRule(Frozen):
    type: Literal["number", "category"] | None = None
    description: str = ""
    expression: str | None = None
    """SQL that works the field out from other columns of its row."""
    special_codes: tuple[float, ...] | None = None
    """By default training finds them; an empty list says that there are none."""
    valid: Range | None = None
    direction: Literal["increasing", "decreasing"] | None = None
    """The way that the PD moves as the value rises."""
    group: str | None = None
    reason: str | None = None
    reasons: ReasonWording | None = None
    movable: bool = True
    bounds: Range | None = None
    floor: FiniteFloat | None = None
    """A regulatory floor: under it, an entity is on the distressed side."""
    macro: bool | None = None
    """Whether the field describes the economy. By default, training tells from the data."""
    bins: Edges = ()
    """A scorecard's edges. A value on an edge belongs to the bin above it."""
