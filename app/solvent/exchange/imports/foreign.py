"""What each library's reader is given, and what it gives back."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.fields.frames import find_column, require_columns
from solvent.fields.numbers import to_numbers
from solvent.fields.schema import Field, fold
from solvent.notes import Note
from solvent.scoring.forms.base import Form
from solvent.scoring.rating import RatingScale
from solvent.values import Floats
from solvent.wording import counted, first_few

_UNNAMED = re.compile(r"(f|Column_)?(\d*)")


@dataclass(frozen=True)
class ForeignModel:
    library: str
    fields: tuple[Field, ...]
    """As the model declares them, under the labelled table's names."""
    form: Form
    """The log-odds of a default or, for a scorecard, the points."""
    in_points: bool = False
    scale: RatingScale | None = None
    """What a scorecard's points mean, where its table says."""
    threshold: float | None = None
    predict: Callable[[Floats], Floats] | None = None
    """The log-odds from the library itself, where it is at hand."""
    notes: tuple[Note, ...] = ()
    doubt: str | None = None
    """What the file leaves open, which only a check against the owner's scores can settle."""


@dataclass(frozen=True)
class Columns:
    """The labelled table, in which a model's features are looked up."""

    frame: pl.DataFrame
    reserved: Collection[str]
    """Columns with another role, which no feature may be."""

    def of(self, names: Sequence[str]) -> tuple[list[pl.Series], tuple[Note, ...]]:
        """By name or, for a model that was fitted on a bare array, by position."""
        if not names:
            raise InputError("The model has no features.")
        made_up = (_UNNAMED.fullmatch(name) for name in names)
        unnamed = all(match and match[2] in ("", str(j)) for j, match in enumerate(made_up))
        if unnamed and not all(name and find_column(self.frame, name) for name in names):
            return self._by_position(len(names))
        dummies = self.one_hot(names)
        given = [name for name in names if name not in dummies]
        found = require_columns(self.frame, given)
        if len({*found}) < len(given):
            raise InputError("Two of the model's features are the same column of the data.")
        if taken := [name for name in found if name in self.reserved]:
            raise InputError(
                f"'{taken[0]}' is a feature of the model, so it cannot also be ignored, or be "
                "the target, the id or a score to compare with."
            )
        columns = {name: self.frame[own] for name, own in zip(given, found, strict=True)}
        return [columns.get(name, pl.Series(name, [0, 1])) for name in names], ()

    def one_hot(self, names: Sequence[str]) -> dict[str, str]:
        """For features that the table lacks, as `job_clerk`, the column that they were made of."""
        found = {name: find_column(self.frame, name) for name in names}
        free = {*self.frame.columns} - {*self.reserved, *found.values()}
        sources, proven = {}, set[str]()
        for name in (name for name, column in found.items() if column is None):
            starts = (name[:end] for end in range(len(name) - 2, 0, -1) if name[end] == "_")
            if source := next((start for start in starts if start in free), None):
                sources[name] = source
        for source in {*sources.values()}:
            keys = {category_key(text) for text in texts_of(self.frame[source])}
            own = (name for name in sources if sources[name] == source)
            if any(category_key(name[len(source) + 1 :]) in keys for name in own):
                proven.add(source)
        return {name: source for name, source in sources.items() if source in proven}

    def _by_position(self, count: int) -> tuple[list[pl.Series], tuple[Note, ...]]:
        free = [name for name in self.frame.columns if name not in self.reserved]
        if len(free) != count:
            raise InputError(
                f"The model has {counted(count, 'feature')} without names, and the data has "
                f"{counted(len(free), 'column')} that could be them ({first_few(free, 12)}). "
                "Give the features in the model's order, and name any other column with --ignore."
            )
        text = f"The model's features have no names, and are taken in order: {first_few(free, 12)}."
        return [self.frame[name] for name in free], (Note("by_position", text),)


def texts_of(column: pl.Series) -> list[str]:
    return column.cast(pl.String).drop_nulls().unique().sort().to_list()


def category_key(text: str) -> str:
    """What a category has in common with the end of its dummy's name."""
    return fold(text).replace(" ", "_")


def holds_text(column: pl.Series) -> bool:
    values, bad = to_numbers(column)
    return bool(bad.sum() > np.count_nonzero(~np.isnan(values)))


def number_field(column: pl.Series) -> Field:
    """A feature that the model takes as a number. False and true are the numbers 0 and 1."""
    if not holds_text(column):
        return Field(name=column.name)
    if {fold(text) for text in texts_of(column)} <= {"false", "true", ""}:
        flags = ("false", "true")
        return Field(name=column.name, kind="category", categories=flags, unseen="refused")
    raise InputError(
        f"The model takes '{column.name}' as a number, but the data holds text there, and the "
        "model does not say how that was encoded. Give the column as the model was given it."
    )


def coded_field(column: pl.Series, tested: Iterable[int]) -> tuple[Field, list[int]]:
    """A category that the model knows only by its code, and the code of each of its categories."""
    if holds_text(column):
        raise InputError(
            f"The model knows the categories of '{column.name}' only by number, but the data "
            "holds text there. Give the column as the model was given it, or fit the model on a "
            "pandas category column, whose names are saved."
        )
    values = np.unique(to_numbers(column)[0])
    values = values[np.isfinite(values)]
    if (values != np.floor(values)).any():
        raise InputError(f"The model takes '{column.name}' as a category's code: a whole number.")
    codes = sorted({*tested, *map(int, values)}) or [0]
    names = tuple(map(str, codes))
    return Field(name=column.name, kind="category", categories=names, unseen="unlisted"), codes


def unsupported(what: str, advice: str = "") -> InputError:
    return InputError(f"{what}, which Solvent cannot reproduce exactly. {advice}".strip())


def wrong_objective(library: str, objective: str, wanted: str) -> InputError:
    return InputError(
        f"This {library} model has the objective '{objective}', so it gives no probability of "
        f"default. Solvent imports {wanted}."
    )
