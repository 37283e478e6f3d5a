"""What goes with distress: regressions with economy fixed effects and clustered errors."""

from collections.abc import Mapping

import numpy as np
from scipy.special import stdtr

from solvent.errors import InputError
from solvent.notes import Note
from solvent.systemic.regimes import Dating
from solvent.systemic.results import ALL, Effect
from solvent.systemic.study import Study
from solvent.values import Floats


def estimate_impact(study: Study, dating: Dating | None) -> tuple[list[Effect], list[Note]]:
    """Each outcome's effects, overall and by economy group; and those that cannot be estimated."""
    if dating is None:
        return [], []
    grid, rule = study.grid, study.recipe.impact
    designs = [{"distress": dating.probability}]
    others = {"banking": grid[rule.banking_crisis]} if rule.banking_crisis else {}
    for kind, crisis in (others | study.crises).items():
        alone = dating.status * (1 - crisis)
        designs.append({f"distress without a {kind} crisis": alone, f"{kind} crisis": crisis})
    effects, notes = [], []
    for outcome in map(grid.require, rule.outcomes):
        if np.isnan(grid[outcome] + dating.probability).all():
            raise InputError(f"'{outcome}' has no value in any period that is dated.")
        for terms in designs:
            for group, rows in {ALL: np.ones(grid.shape[0], bool), **study.groups}.items():
                values = np.where(rows[:, None], grid[outcome], np.nan)
                effects += (found := fixed_effects(values, terms, outcome, group))
                if not found:
                    text = (
                        f"The effect of {' and '.join(terms)} on '{outcome}' is not evaluable for "
                        f"'{group}': a term does not vary within any of its economies."
                    )
                    notes.append(Note("no_effect", text, outcome))
    return effects, notes


def fixed_effects(y: Floats, terms: Mapping[str, Floats], outcome: str, group: str) -> list[Effect]:
    """The within estimator. Arrays have a row per economy; none is given for collinear terms."""
    data = np.stack([*terms.values(), y], axis=2)
    known = ~np.isnan(data).any(axis=2, keepdims=True)
    known &= known.sum(axis=1, keepdims=True) > 1  # its own effect absorbs a lone row
    data = np.where(known, data, 0)
    data = (
        data - data.sum(axis=1, keepdims=True) / known.sum(axis=1, keepdims=True).clip(1)
    ) * known
    x, y = data[..., :-1], data[..., -1]
    gram = np.einsum("itj,itk->jk", x, x)
    if np.linalg.eigvalsh(gram).min() < 1e-6:
        return []
    slopes = np.linalg.solve(gram, np.einsum("itj,it->j", x, y))
    influence = np.linalg.solve(gram, np.einsum("itj,it->ji", x, y - x @ slopes))
    rows, clusters = int(known.sum()), int(known.any(axis=1).sum())
    correction = clusters / max(clusters - 1, 1) * (rows - 1) / max(rows - len(terms) - 1, 1)
    errors = np.sqrt(correction * (influence**2).sum(axis=1))
    # With variation in one economy alone, residuals cancel and the error would come out as 0.
    evaluable = (((x**2).sum(axis=1) > 1e-6).sum(axis=0) > 1) & (errors > 0)
    return [
        Effect(
            outcome=outcome,
            group=group,
            term=term,
            coefficient=slope,
            error=error if sound else None,
            p=2 * stdtr(clusters - 1, -abs(slope / error)) if sound else None,
            rows=rows,
            economies=clusters,
        )
        for term, slope, error, sound in zip(terms, slopes, errors, evaluable, strict=True)
    ]
