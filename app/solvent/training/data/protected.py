"""Columns that show a protected attribute, by their names or by their values."""

import re
from collections import Counter

import polars as pl

from solvent.scoring.target import Entity
from solvent.training.data.names import words
from solvent.training.data.protected_words import (
    FILLERS,
    NO_GROUP,
    PERSONS,
    SEX_INITIALS,
    VOCABULARIES,
    Vocabulary,
)

_MOST_GROUPS, _ROWS_READ = 250, 20_000
_SCHEDULE = re.compile("freq|period|interval|cycle|schedule|instal")


def find_protected(frame: pl.DataFrame, entity: Entity = "borrower") -> dict[str, str]:
    """Each such column, and the attribute that it shows."""
    if entity == "economy":
        return {}
    found = {column.name: shown for column in frame if (shown := attribute_of(column))}
    # One-hot columns share a prefix: beside `c7_married`, `c7_single` is no longer in doubt.
    families = {tuple(words(name)[:-1]): attribute for name, attribute in found.items()}
    for name in frame.columns:
        *prefix, last = words(name)
        if (attribute := families.get(tuple(prefix))) and last in VOCABULARIES[attribute].doubtful:
            found.setdefault(name, attribute)
    return found


def attribute_of(column: pl.Series) -> str | None:
    name = words(column.name)
    for attribute, vocabulary in VOCABULARIES.items():
        if _is_named(name, vocabulary):
            return attribute
    groups = _groups(column)
    initials = "".join(sorted(" ".join(value) for value in groups))
    # M and W are monthly and weekly too.
    if len(groups) == 2 and initials in SEX_INITIALS and not _SCHEDULE.search("".join(name)):
        return "sex"
    return next((a for a, known in VOCABULARIES.items() if _holds(groups, known)), None)


def _is_named(name: list[str], vocabulary: Vocabulary) -> bool:
    joined, clear = "".join(name), {*vocabulary.headings, *vocabulary.groups}
    if any(stem in joined for stem in vocabulary.stems) or not clear.isdisjoint(name):
        return True
    rest = [w for w in name if w not in (*FILLERS, *PERSONS) and not w.isdigit()]
    if rest and {*rest} <= {*vocabulary.doubtful}:
        return True
    # `custsex` and `sexcode`, but not `essex` or `trace`.
    return any(
        joined.removeprefix(extra) in clear or joined.removesuffix(extra) in clear
        for extra in (*PERSONS, "is", "code", "flag", "cd")
    )


def _groups(column: pl.Series) -> Counter[tuple[str, ...]]:
    """The words of each value that names a group, and its rows."""
    groups = Counter[tuple[str, ...]]()
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return groups
    some = column.gather_every(len(column) // _ROWS_READ + 1).cast(pl.String).drop_nulls()
    if some.n_unique() <= _MOST_GROUPS:
        for text, rows in some.rename("text").value_counts().iter_rows():
            if (value := tuple(words(text)))[0] not in ("", *NO_GROUP):
                groups[value] += rows
    return groups


def _holds(groups: Counter[tuple[str, ...]], vocabulary: Vocabulary) -> bool:
    clear = {value for value in groups if not {*vocabulary.groups}.isdisjoint(value)}
    doubtful = {value for value in groups if {*value} <= {*vocabulary.doubtful, "not", "non"}}
    if not clear:  # black and white alone are races, but with red they are cars
        return len(doubtful) > 1 and len(doubtful) >= 0.8 * len(groups)
    named = clear | doubtful
    return 2 * len(named) > len(groups) or 2 * sum(groups[v] for v in named) > groups.total()
