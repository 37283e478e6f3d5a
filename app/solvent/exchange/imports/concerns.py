"""What training would have kept out of a model. In one that is already fitted, it is a finding."""

from collections.abc import Iterator
from shlex import quote

import numpy as np

from solvent.notes import Note
from solvent.scoring.forms.base import Form
from solvent.training.data import ages, leaks, splits
from solvent.training.data.dataset import Dataset
from solvent.training.sample import Sample
from solvent.values import Floats

_ROWS, _VALUES = 500, 100
_LAW = "which lending law may forbid"


def concerns(dataset: Dataset, form: Form) -> Iterator[Note]:
    """Of the fields that move the PD. `form` gives the log-odds."""
    rows, recipe = dataset.train, dataset.recipe
    folds = splits.fold_numbers(rows.y, rows.groups, recipe.split.folds, recipe.seed)
    questions, warnings = leaks.screen(rows, recipe, folds)
    asked = {question.column: question.text for question in questions}
    for j, field in enumerate(rows.fields):
        name, column = field.name, rows.x[:, j]
        own = [warning for warning in warnings if warning.field == name]
        if not (own or name in asked or name in recipe.data.protected):
            continue
        scores = _scores_along(form, rows, j)
        if not np.ptp(scores, axis=0).any():
            continue
        yield from own
        if name in asked:
            text = (
                f"Training would stop at a field of this model, and say: {asked[name]} "
                f"Here, fit the model without it, or confirm it with --keep {quote(name)}."
            )
            yield Note("gives_away", text, name)
        if field.kind == "number" and ages.is_persons_age(field, column, recipe.data.entity):
            allowed = ages.direction_of_age(field, column) or -1
            if (np.diff(scores[1:], axis=0) * allowed < -1e-9).any():
                text = f"In this model, being older ('{name}') can raise the PD, {_LAW}."
                yield Note("protected", text, name)
        elif name in recipe.data.protected:
            text = (
                f"'{name}' is a protected attribute, and the model uses it: it can be a reason "
                f"for a refusal, {_LAW}."
            )
            yield Note("protected", text, name)


def _scores_along(form: Form, rows: Sample, j: int) -> Floats:
    """Some rows' scores with a gap in the field, and then at each of its values, rising."""
    x, values = rows.x[:: len(rows) // _ROWS + 1].copy(), np.unique(rows.ordinary(j))
    scores = []
    for value in (np.nan, *values[:: len(values) // _VALUES + 1]):
        x[:, j] = value
        scores.append(form.value(x))
    return np.array(scores)
