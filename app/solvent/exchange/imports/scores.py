"""The owner's own scores: the check against them, and what a scorecard's points mean."""

from dataclasses import dataclass, replace
from math import exp, log

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.exchange.imports.foreign import ForeignModel
from solvent.fields.numbers import to_numbers
from solvent.fields.rows import Rows
from solvent.notes import Note
from solvent.scoring.forms.composite import combine
from solvent.scoring.rating import RatingScale
from solvent.stats.odds import logit, sigmoid
from solvent.training.pools import LogOddsPool
from solvent.training.sample import Sample
from solvent.values import Floats, Ints
from solvent.wording import counted

_TOLERANCE = 1e-6
_UNSAID = (
    "A model's file holds nothing that was done before or after it, such as filling gaps, "
    "`missing=0` or a calibration: give the columns as the model was given them"
)


class MismatchError(InputError):
    """The model does not give the owner's scores."""


@dataclass(frozen=True)
class OwnScores:
    column: str
    at: Ints
    """The rows that have one."""
    x: Floats
    values: Floats

    @classmethod
    def of(cls, column: pl.Series, rows: Rows) -> "OwnScores":
        values, bad = to_numbers(column)
        if bad.any():
            raise InputError(f"Row {bad.argmax() + 1}: the score in '{column.name}' is no number.")
        at = np.setdiff1d(np.flatnonzero(~np.isnan(values)), list(rows.faults))
        if not len(at):
            raise InputError(f"'{column.name}' is empty, so there is nothing to check against.")
        return cls(column.name, at, rows.values[at], values[at])

    @property
    def are_pds(self) -> bool:
        return bool(self.values.min() >= 0 and self.values.max() <= 1)

    @property
    def rounding(self) -> float:
        """Half of the last decimal that the column shows. PDs must show three."""
        places = range(3 if self.are_pds else 0, 9)
        shown = (d for d in places if np.abs(self.values.round(d) - self.values).max() < 1e-12)
        return 0.5 / 10.0 ** next(shown, 12)

    def check(self, ours: Floats, rows: int, doubt: str | None) -> Note:
        gaps, allowed = np.abs(ours - self.values), _TOLERANCE + self.rounding
        if wrong := np.count_nonzero(~(gaps <= allowed)):
            worst = int(gaps.argmax())
            raise MismatchError(
                f"The model does not reproduce '{self.column}' in {wrong:,} of "
                f"{counted(len(gaps), 'row')}, so nothing was registered. In row "
                f"{self.at[worst] + 1} it gives {ours[worst]:.8g}, against "
                f"{self.values[worst]:.8g}. {doubt or _UNSAID}."
            )
        some = "all" if len(gaps) == rows else f"the {len(gaps):,} that have it, of"
        text = f"It reproduces '{self.column}' in {some} {rows:,} rows, to within {gaps.max():.1e}."
        return Note("checked", text, self.column)


def in_log_odds(
    model: ForeignModel, scale: RatingScale | None, own: OwnScores | None, sample: Sample
) -> ForeignModel:
    """A scorecard on its stated scale; else on the one that its PDs show, or its defaults do."""
    notes = model.notes
    if scale := scale or model.scale:
        zero, one = scale.points(np.array([0.0, 1.0])).tolist()
        slope, intercept = 1 / (one - zero), -zero / (one - zero)
    else:
        points = model.form.value(sample.x)
        centre, spread = float(points.mean().round()), float(points.std())
        if not spread:
            raise InputError("The points table gives every row the same score.")
        if own and own.are_pds:
            weight = own.values * (1 - own.values)
            line = np.polyfit(model.form.value(own.x), logit(own.values), 1, w=weight + 1e-12)
            slope, intercept = line.tolist()
            code, source = "scale", f"the PDs in '{own.column}'"
        else:
            sign = -1.0 if np.cov(points, sample.y)[0, 1] < 0 else 1.0
            scores = sign * (points[:, None] - centre) / spread
            fit = LogOddsPool.fit(scores, sample.y, sample.weight)
            slope = sign * float(fit.weights[0]) / spread
            intercept = fit.intercept - slope * centre
            code, source = (
                "fitted_scale",
                "these rows' defaults (--base-points, --base-odds and --pdo state it)",
            )
        text = f"The table does not say what PD a score means, so that comes from {source}: "
        if slope < 0:
            odds, pdo = exp(-intercept - slope * centre), -log(2) / slope
            scale = RatingScale(base_points=centre, base_odds=odds, pdo=pdo)
            text += f"odds of {odds:.4g} to 1 at {centre:g} points, doubling every {pdo:.4g}."
        else:
            text += "its score rises with risk, so the points that are served are Solvent's own."
        notes = (*notes, Note(code, text))
    form = combine([model.form], [slope], intercept)
    return replace(model, form=form, in_points=False, scale=scale, notes=notes)


def checked(read: ForeignModel, served: ForeignModel, own: OwnScores, rows: int) -> Note:
    """A scorecard is checked by its points or by its PDs, whichever the column holds."""
    if own.are_pds:
        return own.check(sigmoid(served.form.value(own.x)), rows, read.doubt)
    if not read.in_points:
        raise InputError(f"'{own.column}' must hold the model's probabilities, between 0 and 1.")
    return own.check(read.form.value(own.x), rows, read.doubt)
