"""Routes that analyse a portfolio under a plan: JSON records with its keys, or a file beside it."""

import tomllib
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from fastapi import Depends, Query, Request, Response
from fastapi.responses import HTMLResponse
from starlette.concurrency import run_in_threadpool

from solvent.api.dependencies import Reading, Upload
from solvent.api.files import FORMATS, JSON, accepted, holds_records, media_type
from solvent.api.services import Services
from solvent.errors import Fault, InputError
from solvent.fields.bodies import parse_json
from solvent.reports import PAGE_HEADERS
from solvent.scoring.packed import Packed
from solvent.scoring.scorer import Scorer
from solvent.store.database import Database
from solvent.tables.options import ReadOptions
from solvent.tables.reading import is_plain

HTML = "text/html"
ANSWERS: dict[str, Any] = {media: {} for media in (HTML, *FORMATS)}
_FEW_BYTES = 256_000
"""A larger portfolio goes to a worker process, so that single calls do not wait for it."""


class PortfolioCall(NamedTuple):
    body: bytes
    is_json: bool
    read: ReadOptions
    plan: Any
    """The keys that came beside a file."""
    media_type: str
    """Of the answer."""


Work = Callable[[Scorer, PortfolioCall], bytes]


async def _call(
    request: Request,
    body: Upload,
    read: Reading,
    plan: Annotated[
        str | None,
        Query(description="With a file: the body's other keys, as JSON or TOML. Or a form field."),
    ] = None,
) -> PortfolioCall:
    wanted = accepted(request, [JSON, HTML, *FORMATS])
    if media_type(request) == "multipart/form-data":
        plan = str((await request.form()).get("plan") or "") or plan
    if (is_json := holds_records(request, body)) and plan:
        raise InputError.of([Fault("plan", "goes with a file; put its keys in the body")])
    return PortfolioCall(body, is_json, read, _keys(plan or ""), wanted)


def _keys(plan: str) -> Any:
    """JSON, or the TOML file that the command takes. No TOML document starts with a brace."""
    try:
        return parse_json(plan.encode()) if plan.lstrip().startswith("{") else tomllib.loads(plan)
    except (ValueError, RecursionError, InputError) as error:
        message = f"must be a JSON object, or the text of a TOML plan ({error})"
        raise InputError.of([Fault("plan", message)]) from error


Called = Annotated[PortfolioCall, Depends(_call)]


async def answered(
    services: Services, scorer: Scorer, call: PortfolioCall, work: Work, name: str
) -> Response:
    """`name` is for a table that is downloaded."""
    if len(call.body) < _FEW_BYTES and is_plain(call.body):
        content = await run_in_threadpool(work, scorer, call)
    else:
        packed = await run_in_threadpool(Packed.of, scorer)
        content = await run_in_threadpool(services.workers.call, _in_worker, work, packed, call)
    if call.media_type == HTML:
        return HTMLResponse(content, headers=PAGE_HEADERS)
    headers = {}
    if kind := FORMATS.get(call.media_type):
        headers["content-disposition"] = f'attachment; filename="{name}.{kind}"'
    return Response(content, headers=headers, media_type=call.media_type)


def _in_worker(_: Database, work: Work, packed: Packed, call: PortfolioCall) -> bytes:
    return work(packed.scorer(), call)
