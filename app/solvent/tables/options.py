"""What a user can say about a file's form, where it cannot be worked out.

Each option is a key of `[data.read]` in a recipe, a command-line flag and a query parameter.
"""

import io
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, field_validator

from solvent.tables.flags import FLAGS
from solvent.values import Frozen, parse

_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "point": "."}


class ReadOptions(Frozen):
    """`flags.FLAGS` says what each means."""

    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    sheet: str | None = None
    header: int | None = Field(None, ge=0, le=10_000)
    footer: int | None = Field(None, ge=0, le=1_000)
    short_rows: Literal["refuse", "pad"] | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "ReadOptions":
        """From flags or query parameters, among which there may be others."""
        return parse(cls, {name: given[name] for name in FLAGS if name in given})

    @field_validator("separator", "decimal", mode="before")
    @classmethod
    def _spelled_out(cls, value: object) -> object:
        return _WORDS.get(value.lower(), value) if isinstance(value, str) else value

    @field_validator("separator")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        if value is not None and (len(value) != 1 or not value.isascii() or value in '"\r\n\0'):
            raise ValueError("must be one character, or comma, semicolon, tab or space")
        return value

    @field_validator("encoding")
    @classmethod
    def _known(cls, value: str | None) -> str | None:
        try:
            io.TextIOWrapper(io.BytesIO(), value or "utf-8")
        except (LookupError, ValueError):
            raise ValueError("is not an encoding; try utf-8, cp1250 or cp1251") from None
        return value


def option(name: str, value: object) -> str:
    """How a message names the option that settles a doubt."""
    return f"--{name.replace('_', '-')} {value} ({name}={value} in a query or [data.read])"
