"""What a recipe can say about one field."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from solvent.values import Frozen


def _ordered(limits: tuple[float, float]) -> tuple[float, float]:
    if not limits[0] <= limits[1]:
        raise ValueError("must be [lowest, highest]")
    return limits


Range = Annotated[tuple[float, float], AfterValidator(_ordered)]


class FieldRule(Frozen):
    type: Literal["number", "category"] | None = None
    description: str = ""
    special_codes: tuple[float, ...] = ()
    valid: Range | None = None
    direction: Literal["increasing", "decreasing"] | None = None
    """The way that the PD moves as the value rises."""
    group: str | None = None
    reason: str | None = None
    movable: bool = True
    bounds: Range | None = None
