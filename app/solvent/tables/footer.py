"""Totals and remarks below a table."""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.fields.numbers import to_numbers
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


def without_footer(
    last: pl.DataFrame, earlier: Callable[[], Iterable[pl.DataFrame]], footer: int | None
) -> tuple[pl.DataFrame, list[Note]]:
    """A table's last frame without its footer, and what was skipped."""
    if footer is not None:
        return last.head(max(last.height - footer, 0)), []
    notes: list[Note] = []
    while last.height > 1 and last.width > 1 and len(notes) < 20:
        above = last.head(-1)
        cells = last.row(-1)
        # A name with no values beside it is a row like those above.
        usual = [top for top, cell in zip(last.row(0), cells, strict=True) if cell is not None]
        if is_remark(cells) and (not is_remark(usual) or ":" in "".join(filter(None, cells))):
            notes.append(Note("remark", "Skipped a remark below the table."))
        elif _is_totals(last.tail(1), above, earlier):
            notes.append(Note("totals", "Skipped a row of totals below the table."))
        else:
            break
        last = above
    return last, list(dict.fromkeys(notes))


def _is_totals(
    row: pl.DataFrame, above: pl.DataFrame, earlier: Callable[[], Iterable[pl.DataFrame]]
) -> bool:
    cells = row.row(0)
    text = pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
    values, words = to_numbers(text)
    # A gap counts only where the rows above have none.
    gaps = any(c is None and not above[:, j].has_nulls() for j, c in enumerate(cells))
    labelled = is_total(cells)
    if not (labelled or gaps or words.any()):
        return False
    sums = _sums(values, above, earlier)
    adds_up = sums > 0 and 2 * sums >= np.count_nonzero(np.nan_to_num(values))
    if labelled:
        at = next(j for j, cell in enumerate(cells) if isinstance(cell, str))
        if sums or gaps or not to_numbers(above[:, at].head(100))[1].any():
            return True
        if (above[:, at] == cells[at]).any():  # a category, such as "average"
            return False
    elif adds_up and gaps:
        return True
    elif not (adds_up and sums > 1):
        return False
    raise InputError(
        "The last row may be totals, or may be data. "
        f"To skip it, give {option('footer', 1)}; to keep it, give 0."
    )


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
