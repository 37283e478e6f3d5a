"""The OpenAPI document, in which each served model has its own typed routes and examples.

A resource lists its routes in `BODIES`: the last part of the path, and a function that gives the
request's content for one model.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import lru_cache
from math import isfinite
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.openapi.utils import get_openapi
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool
from starlette.routing import Route

from solvent.api.access import Access, rule_of
from solvent.api.browser import root_of
from solvent.api.problems import RESPONSES, Problem
from solvent.fields.periods import period_label
from solvent.fields.schema import Field, Schema
from solvent.scoring.scorer import Scorer
from solvent.wording import first_few

Json = dict[str, Any]
Body = Callable[[Scorer], Json]

IDEMPOTENCY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A retry with the same key gets the first answer.",
    "schema": {"type": "string"},
}
_KEY = {"type": "http", "scheme": "bearer", "description": "From `solvent keys create`."}
_JSON, _FORM = "application/json", "multipart/form-data"
BINARY = {"type": "string", "format": "binary"}
FILE: Json = {
    _FORM: {"schema": {"type": "object", "properties": {"file": BINARY}, "required": ["file"]}},
    "application/octet-stream": {"schema": BINARY},
}


def operation(*parameters: Json, content: Json | None = None) -> Json:
    """`openapi_extra` for what a route reads itself: a body that may be a file, or a header."""
    body = {"requestBody": {"required": True, "content": content}} if content else {}
    return {"parameters": list(parameters), **body}


def record_reference(scorer: Scorer | None = None) -> Json:
    return {"$ref": f"#/components/schemas/{f'{scorer.name}_record' if scorer else 'Record'}"}


def records_body(
    scorer: Scorer | None, properties: Json | None = None, example: Json | None = None
) -> Json:
    """A JSON body of `records` and these other keys. A model's own route gets an example."""
    records = {"records": {"type": "array", "items": record_reference(scorer)}}
    schema = {"type": "object", "properties": (properties or {}) | records, "required": ["records"]}
    content: Json = {"schema": schema}
    if scorer:
        content["example"] = {"records": [example_record(scorer.schema)], **(example or {})}
    return {_JSON: content}


def example_record(schema: Schema) -> Json:
    """Medians and modes, so that no real borrower is shown."""
    record: Json = {"id": "00123", "features": schema.example}
    if schema.needs_history and schema.frequency:
        now, time = schema.latest_period, str(schema.time_column)
        rows = [
            {time: period_label(period, schema.frequency), **schema.example}
            for period in range(now - schema.look_back, now + 1)
        ]
        record |= {"features": rows[-1], "history": rows[:-1]}
    return record


def _property(field: Field) -> Json:
    """Categories are listed but not enforced: a new one is scored, with a warning.

    It leaves out rare categories and the ends of the range seen, which are borrowers' own values.
    """
    if field.kind == "category":
        known = first_few(field.shown_categories, 30)
        about, extra = f"Known categories: {known}.", {"type": ["string", "null"]}
    else:
        about = f"Typically {field.example:g}."
        limits = zip(("minimum", "maximum"), field.valid, strict=True)
        extra = {"type": ["number", "null"]}
        if field.special_codes:
            about += f" Special codes: {', '.join(f'{code:g}' for code in field.special_codes)}."
        else:
            extra |= {key: limit for key, limit in limits if isfinite(limit)}  # type: ignore[misc]
    described = f"{field.description}. {about}" if field.description else about
    return {**extra, "description": described, "examples": [field.example]}


def _record(features: Json, history: bool | None) -> Json:
    """`history` is required, absent, or (for None) optional."""
    properties: Json = {"id": {"type": ["string", "null"]}, "features": features}
    if history is not False:
        properties["history"] = {"type": "array", "items": features}
    required = ["features", "history"] if history else ["features"]
    return {"type": "object", "properties": properties, "required": required}


def _schemas(scorer: Scorer) -> Json:
    schema = scorer.schema
    properties = {field.name: _property(field) for field in schema.inputs}
    if schema.needs_history:
        properties[str(schema.time_column)] = {"type": "string", "description": "The period."}
    features = {"$ref": f"#/components/schemas/{scorer.name}_features"}
    return {
        f"{scorer.name}_features": {
            "type": "object",
            "description": "Every field is required. `null` means unknown.",
            "properties": properties,
            "required": list(properties),
        },
        f"{scorer.name}_record": _record(features, schema.needs_history),
    }


