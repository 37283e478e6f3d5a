"""Values that stand for a state, such as "no record", in a column of magnitudes."""

import re

import numpy as np

from solvent.values import Floats, Ints

_MOST_AT_ONCE, _FEWEST_ENTITIES = 6, 5
_CUSTOMARY = re.compile(r"-?(9+|9+[5-8]|7{3,}|8{3,}|9+\.9+)")


def find_codes(column: Floats, entities: Ints | None = None) -> tuple[float, ...]:
    """Frequent values at either end of a column that stand far apart from all the others."""
    values, counts = np.unique(column[np.isfinite(column)], return_counts=True)
    frequent, codes = max(10, counts.sum() / 1000), list[float]()
    while True:
        left = ~np.isin(values, codes)
        found = _at_the_start(values[left], counts[left], frequent)
        if not (found := found or _at_the_start(values[left][::-1], counts[left][::-1], frequent)):
            break
        codes += found
    if entities is not None:  # one giant's own value recurs in each of its periods
        codes = [c for c in codes if len(np.unique(entities[column == c])) >= _FEWEST_ENTITIES]
    return tuple(sorted(codes))


def _at_the_start(values: Floats, counts: Ints, frequent: float) -> list[float]:
    """Codes come in runs, such as −9, −8 and −7, so several values are tried together."""
    for size in range(min(_MOST_AT_ONCE, len(values) - 2), 0, -1):
        if counts[:size].max() < frequent:
            break
        outer, rest = values[:size], values[size:]
        signed = bool(outer.max() < 0 <= min(rest[0], rest[-1]))
        customary = [
            bool(_CUSTOMARY.fullmatch(f"{value:.15g}")) or (signed and value.is_integer())
            for value in outer.tolist()
        ]
        coded = [
            count >= frequent or (usual and count > 2)
            for count, usual in zip(counts[:size], customary, strict=True)
        ]
        gap = abs(rest[0] - outer[-1])
        if not (coded[-1] or customary[-1]) or np.ptp(outer) > gap:
            continue
        steps = np.abs(np.diff(rest))
        # A few levels, such as terms, may be spread unevenly, so it takes more to leave them.
        far = gap > max(np.ptp(rest) * (0.5 if len(rest) >= 8 else 10), 3 * steps.max())
        far = far and (len(rest) >= 8 or counts[:size].sum() < counts[size:].sum())
        # A value that is written like a code only has to break the run of its neighbours.
        breaks = gap > 3 * np.median(steps[:10])
        spike = signed and len(rest) > 20 and counts[size - 1] > 2 * counts[size]
        if far or (customary[-1] and (breaks or spike)):
            return [value for value, code in zip(outer.tolist(), coded, strict=True) if code]
    return []
