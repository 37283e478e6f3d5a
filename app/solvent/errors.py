"""Errors that a user can act on. The command line prints them; the service answers with them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from pydantic import ValidationError

from solvent.wording import first_few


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
