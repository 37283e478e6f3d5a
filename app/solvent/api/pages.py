"""The analyst's pages: the models, a page for each, and the look-up of decisions."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic_core import from_json
from starlette.concurrency import run_in_threadpool

from solvent.api.access import Access, allow
from solvent.api.browser import form_of, page
from solvent.api.decisions import fetched_by, seen_by
from solvent.api.dependencies import Permitted, Served, Service, champions_for
from solvent.api.services import Services
from solvent.errors import InputError, SolventError
from solvent.reports.answer import Answer
from solvent.reports.form import WhatIfForm
from solvent.reports.monitoring import HEADLINES
from solvent.reports.what_if import what_if
from solvent.scoring.scorer import Scorer
from solvent.serving.health import health_of
from solvent.store import approvals, overrides
from solvent.store.decisions import DecisionRow, find
from solvent.store.keys import SCOPES, Scope
from solvent.tables.flags import FLAGS
from solvent.tables.writing import MEDIA_TYPES

router = APIRouter(include_in_schema=False)
_MOST_DECISIONS = 200
_SEES_MODELS: tuple[Scope, ...] = ("score", "read", "approve")


@router.get("/")
@allow(*SCOPES)
async def home(request: Request, services: Service, access: Permitted) -> Response:
    if not access.has_any(*_SEES_MODELS):
        return page(request, "home.html", models=[], awaiting={})
    models = [(scorer, _verdict(services, scorer)) for scorer in champions_for(services, access)]
    awaiting = {n: v for n, v in services.models.awaiting.items() if access.reaches(n)}
    return page(request, "home.html", models=models, awaiting=awaiting)


@router.get("/models/{name}")
@allow(*_SEES_MODELS)
def model(request: Request, services: Service, scorer: Served) -> Response:
    return _model_page(request, services, scorer, WhatIfForm.typical(scorer.schema))


@router.post("/models/{name}")
@allow("score")
async def try_borrower(request: Request, services: Service, scorer: Served) -> Response:
    """A what-if is no decision: it reaches neither the trail nor the metrics."""
    form, answer = WhatIfForm(scorer.schema, await form_of(request)), None
    try:
        answer = await run_in_threadpool(what_if, scorer, form.record())
    except InputError as error:
        form = replace(form, error=error)
    return await run_in_threadpool(_model_page, request, services, scorer, form, answer)


def _model_page(
    request: Request,
    services: Services,
    scorer: Scorer,
    form: WhatIfForm,
    answer: Answer | None = None,
) -> Response:
    signed = []
    if request.scope["access"].has_any("read", "audit", "approve"):
        signed = approvals.history(services.database, scorer.name)
    return page(
        request,
        "model.html",
        form.error.status if form.error else 200,
        model=scorer,
        is_champion=services.models.champions.get(scorer.name) is scorer,
        verdict=_verdict(services, scorer),
        approvals=[approval for approval in signed if approval.uid == scorer.uid],
        form=form,
        answer=answer,
        media_types=MEDIA_TYPES,
        read_options=FLAGS,
    )


def _verdict(services: Services, scorer: Scorer) -> str | None:
    """The light of the version's validation report, where the registry has it."""
    listed = services.models.catalogue.known.get(scorer.name)
    version = listed.versions.get(scorer.version) if listed else None
    return version.tags.get("verdict") if version else None


@router.get("/models/{name}/health")
@allow("read")
def health(request: Request, services: Service, scorer: Served) -> Response:
    """Monitoring can take minutes, so the other pages fetch this line once they are shown."""
    found = health_of(services.models, services.workers, scorer)
    return page(request, "health.html", health=found, headlines=HEADLINES)


@router.get("/decisions")
@allow("score", "audit", "override")
def look_up(request: Request, services: Service, access: Permitted, id: str = "") -> Response:
    """`id` is a decision's or a borrower's."""
    found = _decisions(services, access, id) if id.strip() else []
    context: dict[str, Any] = {
        "wanted": id.strip(),
        "found": [
            (row, datetime.fromtimestamp(row.time, UTC), from_json(row.output))
            for row in found[:_MOST_DECISIONS]
        ],
        "overrides": overrides.of_decisions(services.database, [row.id for row in found]),
        "has_more": len(found) > _MOST_DECISIONS,
        "answer": _answer(services, found[0]) if len(found) == 1 else None,
    }
    return page(request, "decisions.html", 404 if id.strip() and not found else 200, **context)


def _decisions(services: Services, access: Access, wanted: str) -> list[DecisionRow]:
    selections = [replace(fetched_by(access), ids=[wanted])]
    if access.has_any("score", "audit"):
        selections.append(replace(seen_by(access), borrower=wanted))
    for selection in selections:
        if found := list(find(services.database, selection, _MOST_DECISIONS + 1)):
            return found
    return []


def _answer(services: Services, decision: DecisionRow) -> Answer:
    """As it was given. The version, if the registry still has it, adds its scale and cut-off."""
    try:
        bundle = services.models.by_uid(decision.model, decision.version, decision.uid).bundle
    except SolventError:
        bundle = None
    return Answer(from_json(decision.input), from_json(decision.output), bundle)
