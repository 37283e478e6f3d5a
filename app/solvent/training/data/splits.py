"""Which rows test the model, and the folds within the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from solvent.errors import InputError
from solvent.fields.frames import entity_numbers
from solvent.fields.periods import Frequency, period_label, read_periods
from solvent.notes import Note
from solvent.training.recipe import Recipe
from solvent.values import Floats, Ints

FEWEST = 20
"""Defaults, and non-defaults, that a training set or a test set needs."""
_WIDEST = 0.4

Fold = tuple[Ints, Ints]
"""The rows to fit on, and the rows to score."""


@dataclass(frozen=True)
class Partition:
    train: Ints
    test: Ints
    """Empty where the figures are out of fold."""
    description: str
    notes: tuple[Note, ...] = ()


def row_groups(x: Floats, ids: Sequence[Ints], y: Floats | None = None) -> Ints:
    """Join the rows that share an id, the entity's first, and rows that copy each other.

    An id is given as the first row that has it, which is how `entity_numbers` numbers them.
    """
    rows = np.arange(len(x))
    groups, *others = ids or [rows]
    copies = _copies(x)
    if y is not None:  # one borrower has one outcome, so these only look alike
        share = np.bincount(copies, y)[copies] / np.bincount(copies)[copies]
        copies = np.where((share > 0) & (share < 1), rows, copies)
    for first in (*others, copies):
        links = np.tile(rows, 2), np.concatenate([groups, first])
        graph = coo_array((np.ones(2 * len(x)), links), (len(x), len(x)))
        _, joined = connected_components(graph, directed=False)
        if np.bincount(joined).max() <= len(x) / 10:  # links can chain most rows together
            groups = entity_numbers(pl.Series(joined))
    return groups


def _copies(x: Floats) -> Ints:
    """For each row, the first that it is a copy of."""

    def firsts(rows: Floats) -> tuple[Ints, int]:
        first = entity_numbers(pl.DataFrame(rows, orient="row").hash_rows())
        return first, int(np.count_nonzero(first != np.arange(len(rows))))

    # With a few coarse fields, equal rows are different borrowers: as many are equal by chance.
    # Joined, they would test the model only on combinations that it has never seen.
    first, repeats = firsts(x)
    if repeats <= len(x) / 20:
        return first
    _, by_chance = firsts(np.random.default_rng(0).permuted(x, axis=0))
    return np.arange(len(x)) if by_chance > repeats / 2 else first


def _positions(y: Floats, groups: Ints, seed: int) -> Floats:
    """A place from 0 to 1 for each row: shuffled, shared in a group, and even in each class."""
    _, at = np.unique(groups, return_inverse=True)
    rows, defaults = np.bincount(at), np.bincount(at, y)
    order = np.random.default_rng(seed).permutation(len(rows))
    places = np.zeros(len(rows))
    for members, size in (
        (order[defaults[order] > 0], defaults),
        (order[defaults[order] == 0], rows),
    ):
        places[members] = (np.cumsum(size[members]) - size[members] / 2) / size[members].sum()
    return places[at]


def fold_count(y: Floats) -> int:
    rarer = min(y.sum(), len(y) - y.sum())
    if len(y) >= 100_000 and rarer >= 5000:
        return 2
    return 3 if len(y) >= 10_000 and rarer >= 300 else 5


def fold_numbers(y: Floats, groups: Ints, count: int, seed: int) -> Ints:
    return (_positions(y, groups, seed + 1) * count).astype(np.int64)


def make_folds(y: Floats, groups: Ints, count: int, seed: int) -> list[Fold]:
    """Stratified folds that keep each group whole."""
    numbers = fold_numbers(y, groups, count, seed)
    folds = [
        (np.flatnonzero(numbers != k), np.flatnonzero(numbers == k)) for k in np.unique(numbers)
    ]
    if any(len(np.unique(y[fit])) < 2 for fit, _ in folds):
        raise InputError("The defaults belong to too few distinct borrowers to validate a model.")
    return folds


def enough(y: Floats) -> bool:
    return bool(min(y.sum(), len(y) - y.sum()) >= FEWEST)


def require_defaults(y: Floats, where: str) -> None:
    if not enough(y):
        raise InputError(
            f"{where} has {y.sum():.0f} defaults and {len(y) - y.sum():.0f} non-defaults. "
            f"Validating a model needs at least {FEWEST} of each."
        )


def partition(
    recipe: Recipe,
    y: Floats,
    groups: Ints,
    entities: Ints | None,
    periods: Ints | None,
    frequency: Frequency | None,
) -> Partition:
    split, notes = recipe.split, list[Note]()
    if (split.method == "time" or split.test_from) and periods is None:
        raise InputError("A split by time needs a time column: give --time.")
    if split.method == "entity" and entities is None:
        raise InputError("A split by entity needs an id column: give --id.")
    if split.test_from and split.method in ("random", "entity"):
        raise InputError(f"test_from splits by time, but the method is '{split.method}'.")
    repeats = entities is not None and len(np.unique(entities)) < len(y)

    chosen = None
    if split.holdout > 0 or split.test_from:
        by_time = periods is not None and split.method in ("auto", "time")
        if by_time and recipe.data.target_is_fixed:
            by_time = False
            text = (
                "The target never changes within an entity, so a split by time would test on "
                "entities whose outcome the model has seen. The split is by entity instead."
            )
            notes.append(Note("split_by_entity", text))
        if by_time and periods is not None and frequency:
            chosen = _by_time(recipe, y, periods, frequency)
        else:
            chosen = _at_random(recipe, y, groups, "entities" if repeats else "rows")
        if chosen is None:
            text = f"No test set would hold {FEWEST} defaults, so figures are out of fold."
            notes.append(Note("no_test_set", text))
    if chosen is None:
        everything = np.arange(len(y))
        chosen = Partition(everything, everything[:0], f"{split.folds} folds, out of fold")
    return Partition(chosen.train, chosen.test, chosen.description, (*notes, *chosen.notes))


def _at_random(recipe: Recipe, y: Floats, groups: Ints, unit: str) -> Partition | None:
    places, asked = _positions(y, groups, recipe.seed), recipe.split.holdout
    for share in (asked, *np.arange(asked + 0.05, _WIDEST + 0.01, 0.05)):
        test = places < share
        if enough(y[test]) and enough(y[~test]):
            widened = f"The test set was widened to {share:.0%}, to hold {FEWEST} defaults."
            description = f"a test set of {share:.0%} of the {unit}, drawn at random"
            notes = (Note("test_widened", widened),) if share > asked else ()
            return Partition(np.flatnonzero(~test), np.flatnonzero(test), description, notes)
    return None


def _by_time(recipe: Recipe, y: Floats, periods: Ints, frequency: Frequency) -> Partition | None:
    split, horizon = recipe.split, recipe.data.outcome.horizon
    known, counts = np.unique(periods, return_counts=True)
    if split.test_from:
        (asked,), _ = read_periods([split.test_from], "test_from", frequency)
        if not known[0] < asked <= known[-1]:
            first, last = (period_label(int(p), frequency) for p in known[[0, -1]])
            raise InputError(f"test_from must be after {first} and no later than {last}.")
    else:
        latest = np.cumsum(counts[::-1])[::-1] / len(y)
        asked = int(known[np.abs(latest - split.holdout).argmin()])
    for cut in (asked, *known[known < asked][::-1].tolist()):
        test, train = periods >= cut, periods + horizon <= cut
        if not enough(y[train]):
            break
        if enough(y[test]):
            start, notes = period_label(cut, frequency), []
            if cut != asked:
                text = f"The test set was widened to {start}, to hold {FEWEST} defaults."
                notes.append(Note("test_widened", text))
            if dropped := int((~test & ~train).sum()):
                text = f"Left out {dropped:,} rows whose horizon reaches into the test set."
                notes.append(Note("dropped_rows", text))
            description = f"a test set of the periods from {start}"
            return Partition(np.flatnonzero(train), np.flatnonzero(test), description, tuple(notes))
    return None
