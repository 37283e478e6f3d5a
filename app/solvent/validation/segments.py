"""A column's groups of rows, and adverse impact between them."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import polars as pl

from solvent.fields.numbers import to_numbers, to_texts
from solvent.fields.schema import fold
from solvent.stats.auc import or_reason
from solvent.stats.fairness import ImpactRatio, adverse_impact
from solvent.stats.proportions import Proportion
from solvent.training.data.inference import holds_numbers
from solvent.values import Bools

FEWEST = 10
"""A category or a segment with fewer rows is not named, since it could point to a borrower."""
_MOST_GROUPS, _MOST_VALUES = 30, 10
_REST, _MISSING = "(all others)", "(missing)"
_FEWEST_AS_REFERENCE = 30


def impacts(
    sizes: Mapping[str, int], approvals: Mapping[str, Proportion]
) -> dict[str, ImpactRatio | str | None]:
    """Against the most approved group, of those that are named and not tiny. That one has None."""
    least = max(_FEWEST_AS_REFERENCE, 0.02 * sum(sizes.values()))
    named = [name for name in sizes if name not in (_REST, _MISSING)]
    large = [name for name in named if sizes[name] >= least]
    best = max(large or named, key=lambda name: approvals[name].rate, default=None)

    def impact(name: str) -> ImpactRatio | str | None:
        if best is None or len(sizes) < 2:
            return f"it needs two groups of {FEWEST} rows or more"
        if name == best:
            return None
        return or_reason(lambda: adverse_impact(approvals[name], approvals[best]))

    return {name: impact(name) for name in sizes}


def segment_rows(column: pl.Series) -> dict[str, Bools]:
    """Each group's rows. A number with many values, such as an age, is cut at its quintiles."""
    if holds_numbers(column) and len(np.unique(numbers := to_numbers(column)[0])) > _MOST_VALUES:
        known = ~np.isnan(numbers)
        edges = np.unique(np.quantile(numbers[known], [0.2, 0.4, 0.6, 0.8], method="lower"))
        names = [f"over {a:g}, up to {b:g}" for a, b in pairwise(edges)]
        names = [f"up to {edges[0]:g}", *names, f"over {edges[-1]:g}", _MISSING]
        at = np.where(known, edges.searchsorted(numbers), len(names) - 1)
    else:
        texts = to_texts(column)
        keys = {text: fold(text) for text in texts.unique().sort()}
        spelled = {key: text.strip() or _MISSING for text, key in keys.items()}
        places = {key: k for k, key in enumerate(sorted(spelled))}
        names = [spelled[key] for key in places]
        at = texts.replace_strict({text: places[key] for text, key in keys.items()}).to_numpy()
    counts = np.bincount(at)
    shown = [k for k in np.argsort(-counts, kind="stable")[:_MOST_GROUPS] if counts[k] >= FEWEST]
    members = {names[k]: at == k for k in sorted(shown)}
    rest = ~np.isin(at, shown)
    return members | ({_REST: rest} if rest.sum() >= FEWEST else {})
