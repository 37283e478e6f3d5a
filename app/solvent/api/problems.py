"""Every error leaves the service as an RFC 9457 problem document, or for a browser as a page."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from solvent.api.browser import address_of, is_browser, page
from solvent.errors import Fault, InputError, SolventError

MEDIA_TYPE = "application/problem+json"


class Problem(BaseModel):
    type: str
    title: str
    status: int
    detail: str
    errors: list[Fault]


RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {
        "description": description,
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
    for status, description in (("4XX", "The request was refused"), ("5XX", "Nothing was decided"))
}


def _problem(
    request: Request,
    status: int,
    detail: str,
    faults: Sequence[Fault] = (),
    headers: Mapping[str, str] | None = None,
) -> Response:
    if is_browser(request):
        # A form that was sent after its sign-in ended cannot be sent again by a redirect.
        then = address_of(request) if request.method == "GET" else "/"
        if status == 401:
            return page(request, "sign_in.html", status, headers, then=then, refusal="")
        said = {"title": HTTPStatus(status).phrase, "detail": detail, "then": then}
        said["request_id"] = request.scope["request_id"]
        return page(request, "error.html", status, headers, problem=said, refused=status == 403)
    document = {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "detail": detail,
        "errors": [asdict(fault) for fault in faults],
    }
    return Response(orjson.dumps(document), status, headers, MEDIA_TYPE)


def _fault(finding: Mapping[str, Any]) -> Fault:
    _, *place = finding["loc"]
    if finding["type"] == "json_invalid":
        return Fault("body", f"is not valid JSON, at character {place[0] + 1}")
    if not place:
        return Fault("body", "must be a JSON object, sent as `Content-Type: application/json`")
    return Fault(".".join(map(str, place)), finding["msg"])


def problem_of(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):  # its own handler would echo the input
        error = InputError.of([*map(_fault, error.errors())])
    if isinstance(error, HTTPException):
        return _problem(request, error.status_code, error.detail, headers=error.headers)
    if not isinstance(error, SolventError):
        return _problem(request, 500, "The service failed. Nothing was decided.")
    headers = {}
    if error.status == 401:
        headers["WWW-Authenticate"] = 'Bearer realm="Solvent"'
    elif error.status == 503:
        headers["Retry-After"] = "1"
        request.scope["cause"] = str(error)
    return _problem(request, error.status, str(error), error.faults, headers)


async def _handle(request: Request, error: Exception) -> Response:
    return problem_of(request, error)


def install(app: FastAPI) -> None:
    for kind in (SolventError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _handle)
