"""What a model predicts."""

from typing import Literal

from solvent.values import Frozen

Entity = Literal["borrower", "loan", "firm", "bank", "economy"]


class Target(Frozen):
    column: str
    positive: tuple[str, ...] = ("1",)
    """The column's values that mean a default."""
    negative: tuple[str, ...] = ("0",)
    undecided: tuple[str, ...] = ()
    """Its values that mean neither outcome, such as a loan that still runs."""
    is_status: bool = False
    """The column says who is in default now, and the outcome is a default within the horizon."""
    horizon: int = 1
    """In the periods of the model's schema."""
    entity: Entity = "borrower"
    repaid: str | None = None
    """The column that marks repayment."""
    early_end: Literal["repaid", "unknown"] | None = None
    """What it means when an entity leaves the data before its end."""
    is_fixed: bool = False
    """The column says who fails in the end, and the outcome is an end within the horizon."""
