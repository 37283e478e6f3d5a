"""What the boosted learners share: their columns, and one number of rounds for all the folds."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

import numpy as np
import pydantic

from solvent.fields.encoder import Encoder
from solvent.scoring.forms.composite import Sum
from solvent.scoring.forms.trees import Tree, Trees
from solvent.stats.odds import log_loss
from solvent.training import encoding
from solvent.training.learners.contract import Fitted, Trial
from solvent.training.linear import fit_linear
from solvent.training.parallel import each
from solvent.training.sample import Sample
from solvent.training.settings import Hyperparameters
from solvent.values import Floats

_STEP, _PATIENCE = 15, 3


class BoostingSettings(Hyperparameters):
    rounds: int = pydantic.Field(1000, ge=1, le=20_000)
    early_stopping: bool = True
    table_mb: float = pydantic.Field(50.0, ge=1, le=1e4)


S = TypeVar("S", bound=BoostingSettings)


class Booster(ABC, Generic[S]):
    """An ensemble that grows a few trees at a time, and may follow some held-out rows."""

    def __init__(self, sample: Sample, settings: S, seed: int, held: Sample | None) -> None:
        curves, z = encoding.for_boosting(sample, seed)
        self.encoder, self.signs = Encoder.of(curves), encoding.directions(sample, curves)
        self.settings, self.seed, self.width = settings, seed, len(sample.fields)
        self.prior = float(np.log(sample.rate / (1 - sample.rate)))
        self.start(z, sample, None if held is None else self.encoder(held.x))

    @abstractmethod
    def start(self, z: Floats, sample: Sample, held: Floats | None) -> None: ...

    @abstractmethod
    def grow(self, rounds: int) -> None: ...

    @abstractmethod
    def held_margin(self) -> Floats: ...

    @abstractmethod
    def trees(self, rounds: int) -> Iterable[Tree]: ...

    @abstractmethod
    def margin(self, z: Floats, rounds: int) -> Floats: ...

    def fitted(self, rounds: int) -> Fitted:
        """The first trees, as many as the memory for SHAP tables allows."""
        trees = Trees.of(self.encoder, self.trees(rounds)).within(self.settings.table_mb * 1e6)
        splits = np.bincount(trees.column[trees.right > 0], minlength=len(self.encoder.fields))
        return Fitted(
            form=Sum(parts=(trees,), weights=(1.0,), intercept=self.prior),
            predict=lambda x: self.margin(self.encoder(x), len(trees.starts) - 1),
            weigh=self.encoder.by_field(splits, self.width),
        )

    @classmethod
    def fit(cls, sample: Sample, settings: S, seed: int) -> Fitted:
        booster = cls(sample, settings, seed, None)
        booster.grow(settings.rounds)
        return booster.fitted(settings.rounds)

    @classmethod
    def tune(cls, trials: Sequence[Trial], settings: S, seed: int) -> tuple[S, list[Fitted]]:
        """Stopping each fold on its own rows would flatter its out-of-fold scores."""

        def begin(k: int) -> Booster[S]:
            return cls(trials[k][0], settings, seed + k, trials[k][1])

        def advance(fold: Booster[S]) -> Floats:
            fold.grow(step)
            return fold.held_margin()

        folds, most = each(begin, range(len(trials))), settings.rounds
        y = np.concatenate([held.y for _, held in trials])
        weight = np.concatenate([held.weight for _, held in trials])
        done, best, least = 0, 0, np.inf
        while done < min(most, best + _PATIENCE * _STEP):
            step = min(_STEP, most - done)
            done, margin = done + step, np.concatenate(each(advance, folds))
            # Judged as it will be served, calibrated: ranking improves long after raw loss turns.
            (slope,), intercept = fit_linear(margin[:, None], y, weight, 1e-3, [1])
            loss = log_loss(y, slope * margin + intercept, weight)
            if loss < least * (1 - 5e-5) or not settings.early_stopping:
                best, least = done, loss
        # The final fit has more rows, which bear somewhat more rounds.
        more = (1 + len(trials[0][1]) / len(trials[0][0])) ** 0.3
        chosen = settings.replace(rounds=min(most, round(best * more)))
        return chosen, each(lambda fold: fold.fitted(best), folds)
