"""What Solvent assumed, skipped or wants a person to weigh."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Note:
    """Logic goes by the code and the field. The text is for people, and may be reworded."""

    code: str
    text: str
    field: str | None = None

    def __str__(self) -> str:
        return self.text

    @classmethod
    def about(cls, field: str, code: str, message: str) -> "Note":
        """A warning on a scored row, which starts with its field."""
        return cls(code, f"{field}: {message}", field)


def texts(notes: Iterable[Note]) -> list[str]:
    return [note.text for note in notes]