def _show_plan(route: Json) -> None:
    """Where a plan goes beside a file, the form has a field for it, with the body's example."""
    if any(parameter["name"] == "plan" for parameter in route["parameters"]):
        content = route["requestBody"]["content"]
        example = {k: v for k, v in content[_JSON]["example"].items() if k != "records"}
        plan = {"type": "object", "description": "The JSON body's keys, but for `records`."}
        form = content[_FORM] = deepcopy(content[_FORM])
        form["schema"]["properties"]["plan"] = plan | {"example": example}


def _lend_example(general: Json, own: Json, name: str) -> None:
    """The route for any model works unedited, on this one."""
    next(p for p in general["parameters"] if p["in"] == "path")["example"] = name
    content, given = general["requestBody"]["content"], own["requestBody"]["content"]
    general["requestBody"]["content"] = given | {
        _JSON: content[_JSON] | {"example": given[_JSON]["example"]}
    }


def describe(app: FastAPI, routes: Sequence[Any], bodies: Mapping[str, Body]) -> None:
    @lru_cache(4)
    def document(champions: tuple[Scorer, ...], locked: bool) -> Json:
        """Anyone may ask for it, so it is built only when the models have changed."""
        spec = get_openapi(
            title=app.title, version=app.version, summary=app.summary, routes=app.routes
        )
        schemas = spec.setdefault("components", {}).setdefault("schemas", {})
        problem = Problem.model_json_schema(ref_template="#/components/schemas/{model}")
        schemas |= problem.pop("$defs") | {"Problem": problem}
        schemas["Record"] = _record({"type": "object", "additionalProperties": True}, None)
        for unused in ("HTTPValidationError", "ValidationError"):
            schemas.pop(unused, None)
        for route in (route for path in spec["paths"].values() for route in path.values()):
            route["responses"].pop("422", None)
            route["responses"] |= RESPONSES
        spec["components"]["securitySchemes"] = {"key": _KEY}
        for served in routes:
            if served.include_in_schema and not (rule := rule_of(served.endpoint)).public:
                needs = f"Scope: {' or '.join(sorted(rule.scopes))}."
                for method in served.methods:
                    route = spec["paths"][served.path_format][method.lower()]
                    route["security"] = [{"key": []}] if locked else [{"key": []}, {}]
                    route["description"] = f"{route.get('description', '')}\n\n{needs}".strip()

        own, spec["tags"], exemplified = {}, [], set()
        for name, scorer in sorted({scorer.name: scorer for scorer in champions}.items()):
            schemas |= _schemas(scorer)
            spec["tags"].append({"name": name, "description": scorer.bundle.card.description})
            for action, body in bodies.items():
                if not (content := body(scorer)):  # the route is not for this kind of model
                    continue
                general = spec["paths"][f"/v1/models/{{name}}/{action}"]["post"]
                route = deepcopy(general)
                route["parameters"] = [p for p in route["parameters"] if p["in"] != "path"]
                route["requestBody"]["content"] |= content
                _show_plan(route)
                if action not in exemplified:
                    exemplified.add(action)
                    _lend_example(general, route, name)
                route |= {"tags": [name], "operationId": f"{action}_{name}"}
                own[f"/v1/models/{name}/{action}"] = {"post": route}
        spec["paths"] = own | spec["paths"]
        return spec

    def with_models(names: Callable[[str], bool]) -> Json:
        services = app.state.services
        champions = tuple(s for s in services.models.champions.values() if names(s.name))
        return document(champions, services.keyring.locked)

    async def as_permitted(request: Request) -> Response:
        """A model's fields are for those who may see its card. Anyone gets the general routes."""
        access: Access = request.scope["access"]
        sees_cards = access.has_any("score", "read")
        spec = await run_in_threadpool(
            with_models, lambda name: sees_cards and access.reaches(name)
        )
        if prefix := root_of(request):
            spec = spec | {"servers": [{"url": prefix}]}
        return JSONResponse(spec, headers={"vary": "Authorization, Cookie"})

    app.openapi = lambda: with_models(lambda _: True)  # type: ignore[method-assign]
    app.router.routes.insert(0, Route("/openapi.json", as_permitted, include_in_schema=False))
