"""The loans to project: the model's fields, and the columns that a plan reads beside them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from solvent.errors import Fault, InputError
from solvent.fields import expressions
from solvent.fields.expressions.frames import evaluate
from solvent.fields.frames import find_column
from solvent.fields.numbers import to_numbers
from solvent.fields.rows import LARGEST, Rows
from solvent.scoring.forms.cumulative import LONGEST, Cumulative
from solvent.scoring.scorer import Scorer
from solvent.values import Bools, Floats


def hazards_of(scorer: Scorer) -> Cumulative:
    if not isinstance(form := scorer.bundle.form, Cumulative):
        raise InputError(
            f"Version {scorer.version} of '{scorer.name}' gives a PD for one horizon. For a PD "
            "over time, train a recipe with a [lifetime] section on a loan history."
        )
    return form


def own_fields(form: Cumulative) -> list[int]:
    return sorted({*form.default.fields, *form.repayment.fields})


def columns_in(texts: Iterable[str]) -> list[str]:
    """Each text is a column's name or an expression, which only the table can tell."""
    names = []
    for text in texts:
        names.append(text)
        try:
            names += expressions.parse(text).columns
        except InputError:
            continue
    return names


@dataclass(frozen=True)
class Book:
    """A cell that cannot be used refuses its row, as it does in scoring."""

    rows: Rows
    frame: pl.DataFrame

    def require_terms(self, scorer: Scorer, defaulted: Bools) -> None:
        """A loan in default needs none: it is often past its maturity, and its loss is known."""
        form, names = hazards_of(scorer), scorer.schema.names
        for j, what in ((form.age, "an age"), (form.remaining, "a term")):
            column = self.rows.values[:, j]
            column[defaulted & ~((column >= 0) & (column <= LONGEST))] = 1
            self._refuse(np.isnan(column), names[j], f"is missing, and a lifetime PD needs {what}")
            self._refuse(column < 0, names[j], f"is negative, which {what} cannot be")
            self._refuse(column > LONGEST, names[j], f"is over {LONGEST:,} periods, the limit")

    def amount(self, given: float | str, key: str, most: float = LARGEST) -> Floats:
        """For each row, a number from 0 to `most`."""
        if not isinstance(given, str):
            return np.full(len(self.rows), given)
        values = self.numbers(given)
        usable = (values >= 0) & (values <= most)
        rule = "from 0 to 1, such as 0.05" if most == 1 else "of 0 or more"
        self._refuse(~usable, given, f"must be a number {rule}, since it is the plan's {key}")
        return np.where(usable, values, 0.0)

    def numbers(self, text: str) -> Floats:
        if name := find_column(self.frame, text):
            column = self.frame[name]
            return to_numbers(column.cast(pl.Int8) if column.dtype == pl.Boolean else column)[0]
        return evaluate(expressions.parse(text), self.frame, lambda _: True)

    def _refuse(self, where: np.ndarray, field: str, message: str) -> None:
        for row in np.flatnonzero(where).tolist():
            if row not in self.rows.faults:
                self.rows.faults[row].append(Fault(field, message))
