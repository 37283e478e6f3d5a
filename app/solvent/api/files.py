"""Files in requests and answers."""

import re
from collections.abc import AsyncIterator, Sequence
from email.message import Message

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from solvent import limits
from solvent.api.openapi import BINARY, Json
from solvent.api.unpacking import GZIP, UnsupportedMediaError, gunzipped, inflated
from solvent.errors import Fault, InputError
from solvent.tables.options import ReadOptions
from solvent.tables.writing import MEDIA_TYPES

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
    if body.startswith(GZIP):
        return False
    if _OBJECT.match(body) and re.search(rb'"%s"\s*+:\s*+\[' % key.encode(), body):
        return True
    return media_type(request) == JSON and not _NEXT_LINE.search(body, 0, limits.MB)


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def chunks_of(request: Request) -> AsyncIterator[bytes]:
    """A file, sent as the raw body or as an upload, without holding it in memory."""
    if media_type(request) != "multipart/form-data":
        async for chunk in request.stream():
            yield chunk
        return
    async with request.form() as form:
        files = [part for part in form.values() if isinstance(part, UploadFile)]
        if len(files) != 1:
            raise InputError.of([Fault("file", "upload exactly one file")])
        while chunk := await files[0].read(limits.MB):
            yield chunk


async def file_of(request: Request) -> bytes:
    """A file stays packed, for the reader to stream. A JSON document is unpacked."""
    body = b"".join([chunk async for chunk in chunks_of(request)])
    if body.startswith(GZIP):
        start = await run_in_threadpool(gunzipped, body, limits.MB)
        if any(holds_records(request, start, key) for key in ("records", "outcomes")):
            return await run_in_threadpool(inflated, body, limits.BODY_BYTES)
    return body


async def charset_of(request: Request) -> str | None:
    """What the caller says that a text file is encoded in."""
    stated = request.headers.get("content-type", "")
    if media_type(request) == "multipart/form-data":
        files = [part for part in (await request.form()).values() if isinstance(part, UploadFile)]
        stated = (files[0].content_type or "") if files else ""
    if not stated.lower().startswith("text/"):
        return None
    header = Message()
    header["content-type"] = stated
    charset = header.get_content_charset() or None
    try:
        return ReadOptions.of({"encoding": charset}).encoding
    except InputError:
        raise UnsupportedMediaError(f"The charset '{charset}' is not known. Send UTF-8.") from None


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
