"""Errors that a user can act on. The command line prints them; the service answers with them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from shlex import quote

from pydantic import ValidationError

from solvent.wording import counted, first_few


@dataclass(frozen=True)
class Fault:
    """What is wrong with one field."""

    field: str
    message: str

    def __str__(self) -> str:
        return f"{self.field}: {self.message}"


class SolventError(Exception):
    status = 500

    def __init__(self, message: str, faults: Sequence[Fault] = ()) -> None:
        super().__init__(message)
        self.faults = tuple(faults)


class InputError(SolventError):
    """A file, record, recipe or option cannot be used as it is."""

    status = 422

    @classmethod
    def of(cls, faults: Sequence[Fault], where: str = "") -> "InputError":
        return cls((f"{where}: " if where else "") + "; ".join(map(str, faults)), faults)

    @classmethod
    def from_validation(cls, error: ValidationError, where: str = "") -> "InputError":
        """Pydantic's findings, without the input that it would echo."""
        faults = [
            Fault(".".join(map(str, e["loc"])) or "input", e["msg"].removeprefix("Value error, "))
            for e in error.errors()
        ]
        return cls.of(faults, where)


Answers = Mapping[str, str | int | tuple[str, ...] | None]
"""Keywords of `solvent.train`, which are also flags. None is a value that has no likely guess."""


@dataclass(frozen=True)
class Question:
    """Something about a table that only a person can settle."""

    code: str
    column: str
    text: str
    """The evidence, and the ways to settle it."""
    answer: Answers
    """The likeliest way. It is empty where only an edit of the file or the recipe will do."""


class OpenQuestionsError(InputError):
    """Training stopped to ask. `answers` holds the keywords that would settle every question."""

    def __init__(self, questions: Sequence[Question], command: str = "") -> None:
        """The message ends with `command`, the one that was given, and the flags to add to it."""
        self.questions = tuple(questions)
        listed = "".join(f"\n\n{n}. {q.text}" for n, q in enumerate(self.questions, 1))
        message = f"{counted(len(questions), 'question')} must be settled first.{listed}"
        if self.answers:
            edits = "" if all(q.answer for q in questions) else "make the edits above and "
            message += (
                f"\n\nThese are the likeliest answers. If they are right, {edits}"
                f"{'run' if command else 'add'}:\n  {' '.join([command, *self.flags]).strip()}"
            )
        super().__init__(message, [Fault(q.column, q.text) for q in questions if q.column])

    def __reduce__(self) -> tuple[type, tuple[tuple[Question, ...]]]:
        return type(self), (self.questions,)

    @property
    def answers(self) -> Answers:
        merged: dict[str, str | int | tuple[str, ...] | None] = {}
        for question in self.questions:
            for key, value in question.answer.items():
                if isinstance(value, tuple) and isinstance(earlier := merged.get(key), tuple):
                    merged[key] = tuple(dict.fromkeys(earlier + value))
                else:
                    merged[key] = value
        return merged

    @property
    def flags(self) -> list[str]:
        return [
            f"--{key.replace('_', '-')} {'VALUE' if one is None else quote(str(one))}"
            for key, value in self.answers.items()
            for one in (value if isinstance(value, tuple) else (value,))
        ]


class NotFoundError(SolventError):
    status = 404


class ConflictError(SolventError):
    status = 409


class TooLargeError(InputError):
    status = 413


class BundleError(SolventError):
    """A stored model is damaged, or is not a Solvent model."""

    status = 503


class UnavailableError(SolventError):
    """A server that Solvent depends on does not answer."""

    status = 503


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or the first few."""
    names = list(known)
    folded = {known_name.casefold(): known_name for known_name in names}
    if close := get_close_matches(name.casefold(), folded, n=1):
        return f"Did you mean '{folded[close[0]]}'?"
    if not names:
        return "There are none."
    return f"Choose from: {first_few(names, 20)}."
