"""IFRS 9's stages, and why each loan is in its own."""

import numpy as np
import polars as pl

from solvent.errors import Fault, InputError, suggestion
from solvent.fields.frames import find_column, read_cells
from solvent.fields.names import name_key
from solvent.fields.schema import UNSEEN, Field
from solvent.lifetime.book import Book, hazards_of
from solvent.lifetime.paths import Paths
from solvent.lifetime.plan import Staging
from solvent.lifetime.projection import project
from solvent.scoring.scorer import Scorer
from solvent.values import Floats, Ints


def stages(
    scorer: Scorer, book: Book, rules: Staging, pd_12m: Floats, pd_lifetime: Floats
) -> tuple[Ints, pl.Series]:
    """The first rule that a loan meets gives its stage and its reason."""
    never = np.zeros(len(pd_12m))
    days = book.amount(rules.days_past_due, "days_past_due") if rules.days_past_due else never - 1
    defaulted = book.amount(rules.defaulted, "defaulted", 1) if rules.defaulted else never
    risen = pd_lifetime > rules.multiple * _expected_pd(scorer, book, rules)
    tests = (
        (3, defaulted > 0, "in default"),
        (3, days >= rules.stage_3_days, f"{rules.stage_3_days} days or more past due"),
        (2, days > rules.stage_2_days, f"over {rules.stage_2_days} days past due"),
        (
            2,
            risen & (pd_12m >= rules.low_risk),
            f"lifetime PD is over {rules.multiple:g} times what was expected at origination",
        ),
        (1, risen, "lifetime PD has risen, but the risk is low"),
        (1, never == 0, "no significant increase in credit risk"),
    )
    numbers, met, reasons = zip(*tests, strict=True)
    first = np.argmax(met, axis=0)
    return np.array(numbers)[first], pl.Series(reasons).gather(first)


def _expected_pd(scorer: Scorer, book: Book, rules: Staging) -> Floats:
    """For the same remaining periods: the loan as it was made, in an average economy."""
    if rules.expected_pd:
        return book.amount(rules.expected_pd, "expected_pd", 1)
    form, schema, x = hazards_of(scorer), scorer.schema, book.rows.values.copy()
    own = {name_key(schema.names[j]): j for j in (*form.default.fields, *form.repayment.fields)}
    for given, column in rules.origination.items():
        if (j := own.get(name_key(given))) is None:
            hint = suggestion(given, [schema.names[j] for j in own.values()])
            raise InputError.of(
                [Fault(f"staging.origination.{given}", f"is none of the loan's own fields. {hint}")]
            )
        x[:, j] = _as_it_was(book, schema.fields[j], column)
    return project(form, x, form.own(x), Paths.calm(form)).pd_lifetime


def _as_it_was(book: Book, field: Field, column: str) -> Floats:
    if field.kind == "number" and not find_column(book.frame, column):
        return book.numbers(column)
    cells, faults = read_cells([field.replace(name=column)], book.frame)
    for row, found in faults.items():
        book.rows.faults[row].extend(found)
    values = cells[:, 0]
    return np.where(values == UNSEEN, field.stand_in, values) if field.categories else values
