"""How well the PDs rank, how true they are, and what the threshold does with them."""

from dataclasses import dataclass

import numpy as np

from solvent.errors import InputError
from solvent.stats.auc import Auc, Difference, NotEvaluableError, auc, delong, or_reason
from solvent.stats.grades import GradeTest, grade_tests, group_test, herfindahl
from solvent.stats.performance import Confusion, Performance
from solvent.stats.roc import Roc, roc
from solvent.stats.threshold import Cuts, cuts
from solvent.training.assembly import Trained
from solvent.validation.benchmark import benchmark_pd
from solvent.validation.groups import entities_of
from solvent.validation.incumbent import Incumbent, incumbent_of
from solvent.values import Floats


@dataclass(frozen=True)
class Benchmark:
    performance: Performance
    roc: Roc
    difference: Difference | str
    """The model's AUC less the benchmark's."""


@dataclass(frozen=True)
class Accuracy:
    """A text in place of a statistic says why it is not evaluable."""

    performance: Performance
    roc: Roc
    benchmark: Benchmark | str
    incumbent: Incumbent | str | None
    """The score in the recipe's `benchmark` column."""
    out_of_fold: Auc | None
    """On the training rows, where the other figures are from a test set."""
    overall: GradeTest
    bands: list[GradeTest]
    """By decile of the PD."""
    grades: list[GradeTest]
    grade_shares: Floats
    concentration: float | str
    cuts: Cuts
    confusions: dict[float, Confusion]
    """By threshold: the model's own, and 0.5."""


def accuracy_of(trained: Trained) -> Accuracy:
    candidate, bundle = trained.candidate, trained.bundle
    judged, ensemble, dataset = candidate.evaluation, candidate.ensemble, candidate.dataset
    y, pd, weight = judged.sample.y, judged.pd, judged.weight

    def benchmark() -> Benchmark:
        try:
            other = benchmark_pd(candidate)
        except (InputError, np.linalg.LinAlgError) as error:
            raise NotEvaluableError(f"it could not be fitted ({error})") from error
        return Benchmark(
            Performance.of(y, other, bundle.threshold, weight),
            roc(y, other, weight),
            or_reason(lambda: delong(y, pd, other, weight)),
        )

    out_of_fold = None
    if dataset.test is not None:
        rows, at = dataset.train, ensemble.scored
        out_of_fold = auc(rows.y[at], ensemble.out_of_fold, rows.weight[at])
    column, entities = dataset.recipe.data.benchmark, entities_of(candidate)
    grades = bundle.scale.grade(pd)
    shares = np.bincount(grades - 1, weight, len(bundle.scale.grades) + 1) / weight.sum()
    return Accuracy(
        performance=bundle.card.performance,
        roc=roc(y, pd, weight),
        benchmark=or_reason(benchmark),
        incumbent=or_reason(lambda: incumbent_of(judged, column)) if column else None,
        out_of_fold=out_of_fold,
        overall=group_test(y, pd, weight, entities=entities),
        bands=grade_tests(y, pd, np.searchsorted(bundle.baseline.pd.edges, pd), weight, entities),
        grades=grade_tests(y, pd, grades, weight, entities),
        grade_shares=shares,
        concentration=or_reason(lambda: herfindahl(shares)),
        cuts=_thinned(cuts(y, pd, weight)),
        confusions={t: Confusion.at(y, pd, t, weight) for t in (bundle.threshold, 0.5)},
    )


def _thinned(every: Cuts) -> Cuts:
    """Enough cuts to draw, at even steps along the curves."""
    travelled = every.specificity - every.sensitivity
    at = np.unique(travelled.searchsorted(np.linspace(-1, travelled[-1], 200)))
    return Cuts(*(values[at] for values in every))
