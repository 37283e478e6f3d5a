"""Whether a table holds rows that a model was trained on, told without keeping those rows."""

import numpy as np

from solvent.values import Floats, Ints

_KEPT, _FEWEST = 2048, 3
_ODD = np.uint64(0x9E3779B97F4A7C15)


def fingerprints(x: Floats) -> Ints:
    """The lowest hashes of the rows, which are a random sample of them."""
    return np.sort(_hashes(x))[:_KEPT]


def shares_rows(known: Ints, x: Floats) -> bool:
    """Whether more of the `known` are among these rows than chance would put there."""
    given = _hashes(x)
    given = given[given <= known.max()]
    (ours, our_rate), (theirs, their_rate) = _alone(known), _alone(given)
    found = len(np.intersect1d(ours, theirs))
    by_chance = max(our_rate * len(given), their_rate * len(known))
    return bool(found >= _FEWEST + by_chance + 4 * np.sqrt(by_chance))


def _alone(hashes: Ints) -> tuple[Ints, float]:
    """Those that occur once, and the chance that a stranger's is among them.

    With coarse fields strangers look alike, about as often as rows come in pairs (Good and Turing).
    """
    distinct, counts = np.unique(hashes, return_counts=True)
    return distinct[counts == 1], 2 * int((counts == 2).sum()) / max(len(hashes), 1)


def _hashes(x: Floats) -> Ints:
    """In single precision, so that a table that was saved in another format keeps its hashes."""
    mixed = np.zeros(len(x), np.uint64)
    for column in x.T:
        cells = np.where(np.isnan(column), np.inf, column + 0.0).astype(np.float32)
        mixed = (mixed ^ cells.view(np.uint32)) * _ODD
        mixed ^= mixed >> np.uint64(29)
    return (mixed * _ODD >> np.uint64(16)).astype(np.int64)
