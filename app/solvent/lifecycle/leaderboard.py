"""The figures of a comparison."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from solvent.lifecycle.registration import run_of
from solvent.registry.runs import Run
from solvent.stats.auc import NotEvaluableError, auc, delong
from solvent.stats.odds import log_loss, logit
from solvent.stats.performance import Confusion, Performance
from solvent.stats.threshold import g_mean_threshold
from solvent.training.candidate import Candidate
from solvent.training.recipe import ModelSpec
from solvent.values import Floats

MEASURES = ("accuracy", "sensitivity", "specificity", "precision", "f1", "g_mean")
OVERALL = "all rows"


@dataclass(frozen=True)
class LeaderboardEntry:
    """What is kept of a candidate. Its fitted libraries can be large, and are not."""

    name: str
    model: ModelSpec
    fields: tuple[str, ...]
    fold_pd: Floats
    """Of the training rows, out of fold."""
    fold_loss: float
    fold_auc: float
    pd: Floats
    """Of the rows that it is judged on."""
    performance: Performance
    threshold: float
    """Of best G-mean, out of fold."""
    at_half: Confusion
    at_g_mean: Confusion
    run: Run
    overall_auc: float | None = None
    """In a segment: the AUC there of the same candidate fitted on all rows."""

    @classmethod
    def of(cls, name: str, candidate: Candidate) -> "LeaderboardEntry":
        dataset, judged = candidate.dataset, candidate.evaluation
        rows, fold_pd = dataset.train, candidate.ensemble.out_of_fold
        weight = rows.weights_at(dataset.recipe.data.population_default_rate)
        threshold = g_mean_threshold(rows.y, fold_pd, weight)
        return cls(
            name=name,
            model=dataset.recipe.model,
            fields=tuple(rows.fields[j].name for j in candidate.ensemble.selected),
            fold_pd=fold_pd,
            fold_loss=log_loss(rows.y, logit(fold_pd), weight),
            fold_auc=auc(rows.y, fold_pd, weight).value,
            pd=judged.pd,
            performance=candidate.performance,
            threshold=threshold,
            at_half=Confusion.at(judged.sample.y, judged.pd, 0.5, judged.weight),
            at_g_mean=Confusion.at(judged.sample.y, judged.pd, threshold, judged.weight),
            run=run_of(name, candidate),
        )

    @property
    def figures(self) -> dict[str, float | None]:
        kept = {"rows", "defaults", "auc", "auc_low", "auc_high", "log_loss", "brier", "mean_pd"}
        return {
            "out_of_fold_log_loss": self.fold_loss,
            "out_of_fold_auc": self.fold_auc,
            **self.performance.model_dump(include=kept | {"default_rate"}),
            "overall_model_auc": self.overall_auc,
            **{f"{m}_at_half": getattr(self.at_half, m) for m in MEASURES},
            "g_mean_threshold": self.threshold,
            **{f"{m}_at_g_mean": getattr(self.at_g_mean, m) for m in MEASURES},
        }


@dataclass(frozen=True)
class Leaderboard:
    """Candidates on one split, overall or in one segment."""

    segment: str
    holdout: float
    judged_on: str
    y: Floats
    weight: Floats
    entries: list[LeaderboardEntry]
    """By out-of-fold log-loss, best first. The test set never decides the order."""

    @cached_property
    def p_values(self) -> Floats:
        """DeLong's test for each pair: NaN on the diagonal, and where the two rank rows alike."""
        found = np.full((len(self.entries),) * 2, np.nan)
        for (i, a), (j, b) in combinations(enumerate(self.entries), 2):
            try:
                found[i, j] = found[j, i] = delong(self.y, a.pd, b.pd, self.weight).p
            except NotEvaluableError:
                continue
        return found

    def records(self) -> list[dict[str, Any]]:
        return [
            {
                "holdout": self.holdout,
                "segment": self.segment,
                "judged_on": self.judged_on,
                "rank": rank,
                "candidate": entry.name,
                "learner": "+".join(entry.model.learners),
                "selector": "+".join(entry.model.selectors) or "none",
                "balancing": entry.model.balancing,
                "fields": ", ".join(entry.fields),
                **entry.figures,
                **{
                    f"delong_p_vs_{other.name}": None if np.isnan(p) else p
                    for other, p in zip(self.entries, p_values.tolist(), strict=True)
                },
            }
            for rank, (entry, p_values) in enumerate(
                zip(self.entries, self.p_values, strict=True), 1
            )
        ]

    def runs(self) -> list[Run]:
        tags = {"segment": self.segment, "holdout": f"{self.holdout:g}"}
        return [
            replace(
                entry.run,
                metrics={
                    **entry.run.metrics,
                    **{key: value for key, value in entry.figures.items() if value is not None},
                },
                tags={**entry.run.tags, **tags, "rank": str(rank)},
            )
            for rank, entry in enumerate(self.entries, 1)
        ]
