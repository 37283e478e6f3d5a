"""Answers for a person at a browser."""

import hashlib
from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, quote

from fastapi import Request
from fastapi.responses import HTMLResponse

from solvent.api.access import ANONYMOUS
from solvent.reports.html import render


def is_browser(request: Request) -> bool:
    """Programs ask for `text/html` too, Java's by default. Only a browser adds XHTML."""
    return "application/xhtml+xml" in request.headers.get("accept", "")


def root_of(request: Request) -> str:
    """A proxy's prefix, or nothing."""
    return str(request.scope.get("root_path", "")).rstrip("/")


def address_of(request: Request) -> str:
    """The path that was asked for, without the root, and its query."""
    path, root = request.scope["path"], root_of(request)
    path = path[len(root) :] if path.startswith(f"{root}/") else path
    query = request.scope["query_string"].decode("latin-1")
    return f"{quote(path)}?{query}" if query else quote(path)


async def form_of(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await request.body()).decode(errors="replace"), keep_blank_values=True))


def page(
    request: Request,
    template: str,
    status: int = 200,
    headers: Mapping[str, str] | None = None,
    script: str = "site.js",
    **context: Any,
) -> HTMLResponse:
    """It may run that one script, and no other site may frame it."""
    text = render(
        f"site/{template}",
        root=root_of(request),
        access=request.scope.get("access", ANONYMOUS),
        locked=request.scope["services"].keyring.locked,
        script=script,
        **context,
    )
    own = {"Content-Security-Policy": _policy(script), "Cache-Control": "no-store"}
    return HTMLResponse(text, status, own | dict(headers or {}))


@cache
def _policy(script: str) -> str:
    digest = b64encode(hashlib.sha256(render(f"site/{script}").encode()).digest()).decode()
    return (
        f"default-src 'none'; script-src 'self' 'sha256-{digest}'; connect-src 'self'; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    )
