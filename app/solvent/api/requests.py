"""What routes need from a request.

These are plain functions: FastAPI's dependencies and body models cost more than scoring does.
"""

from collections.abc import AsyncIterator
from typing import Any

import orjson
from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from solvent import limits
from solvent.errors import Fault, InputError
from solvent.fields.bodies import parse_json as parse_json
from solvent.scoring.scorer import Scorer
from solvent.serving.live import LiveModels
from solvent.store.database import Database

_FLAGS = {"true": True, "1": True, "false": False, "0": False}


def live_models(request: Request) -> LiveModels:
    models: LiveModels = request.app.state.models
    return models


def database_of(request: Request) -> Database:
    """Its calls block, so make them off the event loop."""
    database: Database = request.app.state.database
    return database


async def scorer_for(request: Request) -> Scorer:
    """The model in the path: its champion, or the `version` in the query."""
    models, name = live_models(request), request.path_params["name"]
    version = request.query_params.get("version") if request.scope["query_string"] else None
    if version is None:
        return models.champion(name)
    if not (version.isascii() and version.isdigit() and len(version) < 10):
        raise InputError.of([Fault("version", "must be a whole number")])
    if (champion := models.champions.get(name)) and champion.version == int(version):
        return champion
    return await run_in_threadpool(models.version, name, int(version))


def wants_explanation(request: Request) -> bool:
    if not request.scope["query_string"]:
        return True
    if (flag := _FLAGS.get(request.query_params.get("explain", "true").lower())) is None:
        raise InputError.of([Fault("explain", "must be true or false")])
    return flag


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
    return b"".join([chunk async for chunk in chunks_of(request)])


def json_response(document: Any, status: int = 200) -> Response:
    return Response(orjson.dumps(document), status, media_type="application/json")
