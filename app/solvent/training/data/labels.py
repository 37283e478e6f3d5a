"""The target: which rows are defaults."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from solvent.errors import InputError, OpenQuestionsError, Question
from solvent.fields.history import Panel
from solvent.fields.numbers import MISSING, to_texts
from solvent.fields.schema import fold
from solvent.training.data.outcome_words import YES_OR_NO, means_default
from solvent.values import Bools, Floats, Ints, Names, names_of
from solvent.wording import counted, first_few

_MOST_STATUSES = 30


class Labels(NamedTuple):
    y: Floats
    """1 for a default, 0 for none, and NaN for neither."""
    positive: tuple[str, ...]
    negative: tuple[str, ...]


def read_target(
    column: pl.Series,
    positive: Names | None = (),
    negative: Names | None = (),
    counts: Floats | None = None,
    is_status: bool = False,
) -> Labels:
    """`counts` is how many loans each row stands for. With `is_status`, the rows are a history."""
    texts = to_texts(column)
    table = pl.DataFrame({"text": texts, "rows": np.ones(len(texts)) if counts is None else counts})
    named = {fold(value) for value in (*names_of(positive), *names_of(negative))}
    keys, spelling, sizes = dict[str, str](), dict[str, str](), dict[str, float]()
    gaps = Counter[str]()
    for text, rows in table.group_by("text", maintain_order=True).sum().iter_rows():
        key = keys[text] = fold(text)
        if key not in MISSING or key in named:
            value = spelling.setdefault(key, text.strip())
            sizes[value] = sizes.get(value, 0) + rows
        elif rows:
            gaps[text.strip()] += round(rows)
    listed = first_few([f"'{value}'" for value in sorted(sizes)], 6)

    def as_written(values: Names | None) -> list[str]:
        for value in names_of(values):
            if fold(value) not in spelling:
                only = f"only {listed}" if sizes else "and is empty"
                raise InputError(f"The target '{column.name}' has no value '{value}', {only}.")
        return list(dict.fromkeys(spelling[fold(value)] for value in names_of(values)))

    bad, good = as_written(positive), as_written(negative)
    if both := {*bad} & {*good}:
        raise InputError(f"'{min(both)}' is both positive and negative. Remove it from one.")
    if len(sizes) == 1 and gaps and not good:
        _ask_about_gaps(column.name, sizes, *gaps.most_common(1)[0])
    if len(sizes) < 2 or (len(sizes) > _MOST_STATUSES and not (bad and good)):
        found = f"{len(sizes):,} ({listed})" if sizes else "none"
        raise InputError(
            f"The target '{column.name}' must have two values, or a few statuses, and has {found}."
        )
    bad, good = _completed(column.name, sizes, bad, good, is_status)
    outcomes = {fold(value): 1.0 for value in bad} | {fold(value): 0.0 for value in good}
    codes = {text: outcomes.get(key, np.nan) for text, key in keys.items()}
    y = texts.replace_strict(codes, return_dtype=pl.Float64).to_numpy()
    return Labels(y, tuple(bad), tuple(good))


def undecided_values(column: pl.Series, y: Floats) -> tuple[str, ...]:
    """The target's values that mean neither outcome, such as `Running`."""
    texts = column.filter(np.isnan(y)).cast(pl.String).drop_nulls().unique().sort()
    return tuple({fold(t): t.strip() for t in texts if fold(t) not in MISSING}.values())


def _ask_about_gaps(name: str, sizes: dict[str, float], gap: str, rows: int) -> None:
    """Some systems flag a default, and write nothing for the other loans."""
    (flag,) = sizes
    if False in (means_default(name), means_default(flag), YES_OR_NO.get(fold(flag))):
        return
    text = (
        f"The target '{name}' has only {_with_sizes(sizes)}, and is {gap or 'empty'} in "
        f"{counted(rows, 'row')}. Such a row is dropped, since its outcome is not known. If those "
        "loans did not default, say so with --negative."
    )
    answer = {"positive": (flag,), "negative": (gap,)}
    raise OpenQuestionsError([Question("empty_target", name, text, answer)])


def _completed(
    name: str, sizes: dict[str, float], bad: list[str], good: list[str], is_status: bool
) -> tuple[list[str], list[str]]:
    rest = [value for value in sizes if value not in (*bad, *good)]
    if bad and good:
        return bad, good
    if not rest:
        raise InputError(f"Every value of the target '{name}' is given the same outcome.")
    if len(rest) == 1:
        return bad or rest, good or rest
    if len(sizes) > 2:
        raise OpenQuestionsError([_which_statuses(name, sizes, bad, good, is_status)])
    default = _the_default(name, sizes)
    return [default], [value for value in rest if value != default]


def _the_default(name: str, sizes: dict[str, float]) -> str:
    """Of two values: the one that says so, or a `yes` that the heading or its rarity bears out."""
    meanings = {means_default(value): value for value in sizes}
    likely, why = min(sizes, key=sizes.__getitem__), "They do not say what they mean."
    if meanings.keys() == {True, False} or (len(meanings) == 2 and meanings.get(True) == likely):
        return meanings[True]
    answers = {YES_OR_NO.get(fold(value)): value for value in sizes}
    if answers.keys() == {True, False}:
        yes, no, heading = answers[True], answers[False], means_default(name)
        if heading or (heading is None and sizes[yes] < sizes[no]):
            return yes
        likely, why = no, f"'{yes}' would be the default, but it is not the smaller class."
        if heading is False:
            why = f"Under that heading, '{yes}' may well mean no default."
    elif True in meanings:
        likely = meanings[True]
    text = (
        f"The target '{name}' has the values {_with_sizes(sizes)}. {why} "
        "Say which one is a default."
    )
    raise OpenQuestionsError([Question("positive", name, text, {"positive": (likely,)})])


def _which_statuses(
    name: str, sizes: dict[str, float], bad: Sequence[str], good: Sequence[str], is_status: bool
) -> Question:
    rest = [value for value in sorted(sizes) if value not in (*bad, *good)]
    # In a history, a loan that still runs is at risk, and its rows are the ones to learn from.
    meanings = {v: bool(means_default(v)) if is_status else means_default(v) for v in rest}
    example = "" if is_status else ", such as loans that still run,"
    answer = {
        key: tuple(value for value in rest if meanings[value] is meaning) or None
        for key, meaning, given in (("positive", True, bad), ("negative", False, good))
        if not given
    }
    text = (
        f"The target '{name}' has {len(sizes)} statuses: {_with_sizes(sizes)}. Give --positive "
        "for each that is a default, and --negative for each that is none. Rows with any other "
        f"status{example} are dropped."
    )
    return Question("statuses", name, text, answer)


def _with_sizes(sizes: dict[str, float]) -> str:
    return ", ".join(
        f"'{value}' ({counted(round(sizes[value]), 'row')})" for value in sorted(sizes)
    )


def unfinished(periods: Ints, horizon: int, last: int | Ints) -> Bools:
    """Where the horizon reaches past the last period seen.

    Such a row can show a default but never its absence, so keeping it would swell the rate.
    """
    return np.asarray(periods + horizon > last)


def forward_labels(status: Floats, panel: Panel, horizon: int) -> Floats:
    """For economies, which never leave the data: does distress start within the horizon?

    A row in distress has no label, nor has one whose horizon shows none but has gaps.
    """
    ahead = np.array([panel.shift(status, -step) for step in range(1, horizon + 1)])
    labels = np.where((ahead == 1).any(axis=0), 1.0, ahead.sum(axis=0))
    return np.where(status == 0, labels, np.nan)
