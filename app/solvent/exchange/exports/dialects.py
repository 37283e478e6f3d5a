"""How each database spells the few things on which they differ."""

import math
from dataclasses import dataclass, replace

from solvent.errors import InputError, suggestion
from solvent.fields.numbers import MISSING


@dataclass(frozen=True)
class Dialect:
    name: str
    double: str = "DOUBLE"
    text_type: str = "TEXT"
    character: str = "CHR"
    greatest: str = "GREATEST"
    fence: str = ""
    """Stops the planner from pasting a column's formula into each place that uses the column."""
    native: bool = True
    """Otherwise the query is written for DuckDB, and sqlglot translates it."""

    def number(self, value: float) -> str:
        """A double: a plain `0.1` would be a decimal."""
        value = float(value)
        if math.isnan(value):
            return f"CAST(NULL AS {self.double})"
        written = repr(max(-1e300, min(value, 1e300)))
        if self.name == "postgres":
            return f"{written}::float8"
        if self.name == "sqlite":
            # Before 3.43 it can misread the shortest spelling by a bit, which moves a split.
            return written if value.is_integer() or math.isinf(value) else f"{value:.17e}"
        return written if "e" in written else f"{written}e0"

    def read_number(self, column: str) -> str:
        cast = f"CAST({column} AS {self.double})"
        if self.name == "sqlite":
            # Any column may hold text, which a cast would turn into 0.
            return (
                f"CASE WHEN CAST({column} AS NUMERIC) = {column} THEN {cast} "
                f"WHEN LOWER(TRIM({column})) NOT IN ({', '.join(map(text, MISSING))}) "
                "THEN 1e300 END"
            )
        return f"NULLIF({cast}, CAST('NaN' AS {self.double}))" if self.native else cast

    def read_text(self, column: str) -> str:
        return f"CAST({column} AS {self.text_type})"

    def folded(self, value: str) -> str:
        """In lower case, with each run of white space as one space, and none at the ends."""
        mark = f"{self.character}(1)"
        for space in (9, 10, 13):
            value = f"REPLACE({value}, {self.character}({space}), ' ')"
        value = f"REPLACE(REPLACE({value}, '\N{NO-BREAK SPACE}', ' '), ' ', ' ' || {mark})"
        return f"LOWER(TRIM(REPLACE(REPLACE({value}, {mark} || ' ', ''), {mark}, '')))"

    def translated(self, statement: str) -> str:
        if self.native:
            return statement
        import sqlglot

        try:
            (written,) = sqlglot.transpile(
                statement, "duckdb", self.name, unsupported_level=sqlglot.ErrorLevel.RAISE
            )
        except sqlglot.errors.SqlglotError as error:
            raise InputError(f"The query cannot be put into {self.name}: {error}") from error
        return written


POSTGRES = Dialect("postgres", double="DOUBLE PRECISION", fence=" OFFSET 0")
SQLITE = Dialect("sqlite", "REAL", character="CHAR", greatest="MAX", fence=" LIMIT -1 OFFSET 0")
DUCKDB = Dialect("duckdb")
_ALIASES = {"postgresql": "postgres", "sqlserver": "tsql", "mssql": "tsql"}


def dialect_named(name: str) -> Dialect:
    key = _ALIASES.get(name.lower(), name.lower())
    for dialect in (POSTGRES, SQLITE, DUCKDB):
        if dialect.name == key:
            return dialect
    from sqlglot.dialects import DIALECT_MODULE_NAMES

    if key not in DIALECT_MODULE_NAMES:
        hint = suggestion(name, sorted(DIALECT_MODULE_NAMES))
        raise InputError(f"There is no dialect '{name}'. {hint}")
    return replace(DUCKDB, name=key, native=False)


def text(value: str) -> str:
    return "'" + value.replace("\0", "").replace("'", "''") + "'"


def quoted(name: str) -> str:
    return '"' + name.replace("\0", "").replace('"', '""') + '"'
