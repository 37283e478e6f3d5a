"""SAS and Stata files."""

import io
import re
import warnings
from math import ceil
from typing import Any

import polars as pl

from solvent.errors import InputError
from solvent.tables.cells import (
    Cells,
    column_names,
    narrowed,
    numbers_and_text,
    stripped,
)
from solvent.tables.options import option


def read_statistical(content: bytes, stata: bool, encoding: str | None) -> Cells:
    """Stata's value labels are not applied: a code stays a number."""
    import pandas as pd

    stream = io.BytesIO(content)
    try:
        with warnings.catch_warnings(action="ignore"):
            if stata:
                table = pd.read_stata(stream, convert_categoricals=False)
                if encoding and not re.search(rb"<release>11[89]", content[:64]):
                    table = _recoded(table, encoding)
            elif content.startswith(b"HEADER RECORD"):
                table = _transport(content, encoding or "utf-8")
            else:
                table = pd.read_sas(stream, format="sas7bdat", encoding=encoding or "infer")
    except UnicodeError as error:
        advice = f"Give it, as in {option('encoding', 'cp1252')}."
        raise InputError(f"The file's text is in another encoding. {advice}") from error
    except Exception as error:  # pandas has no one class for a damaged file
        kind = "Stata" if stata else "SAS"
        raise InputError(f"The {kind} file is damaged or cannot be read: {error}") from error
    plain = numbers_and_text(pl.from_pandas(table), column_names(list(table.columns)))
    frame = stripped(pl.DataFrame([narrowed(column) for column in plain]))
    return Cells(lambda: iter([frame]), frame.height, points=True)


def _recoded(table: Any, encoding: str) -> Any:
    """Before Stata 14 a file does not state its encoding, and pandas takes it for Latin-1."""

    def recoded(cell: Any) -> Any:
        return cell.encode("latin-1").decode(encoding) if isinstance(cell, str) else cell

    for name in table.select_dtypes(["object", "string"]):
        table[name] = table[name].map(recoded)
    return table.rename(columns=recoded)


def _transport(content: bytes, encoding: str) -> Any:
    """A SAS transport file. Left alone, pandas reads 0 as 16⁻⁶⁵, and blank cells as the end."""
    from pandas.io.sas.sas_xport import XportReader

    if b"LIBV8" in content[:80]:
        raise ValueError("it is a transport file of version 8; save it as version 5")
    with XportReader(io.BytesIO(content), encoding=encoding) as reader:
        reader.nobs = ceil((len(content.rstrip(b" ")) - reader.record_start) / reader.record_length)
        return reader.read().replace(16.0**-65, 0.0)
