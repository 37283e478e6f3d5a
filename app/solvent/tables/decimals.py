"""What `1.234` and `1,234` mean in a file. Every other way to write a number speaks for itself."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache

import polars as pl

from solvent.errors import Fault, InputError
from solvent.fields.numbers import EITHER, WITH_COMMA, WITH_POINT, digits
from solvent.tables.cells import Cells
from solvent.tables.options import option

_SUSPECT = r"\d[.,]\d{3}(\D|$)"
_NO_WITNESS = r"^0\d|^\d\d?\.(19|20)\d\d$"
"""Codes, and months such as 11.2008."""
_DOLLARS = r"^[-(]*[$£]"


def settler(
    content: Cells, stated: str | None, wanted: Callable[[str], bool]
) -> Callable[[pl.DataFrame], pl.DataFrame]:
    """What rewrites a frame's doubtful cells, as `1.234` or as `1234`.

    The first such cell sends it through all of the file for evidence.
    """
    if content.strict_numbers or (content.points and not content.commas and stated != ","):
        return lambda frame: frame
    marks = cache(lambda: _marks(content, wanted))

    def settle(frame: pl.DataFrame) -> pl.DataFrame:
        changed = []
        for column in frame.select(pl.col(pl.String)):
            if not (wanted(column.name) and (suspects := column.str.contains(_SUSPECT)).any()):
                continue
            if mark := stated or marks().get(column.name):
                changed.append(_rewritten(column, suspects, mark))
        return frame.with_columns(changed)

    return settle


def _rewritten(column: pl.Series, suspects: pl.Series, mark: str) -> pl.Series:
    at = (suspects if mark == "," else suspects & column.str.contains(",")).arg_true()
    at = at.filter(digits(column.gather(at)).str.contains(EITHER))
    thousands = "," if mark == "." else r"\."
    cells = column.gather(at).str.replace(rf"(\d){thousands}(\d)", "$1$2").str.replace(",", ".")
    return column.clone().scatter(at, cells)


def _marks(content: Cells, wanted: Callable[[str], bool]) -> dict[str, str]:
    """The mark of each column that needs one. Its own cells decide or, failing those, others'."""
    shown: defaultdict[str, set[str]] = defaultdict(set)
    doubts: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for frame in content.frames():
        for column in frame.select(pl.col(pl.String)):
            name = column.name
            if column.str.contains("[.,]" if shown[name] != {"."} else ",").any():
                _witness(column.filter(column.str.contains("[.,]")), shown[name], doubts[name])
            if "." in shown[name] and not content.commas:
                return {}
    anywhere = set().union(*shown.values())
    settled = {}
    for name, examples in doubts.items():
        if not examples or not wanted(name):
            continue
        possible = (shown[name] or anywhere) | (
            {"."} if content.points and "." in examples else set()
        )
        if len(possible) == 1:
            settled[name] = possible.pop()
        else:
            raise _doubt(name, next(iter(examples.values())), bool(possible))
    return settled


def _witness(cells: pl.Series, shown: set[str], doubts: dict[str, str]) -> None:
    bare = digits(cells) if cells.str.contains(r"[^\d.,]").any() else cells
    either = bare.str.contains(EITHER)
    clear = bare.filter(~either & ~bare.str.contains(_NO_WITNESS)).str.replace_all("[ '’]", "")
    doubtful = cells.filter(either)
    if clear.str.contains(WITH_POINT).any() or doubtful.str.contains(_DOLLARS).any():
        shown.add(".")
    if clear.str.contains(WITH_COMMA).any():
        shown.add(",")
    for mark in ".,":
        if mark not in doubts and (at := doubtful.str.contains(mark, literal=True)).any():
            doubts[mark] = doubtful.filter(at)[0]


def _doubt(name: str, cell: str, mixed: bool) -> InputError:
    why = "the file uses both decimal marks" if mixed else "no other cell shows the decimal mark"
    message = (
        f"{cell} may have decimals or thousands, and {why}. "
        f"Give {option('decimal', 'point')} or --decimal comma"
    )
    return InputError(f"In the column '{name}', {message}.", [Fault(name, message)])
