"""Totals and remarks below a table.

When scoring, the model decides: a row that it can score is skipped only if it is labelled as totals
and holds its columns' sums. A doubt is a question.
"""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.fields.names import name_key
from solvent.fields.numbers import to_numbers
from solvent.fields.schema import Field, Schema
from solvent.notes import Note
from solvent.tables.options import option

_TOTAL = re.compile(
    r"(?i)(grand |sub-? ?)?(total(s|e|es|t)?|totaal|sum|summe|suma|soma|somme|gesamt\w*|razem"
    r"|average|mean|итого|всего|合计|合計)( ge\w+| gé\w+| \(.*\))? ?:?"
)
_REMARK = re.compile(r"```|-{3,}|[#*].*|.*[^\W\d].*[ :].*|.* .*[^\W\d].*", re.DOTALL)


def is_total(row: Sequence[object]) -> bool:
    label = next((cell for cell in row if isinstance(cell, str) and cell.strip()), "")
    return bool(_TOTAL.fullmatch(label.strip()))


def is_remark(row: Sequence[object]) -> bool:
    """Whether a row is some words in one cell, such as "Source: annual reports"."""
    cells = [cell for cell in row if cell not in (None, "")]
    return len(cells) == 1 and isinstance(cells[0], str) and bool(_REMARK.fullmatch(cells[0]))


def names_a_category(cells: Sequence[object], names: Sequence[str], schema: Schema | None) -> bool:
    """Whether a row has one of the model's categories in that field's own column."""
    return any(
        field.kind == "category" and field.code(str(cell)) >= 0
        for field, cell in _model_cells(cells, names, schema)
    )


def _model_cells(
    cells: Sequence[object], names: Sequence[str], schema: Schema | None
) -> list[tuple[Field, object]]:
    """The row's filled cells that the model reads."""
    fields = {name_key(field.name): field for field in (schema.inputs if schema else ())}
    filled = [(name_key(n), c) for n, c in zip(names, cells, strict=False) if c not in (None, "")]
    return [(fields[key], cell) for key, cell in filled if key in fields]


def without_footer(
    last: pl.DataFrame,
    earlier: Callable[[], Iterable[pl.DataFrame]],
    footer: int | None,
    schema: Schema | None,
) -> tuple[pl.DataFrame, list[Note]]:
    """A table's last frame without its footer, and what was skipped."""
    if footer is not None:
        return last.head(max(last.height - footer, 0)), []
    notes: list[Note] = []
    while last.height > 1 and last.width > 1 and len(notes) < 20:
        if names_a_category(last.row(-1), last.columns, schema):
            break
        if _ends_in_remark(last, schema):
            notes.append(Note("remark", "Skipped a remark below the table."))
        elif _ends_in_totals(last, earlier, schema):
            notes.append(Note("totals", "Skipped a row of totals below the table."))
        else:
            break
        last = last.head(-1)
    return last, list(dict.fromkeys(notes))


def _doubt(kind: str) -> InputError:
    return InputError(
        f"The last row may be {kind}, or may be data. "
        f"To skip it, give {option('footer', 1)}; to keep it, give 0."
    )


def _ends_in_remark(table: pl.DataFrame, schema: Schema | None) -> bool:
    cells = table.row(-1)
    if not is_remark(cells):
        return False
    text = "".join(cell for cell in cells if cell)
    marked = ":" in text or text.startswith(("#", "*", "```", "---"))
    for field, _ in _model_cells(cells, table.columns, schema):
        if field.kind == "number" and not to_numbers(pl.Series([text]))[1].any():
            return False  # such as EUR 100
        if field.kind == "category" and not marked:
            raise _doubt("a remark")
    # A name with no values beside it is a row like those above.
    usual = [top for top, cell in zip(table.row(0), cells, strict=True) if cell is not None]
    return marked or not is_remark(usual)


def _ends_in_totals(
    table: pl.DataFrame, earlier: Callable[[], Iterable[pl.DataFrame]], schema: Schema | None
) -> bool:
    cells, above = table.row(-1), table.head(-1)
    text = pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
    values, words = to_numbers(text)
    # A gap counts only where the rows above have none.
    gaps = any(c is None and not above[:, j].has_nulls() for j, c in enumerate(cells))
    labelled = is_total(cells)
    if not (labelled or gaps or words.any()):
        return False
    sums = _sums(values, above, earlier)
    adds_up = sums > 0 and 2 * sums >= np.count_nonzero(np.nan_to_num(values))
    scorable = _can_be_scored(cells, table.columns, schema)
    if labelled:
        at = next(j for j, cell in enumerate(cells) if isinstance(cell, str))
        if adds_up or (sums and not scorable):
            return True
        if scorable and not sums:
            return False
        if not sums and (above[:, at] == cells[at]).any():  # a category, such as "average"
            return False
        if not scorable and (gaps or not to_numbers(above[:, at].head(100))[1].any()):
            return True
    elif adds_up and gaps and not scorable:
        return True
    elif not (adds_up and (gaps or sums > 1)):
        return False
    raise _doubt("totals")


def _can_be_scored(cells: Sequence[object], names: Sequence[str], schema: Schema | None) -> bool:
    used = _model_cells(cells, names, schema)
    numbers = pl.Series([str(cell) for f, cell in used if f.kind == "number"], dtype=pl.String)
    return bool(used) and not to_numbers(numbers)[1].any()


def _sums(
    values: Iterable[float], above: pl.DataFrame, earlier: Callable[[], Iterable[pl.DataFrame]]
) -> int:
    """How many of a row's values are the sum of their column."""
    totals = {}
    for j, value in enumerate(values):
        if np.isfinite(value) and value:
            near = np.nan_to_num(to_numbers(above[:, j].tail(1000))[0], posinf=0, neginf=0)
            # Only a value that dwarfs its neighbours is worth a second pass over the file.
            if np.count_nonzero(near) >= 3 and abs(value) >= 0.999 * abs(near.sum()) > 0:
                totals[j] = value
    if not totals:
        return 0
    found = np.zeros(len(totals))
    for frames in (earlier(), [above]):
        for frame in frames:
            found += [np.nansum(to_numbers(frame[:, j])[0]) for j in totals]
    return int(np.isclose(found, list(totals.values()), rtol=1e-3, atol=0).sum())
