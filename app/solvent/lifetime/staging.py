"""IFRS 9's stages, and why each loan is in its own."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from solvent.errors import Fault, InputError, suggestion
from solvent.fields.derived import field_matrix
from solvent.fields.frames import find_column, read_cells
from solvent.fields.names import name_key
from solvent.fields.rows import LARGEST
from solvent.fields.schema import UNSEEN, Field, Schema
from solvent.lifetime.book import Book, hazards_of, own_fields
from solvent.lifetime.paths import Paths
from solvent.lifetime.plan import Staging
from solvent.lifetime.projection import project
from solvent.notes import Note
from solvent.scoring.scorer import Scorer
from solvent.values import Bools, Floats, Ints


class Arrears(NamedTuple):
    """What the book itself says of each loan, before any PD is known."""

    days: Floats
    """Past due; -1 where the plan names no such column."""
    marked: Bools
    """As in default."""
    defaulted: Bools
    """By that mark, or by its days."""

    @classmethod
    def of(cls, book: Book, rules: Staging) -> "Arrears":
        days = book.amount(rules.days_past_due or -1.0, "days_past_due")
        marked = book.amount(rules.defaulted or 0.0, "defaulted", 1) > 0
        return cls(days, marked, marked | (days >= rules.stage_3_days))


def stages(
    scorer: Scorer, book: Book, rules: Staging, arrears: Arrears, pds: pl.DataFrame
) -> tuple[Ints, pl.Series]:
    """The first rule that a loan meets gives its stage and its reason."""
    risen = pds["pd_lifetime"].to_numpy() > rules.multiple * _expected_pd(scorer, book, rules)
    tests = (
        (3, arrears.marked, "in default"),
        (3, arrears.defaulted, f"{rules.stage_3_days} days or more past due"),
        (2, arrears.days > rules.stage_2_days, f"over {rules.stage_2_days} days past due"),
        (
            2,
            risen & (pds["pd_12m"].to_numpy() >= rules.low_risk),
            f"lifetime PD is over {rules.multiple:g} times what was expected at origination",
        ),
        (1, risen, "lifetime PD has risen, but the risk is low"),
        (1, ~risen, "no significant increase in credit risk"),
    )
    numbers, met, reasons = zip(*tests, strict=True)
    first = np.argmax(met, axis=0)
    return np.array(numbers)[first], pl.Series(reasons).gather(first)


def _expected_pd(scorer: Scorer, book: Book, rules: Staging) -> Floats:
    """For the same remaining periods: the loan as it was made, in an average economy."""
    if rules.expected_pd:
        return book.amount(rules.expected_pd, "expected_pd", 1)
    form = hazards_of(scorer)
    x = _at_origination(scorer.schema, own_fields(form), book, rules.origination)
    return project(form, x, form.own(x), Paths.calm(form)).pd_lifetime


def _at_origination(
    schema: Schema, own: Sequence[int], book: Book, columns: Mapping[str, str]
) -> Floats:
    """The model's fields. Those that are worked out from an input go back with it."""
    read = {name for j in own for name in (schema.names[j], *schema.fields[j].sources)}
    known = {name_key(f.name): f for f in (*schema.inputs, *schema.fields) if f.name in read}
    then = {}
    for given, column in columns.items():
        if (field := known.get(name_key(given))) is None:
            hint = suggestion(given, [field.name for field in known.values()])
            raise InputError.of(
                [Fault(f"staging.origination.{given}", f"is none of the loan's own fields. {hint}")]
            )
        then[field.name] = _as_it_was(book, field, column)
    inputs, x = book.rows.inputs.copy(), book.rows.values.copy()
    for name in then.keys() & {*schema.input_names}:
        inputs[:, schema.input_names.index(name)] = then[name]
    again = field_matrix(schema, inputs).clip(-LARGEST, LARGEST)
    for j in own:
        field = schema.fields[j]
        values = then.get(field.name, again[:, j])
        x[:, j] = np.where(values == UNSEEN, field.stand_in, values) if field.categories else values
    return x


def _as_it_was(book: Book, field: Field, column: str) -> Floats:
    if field.kind == "number" and not find_column(book.frame, column):
        values = book.numbers(column)
    else:
        cells, faults = read_cells([field.replace(name=column)], book.frame)
        for row, found in faults.items():
            book.rows.faults[row].extend(found)
        values = cells[:, 0]
    gap = Note.about(column, "no_origination", f"empty, so {field.name} counts as missing then")
    for row in np.flatnonzero(np.isnan(values)).tolist():
        book.rows.warnings[row].append(gap)
    return values
