"""One sign-in for every page and for Swagger."""

import re
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from solvent.api import sessions
from solvent.api.access import allow, require_own_site
from solvent.api.browser import form_of, page, root_of
from solvent.api.dependencies import Service, link
from solvent.store import keys

router = APIRouter(include_in_schema=False)
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


@router.get("/sign-in")
@allow("public")
async def ask(request: Request, then: Annotated[str, Query()] = "/") -> Response:
    return page(request, "sign_in.html", then=then, refusal="")


@router.post("/sign-in")
@allow("public")
async def sign_in(request: Request, services: Service) -> Response:
    require_own_site(request.method, request.scope["header"])
    form, keyring = await form_of(request), services.keyring
    then = form["then"] if _OWN_PATH.fullmatch(form.get("then", "")) else "/"
    key_hash = keys.hashed(form.get("key", "").strip().encode())
    if (access := keyring.in_force(key_hash)) is None:
        return page(request, "sign_in.html", 401, then=then, refusal=keys.UNKNOWN_KEY)
    request.scope["caller"] = access.name
    return _sent_on(request, services, then, keyring.sessions.issue(key_hash))


@router.post("/sign-out")
@allow("public")
async def sign_out(request: Request, services: Service) -> Response:
    require_own_site(request.method, request.scope["header"])
    return _sent_on(request, services, "/sign-in", "")


def _sent_on(request: Request, services: Service, path: str, session: str) -> Response:
    answer = RedirectResponse(link(request, path), 303)
    answer.set_cookie(
        services.keyring.sessions.cookie,
        session,
        max_age=sessions.SECONDS if session else 0,
        path=root_of(request) or "/",
        # Behind a proxy that ends TLS, only the browser knows the scheme.
        secure=request.headers.get("origin", request.url.scheme).startswith("https"),
        httponly=True,
        samesite="lax",
    )
    return answer
