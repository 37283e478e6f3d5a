"""A column of a table, read as numbers or as text."""

import numpy as np
import polars as pl

from solvent.values import Bools, Floats

GAP_MARKS = (
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#spill!", "#calc!"),
    *("#nv", "#wert!", "#bezug!", "#zahl!", "#valeur!", "#n/d", "#¡div/0!", "#¡valor!", "#valor!"),
    *("#valore!", "#n/b", "#waarde!", "#deel/0!", "#н/д", "#дел/0!", "#знач!"),
    "null",
)
"""What programs write for a gap, folded: Excel's errors, in its own language, and SQL's NULL."""
MISSING = (
    *("", "na", "n/a", "n.a.", "<na>", "nan", "none", "?", ".", "..", "\\n"),
    *GAP_MARKS,
)

# The shapes of a number's digits, once `digits` has taken away what stands around them.
EITHER = r"^[1-9]\d{0,2}[.,]\d{3}$"
"""1.234 and 1,234: a little over one, or over a thousand. The reader settles these."""
_EXPONENT = r"(e[-+]?\d+)?"
WITH_POINT = rf"^(\d*\.\d+{_EXPONENT}|[1-9]\d{{0,2}}(,\d{{2,3}})*,\d{{3}}(\.\d*)?)$"
WITH_COMMA = rf"^(\d*,\d+{_EXPONENT}|[1-9]\d{{0,2}}(\.\d{{3}})+(,\d*)?)$"
_PLAIN = rf"^\d+\.?{_EXPONENT}$"

_CURRENCY = r"(?:(?:us|r|c|a|nz|hk|nt)?\p{Sc}|usd|eur|gbp|chf|jpy|cny|inr|brl|pln|sek|kr\.?|zł|kč)"
_DRESSED = (
    rf"^(?<open>\()? ?(?<sign>[-+])? ?{_CURRENCY}? ?(?<inner>[-(])? ?"
    r"(?<digits>[\d.,]+(?:e[-+]?\d+)?|\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?)"
    rf" ?(?<percent>%)? ?{_CURRENCY}? ?(?<close>[-)])? ?{_CURRENCY}?$"
)
_ACCOUNTING_ZERO = rf"^({_CURRENCY} *-|- *{_CURRENCY})$"
"""How Excel's Accounting format shows 0. A dash alone may as well be a gap."""


def to_texts(column: pl.Series) -> pl.Series:
    """Each cell as text, which is empty for a gap."""
    known = column.fill_nan(None) if column.dtype.is_float() else column
    return known.cast(pl.String).fill_null("")


def to_numbers(column: pl.Series) -> tuple[Floats, Bools]:
    """The values, with NaN for a missing one, and the cells that are not numbers at all.

    Each cell is read by itself. `1.234` has a decimal point, and `1,234` is not a number: the
    reader has rewritten both wherever their file shows what they mean.
    """
    bad = np.zeros(len(column), dtype=bool)
    if (plain := plain_numbers(column)) is not None:
        return plain, bad
    text = column.cast(pl.String)
    numbers = text.cast(pl.Float64, strict=False)
    at = (numbers.is_null() & text.is_not_null()).arg_true()
    written = text.gather(at)
    distinct = written.unique()
    read = written.replace_strict(distinct, _read(distinct), return_dtype=pl.Float64)
    bad[at.to_numpy()] = read.is_null().to_numpy()
    return numbers.scatter(at, read).to_numpy(), bad


def plain_numbers(column: pl.Series) -> Floats | None:
    """The values, if each cell is empty or a bare number."""
    if not (column.dtype.is_numeric() or column.dtype in (pl.Null, pl.String)):
        return None
    numbers = column.cast(pl.Float64, strict=False)
    return numbers.to_numpy() if numbers.null_count() == column.null_count() else None


def are_notches(column: pl.Series) -> bool:
    """Whether a column is a scale such as `1`, `1-`, `2+`, where `5-` is a grade and not −5."""
    if column.dtype != pl.String or not column.str.contains(r"\d ?[-+−–]\s*$").any():
        return False
    cells = _tidy(column.drop_nulls().unique())
    grades = cells.str.contains(r"^\d\d? ?[-+]?$")
    return bool((grades | digits(cells).is_null()).all() and grades.any())


def has_percent_signs(column: pl.Series) -> bool:
    return column.dtype == pl.String and bool(column.str.contains("[%％]").any())


def digits(text: pl.Series) -> pl.Series:
    """Each cell's digits and marks, without sign, currency or `%`; null for other text."""
    return _tidy(text).str.extract(_DRESSED, 4)


def _tidy(text: pl.Series) -> pl.Series:
    tidy = text.str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    return tidy.str.replace("[−–]", "-")


def _read(text: pl.Series) -> pl.Series:
    """NaN for a missing value, and null for a cell that is no number."""
    tidy = _tidy(text)
    parts = tidy.str.extract_groups(_DRESSED).struct.unnest().with_columns(tidy=tidy)
    written = pl.col("digits")
    bare = written.str.replace_all("[ '’]", "")
    plain = (
        pl.when(written.str.contains(EITHER))
        .then(written)
        .when(bare.str.contains(WITH_POINT) | bare.str.contains(_PLAIN))
        .then(bare.str.replace_all(",", "", literal=True))
        .when(bare.str.contains(WITH_COMMA))
        .then(bare.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True))
    )
    # An exponent gives the very number that 0.125 would; a division can be a bit off.
    scaled = pl.when(pl.col("percent").is_null()).then(plain).otherwise(plain + "e-2")
    signs = pl.concat_str("open", "sign", "inner", "close", ignore_nulls=True)
    factor = signs.replace_strict({"": 1.0, "+": 1.0, "-": -1.0, "()": -1.0}, default=None)
    value = scaled.cast(pl.Float64, strict=False) * factor
    missing, zero = pl.col("tidy").is_in(MISSING), pl.col("tidy").str.contains(_ACCOUNTING_ZERO)
    return parts.select(pl.when(missing).then(np.nan).when(zero).then(0.0).otherwise(value))[:, 0]
