"""What every request passes through: its id, its key, the limits, and the log.

This is plain ASGI, and it calls `/score` itself: FastAPI's own way there costs as much as the
model does.
"""

import asyncio
import logging
import os
import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from fastapi import Request, Response
from starlette.requests import ClientDisconnect
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from solvent.api.access import RouteRule, rule_of
from solvent.api.problems import problem_of
from solvent.api.services import Services
from solvent.api.unpacking import UnsupportedMediaError, inflated
from solvent.errors import SolventError, TooLargeError, UnavailableError
from solvent.limits import RECORD_BYTES
from solvent.store.keys import SCOPES

log = logging.getLogger(__name__)
_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")
_PUBLIC = RouteRule(frozenset({"public"}))
_DOCS = ("/docs", "/openapi.json", "/static-offline-docs/{file}")


class StalledError(SolventError):
    status = 408


@dataclass(frozen=True)
class GuardedRoute:
    """A route, as the gate sees it."""

    path: str
    pattern: re.Pattern[str]
    methods: frozenset[str]
    rule: RouteRule
    direct: Any = None
    """The endpoint, if it takes only the request and needs nothing from FastAPI."""


_UNKNOWN = GuardedRoute("unknown", re.compile(""), frozenset(), RouteRule(frozenset(SCOPES)))


def guarded_routes(routes: Iterable[Any], direct: object) -> list[GuardedRoute]:
    """In the router's order, which decides between two routes that match."""
    found = [
        GuardedRoute(
            route.path,
            route.path_regex,
            frozenset(route.methods | ({"HEAD"} if "GET" in route.methods else set())),
            rule_of(route.endpoint),
            route.endpoint if route.endpoint is direct else None,
        )
        for route in routes
    ]
    docs = [
        GuardedRoute(path, compile_path(path)[0], frozenset({"GET"}), _PUBLIC) for path in _DOCS
    ]
    return found + docs


class Gate:
    services: Services
    """Set when the service starts. Each request is given them."""

    def __init__(self, app: ASGIApp, routes: list[GuardedRoute]) -> None:
        self._app, self._routes = app, routes
        self._requests = self._uploads = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        start, status = time.perf_counter(), 0
        services = scope["services"] = self.services
        headers = scope["header"] = dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if request_id is None or not _REQUEST_ID.fullmatch(request_id):
            request_id = os.urandom(8).hex().encode()
        scope["request_id"], scope["caller"] = request_id.decode(), ""

        async def answer(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            await send(message)

        route = self._route(scope)
        try:
            await self._admit(route, headers, scope, receive, answer)
        except ClientDisconnect:
            status = status or 499
        except Exception as error:
            if not isinstance(error, SolventError):
                log.exception("A request failed", extra={"request_id": scope["request_id"]})
            if not status:
                await problem_of(Request(scope), error)(scope, receive, answer)
        finally:
            seconds = time.perf_counter() - start
            method = "" if route is _UNKNOWN else scope["method"]
            services.metrics.answered(method, route.path, status, seconds)
            if status != 200 or not route.rule.public:
                services.access_log.add(scope, route.path, status, seconds)

    def _route(self, scope: Scope) -> GuardedRoute:
        path, method = scope["path"], scope["method"]
        if (root := scope.get("root_path")) and path.startswith(f"{root}/"):
            path = path[len(root) :]
        for route in self._routes:
            if method in route.methods and (match := route.pattern.match(path)):
                scope["path_params"] = match.groupdict()
                return route
        return _UNKNOWN

    async def _admit(
        self,
        route: GuardedRoute,
        headers: Mapping[bytes, bytes],
        scope: Scope,
        receive: Receive,
        send: Send,
    ) -> None:
        services, limit = self.services, route.rule.body
        access = scope["access"] = services.keyring.access(scope, headers, route.rule)
        scope["caller"] = access.name
        size = int(headers.get(b"content-length", 0))
        if size > limit:
            raise _too_large(limit)
        if b"transfer-encoding" in headers:
            size = limit
        upload, settings = size > RECORD_BYTES, services.settings
        if size:
            receive = _limited(receive, limit, settings.read_timeout)
        if b"content-encoding" in headers and _is_gzipped(headers) and limit == RECORD_BYTES:
            receive = _inflating(receive)  # a route that takes files unpacks them as it reads
        full = self._requests >= settings.max_requests and not route.rule.public
        if full or (upload and self._uploads >= settings.max_uploads):
            raise UnavailableError("The service is overloaded. Try again shortly.")
        self._requests += 1
        self._uploads += upload
        try:
            if route.direct:
                response: Response = await route.direct(Request(scope, receive))
                await response(scope, receive, send)
            else:
                await self._app(scope, receive, send)
        finally:
            self._requests -= 1
            self._uploads -= upload


def _limited(receive: Receive, limit: int, patience: float | None) -> Receive:
    """A body may not state its length, and one that stalls would keep its place for ever."""
    size = 0

    async def counted() -> Message:
        nonlocal size, patience
        try:
            async with asyncio.timeout(patience):
                message = await receive()
        except TimeoutError:
            raise StalledError(f"None of the body came for {patience:g} seconds.") from None
        if not message.get("more_body"):
            patience = None  # what follows is the wait for a disconnection
        if (size := size + len(message.get("body", b""))) > limit:
            raise _too_large(limit)
        return message

    return counted


def _is_gzipped(headers: Mapping[bytes, bytes]) -> bool:
    encoding = headers[b"content-encoding"].strip().lower()
    if encoding in (b"", b"identity"):
        return False
    is_form = headers.get(b"content-type", b"").lower().startswith(b"multipart/")
    if is_form or encoding not in (b"gzip", b"x-gzip"):
        raise UnsupportedMediaError("Content-Encoding can only be gzip, and not on a form.")
    return True


def _inflating(receive: Receive) -> Receive:
    async def whole() -> Message:
        parts = []
        while (message := await receive())["type"] == "http.request":
            parts.append(message.get("body", b""))
            if not message.get("more_body"):
                return {**message, "body": inflated(b"".join(parts), RECORD_BYTES)}
        return message

    return whole


def _too_large(limit: int) -> TooLargeError:
    return TooLargeError(
        f"The body is larger than the {limit / 2**20:,.0f} MB that this route takes."
    )
