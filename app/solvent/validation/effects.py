"""What drives the PD: attributions, importance and partial dependence."""

from dataclasses import dataclass

import numpy as np

from solvent.fields.schema import Field
from solvent.scoring.forms.base import METHODS
from solvent.training.assembly import Trained
from solvent.training.reference import spread
from solvent.validation.segments import FEWEST
from solvent.values import Floats

_EXPLAINED = {"exact": 600, "rescaled": 150, "sampled": 50}
"""Rows, by what each costs."""
_MOST_PANELS, _MOST_STATES, _STEPS = 8, 8, 15


@dataclass(frozen=True)
class Dependence:
    """The mean PD if every borrower had one value of a field."""

    field: Field
    values: Floats
    pd: Floats
    states: dict[str, float]
    """The same for categories, special codes and a gap."""


@dataclass(frozen=True)
class Effects:
    method: str
    x: Floats
    shap: Floats
    """Of evaluation rows that stand for the population. They are only ever drawn."""
    mean_shap: Floats
    """Per field, the mean |SHAP|."""
    ranking: list[int]
    dependence: list[Dependence]


def effects_of(trained: Trained) -> Effects:
    candidate, scorer = trained.candidate, trained.scorer
    judged, selected = candidate.evaluation, candidate.ensemble.selected

    def typical_rows(count: int) -> Floats:
        return judged.sample.rows(spread(judged.pd, judged.weight, count)).columns(selected).x

    # Gaps can change the method, so it is asked of a row that has one.
    probe = typical_rows(2)
    probe[0, np.isnan(judged.sample.x[:1000]).mean(axis=0)[selected] > 0] = np.nan
    cost = METHODS[int(np.max(scorer.explain(probe).method))]
    x = typical_rows(min(_EXPLAINED[cost], len(judged.pd)))
    shap = scorer.explain(x)
    size = np.abs(shap.values).mean(axis=0)
    ranking = np.argsort(-size, kind="stable").tolist()
    population = typical_rows(min(len(x), 120))
    return Effects(
        method=METHODS[int(np.max(shap.method))],
        x=x,
        shap=shap.values,
        mean_shap=size,
        ranking=ranking,
        dependence=[_dependence(trained, j, population) for j in ranking[:_MOST_PANELS]],
    )


def _dependence(trained: Trained, j: int, population: Floats) -> Dependence:
    field, candidate = trained.scorer.schema.fields[j], trained.candidate
    column = candidate.dataset.train.x[:, candidate.ensemble.selected[j]]
    known, values = column[field.ordinary(column)], np.empty(0)
    states = {f"code {code:g}": code for code in field.special_codes[:_MOST_STATES]}
    if field.kind == "category":
        counts = np.bincount(known.astype(int))
        commonest = np.argsort(-counts, kind="stable")[:_MOST_STATES]
        states = {field.categories[k]: float(k) for k in commonest if counts[k] >= FEWEST}
    elif len(known) >= FEWEST:
        values = np.unique(np.quantile(known, np.linspace(0.02, 0.98, _STEPS), method="nearest"))
    if field.missing_seen:
        states["(missing)"] = np.nan

    tried = np.r_[values, list(states.values())]
    x = np.tile(population, (len(tried), 1))
    x[:, j] = np.repeat(tried, len(population))
    pd = trained.scorer.pd(x).reshape(-1, len(population)).mean(axis=1) if len(x) else tried
    by_state = dict(zip(states, pd[len(values) :].tolist(), strict=True))
    return Dependence(field, values, pd[: len(values)], by_state)
