"""Text in an expression. A test is worked out once per category, and looked up for each row."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from solvent.fields.schema import Field, fold

_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1"), 1.0) | dict.fromkeys(
    ("false", "f", "no", "n", "0"), 0.0
)
_DATE = re.compile(r"(?P<year>\d{4})-(?P<month>\d\d)(?:-(?P<day>\d\d))?(?!\d)")
_MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)[ t]00:00(:00(\.0+)?)?")


@dataclass(frozen=True)
class Text:
    """A constant, or what each category of one column stands for."""

    values: tuple[str, ...]
    column: int | None = None
    gap: str | None = None
    field: Field | None = None
    """Set while the values are still the field's own categories."""

    @classmethod
    def constant(cls, text: str) -> "Text":
        return cls((_comparable(text),))

    @classmethod
    def of(cls, field: Field, column: int) -> "Text":
        return cls(tuple(map(_comparable, field.categories)), column, field=field)

    def changed(self, change: Callable[[str], str]) -> "Text":
        gap = None if self.gap is None else change(self.gap)
        return replace(self, values=tuple(map(change, self.values)), gap=gap, field=None)

    def table(self, result: Callable[[str], float], new: float = np.nan) -> tuple[float, ...]:
        """The result for a gap, for a new category and for each known one."""
        gap = np.nan if self.gap is None else result(self.gap)
        return (float(gap), new, *(float(result(value)) for value in self.values))


def _comparable(text: str) -> str:
    text = fold(text)
    return day[1] if (day := _MIDNIGHT.fullmatch(text)) else text


def flag(text: str) -> float:
    return _FLAGS.get(text, np.nan)


def date_part(part: str, text: str) -> float:
    found = _DATE.match(text)
    return float(found[part]) if found and found[part] else np.nan


def like(pattern: str) -> Callable[[str], bool]:
    """Each piece between two `%` takes its first match for good, so no text takes long."""
    first, *rest = (".".join(map(re.escape, piece.split("_"))) for piece in pattern.split("%"))
    middle = "".join(f"(?>.*?{piece})" for piece in rest[:-1])
    whole = re.compile(first + middle + (f".*{rest[-1]}" if rest else ""))
    return lambda text: whole.fullmatch(text) is not None
