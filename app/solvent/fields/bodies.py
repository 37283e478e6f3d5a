"""A request's JSON."""

from typing import Any

from pydantic_core import from_json

from solvent.errors import Fault, InputError


def parse_json(body: bytes) -> Any:
    """NaN and infinities get through, so that the error can name their field."""
    try:
        return from_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValueError as error:
        raise InputError.of([Fault("body", f"is not JSON: {error}")]) from error
