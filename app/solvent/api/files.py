"""Files in requests and answers."""

import re
from collections.abc import Sequence

from fastapi import HTTPException, Request

from solvent import limits
from solvent.api.openapi import BINARY, Json
from solvent.api.requests import media_type, wants_explanation
from solvent.batch.parts import ScoreOptions
from solvent.tables.flags import FLAGS
from solvent.tables.options import ReadOptions
from solvent.tables.writing import MEDIA_TYPES

READING: list[Json] = [
    {"name": name, "in": "query", "description": text, "schema": {"type": "string"}}
    for name, text in FLAGS.items()
]
"""The OpenAPI parameters of a route that calls `read_options`."""
CARRY: Json = {
    "name": "carry",
    "in": "query",
    "description": "A column of the file to copy to a table of results.",
    "schema": {"type": "array", "items": {"type": "string"}},
}
FORMATS = {media: kind for kind, media in MEDIA_TYPES.items()}
TABLES: Json = {
    media: {"schema": {"type": "string"} if media.startswith("text/") else BINARY}
    for media in FORMATS
}
JSON = "application/json"
_OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?\s*+\{")
_NEXT_LINE = re.compile(rb"\}\s*+\{")


def holds_records(request: Request, body: bytes, key: str = "records") -> bool:
    """Whether a body is a JSON document, and not a file. Callers often misstate its type."""
    if _OBJECT.match(body) and re.search(rb'"%s"\s*+:\s*+\[' % key.encode(), body):
        return True
    return media_type(request) == JSON and not _NEXT_LINE.search(body, 0, limits.MB)


def read_options(request: Request) -> ReadOptions:
    return ReadOptions.of(request.query_params)


def options_of(request: Request) -> ScoreOptions:
    carry = tuple(request.query_params.getlist("carry"))
    return ScoreOptions(explain=wants_explanation(request), carry=carry, read=read_options(request))


def accepted(request: Request, offered: Sequence[str]) -> str:
    """The media type that `Accept` prefers, or the first if it has no preference."""
    wishes = {}
    for wish in (request.headers.get("accept") or "*/*").lower().split(","):
        kind, _, quality = wish.replace(" ", "").partition(";q=")
        wishes[kind.partition(";")[0]] = float(quality) if _is_quality(quality) else 1.0

    def rank(kind: str) -> tuple[float, int]:
        names = (kind, f"{kind.partition('/')[0]}/*", "*/*")
        return next(((wishes[n], -k) for k, n in enumerate(names) if n in wishes), (0.0, 0))

    if not rank(best := max(offered, key=rank))[0]:
        raise HTTPException(406, f"Accept must name one of {', '.join(offered)}.")
    return best


def _is_quality(text: str) -> bool:
    return text.isascii() and text.replace(".", "", 1).isdigit()
