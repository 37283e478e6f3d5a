"""A systemic model's indices, regimes, forecasts and tests, and what-ifs."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from fastapi import APIRouter, Depends
from pydantic import Field, SkipValidation
from starlette.concurrency import run_in_threadpool

from solvent.api import openapi
from solvent.api.access import allow
from solvent.api.dependencies import JsonBody, Served, Service
from solvent.api.documents import Document, ModelVersion
from solvent.errors import NotFoundError, suggestion
from solvent.fields.periods import Frequency
from solvent.fields.schema import fold
from solvent.registry.catalogue import Catalogue
from solvent.scoring.scorer import Scorer
from solvent.stats.lights import Finding
from solvent.systemic import results as stored
from solvent.systemic.forecasts import what_if
from solvent.values import parse

T = TypeVar("T")
router = APIRouter(prefix="/v1/systemic/{name}", tags=["systemic"])
_EXAMPLE = {"economy": "E01", "predictors": {"world_interest_rate": 5, "credit_gap": 10}}


class WhatIfRequest(Document):
    economy: str
    predictors: dict[str, SkipValidation[float | None]] = Field(description="The new values.")


class SystemicResult(Document):
    model: ModelVersion


class Overview(SystemicResult):
    description: str
    simulated: bool
    frequency: Frequency
    horizon: int = Field(description="In periods.")
    economy_groups: dict[str, list[str]]
    notes: list[str]
    findings: list[Finding]


class IndexSeries(stored.Indices, SystemicResult):
    periods: list[str]


class RegimeSeries(stored.Regimes, SystemicResult):
    periods: list[str]


class Episodes(SystemicResult):
    episodes: list[stored.Episode]


class Outlook(SystemicResult):
    horizon: int = Field(description="In periods.")
    caution: str | None = Field(description="Given if the model failed its tests.")
    threshold: float = Field(description="A probability above it is an alarm.")


class Forecasts(Outlook):
    forecasts: list[stored.Forecast]


class Risk(SystemicResult):
    groups: dict[str, stored.RiskIndex]


class Tests(SystemicResult):
    periods: list[str]
    validation: stored.Validation
    backtest: stored.Validation | None


class Impact(SystemicResult):
    effects: list[stored.Effect]
    overlaps: list[stored.Overlap]


class WhatIf(Outlook):
    baseline: stored.Forecast
    what_if: stored.Forecast


class _Loaded(NamedTuple):
    scorer: Scorer
    model: ModelVersion
    results: stored.Results


_RESULTS: WeakKeyDictionary[Scorer, stored.Results] = WeakKeyDictionary()
"""Kept for as long as the service holds their model."""


def _read(catalogue: Catalogue, scorer: Scorer) -> stored.Results:
    name, version = scorer.name, scorer.version
    try:
        return stored.Results.unpack(catalogue.read_file(name, version, stored.FILE))
    except NotFoundError as error:
        raise NotFoundError(f"Version {version} of '{name}' is not a systemic model.") from error


async def _loaded(services: Service, scorer: Served) -> _Loaded:
    if scorer not in _RESULTS:
        _RESULTS[scorer] = await run_in_threadpool(_read, services.models.catalogue, scorer)
    return _Loaded(scorer, ModelVersion(name=scorer.name, version=scorer.version), _RESULTS[scorer])


Systemic = Annotated[_Loaded, Depends(_loaded)]


def _only(wanted: str | None, known: Mapping[str, T]) -> dict[str, T]:
    """What is known of the economy that was asked for, or else of all."""
    found = {name: v for name, v in known.items() if wanted is None or fold(name) == fold(wanted)}
    if wanted is not None and not found:
        hint = suggestion(wanted, known)
        raise NotFoundError(f"The model has no such result for the economy '{wanted}'. {hint}")
    return found


def _forecasts(wanted: str | None, results: stored.Results) -> list[stored.Forecast]:
    return [*_only(wanted, {one.economy: one for one in results.forecasts}).values()]


def _regimes(results: stored.Results) -> stored.Regimes:
    if results.regimes is None:
        raise NotFoundError(f"'{results.name}' has ready-made labels, and so no dated episodes.")
    return results.regimes


def _outlook(systemic: _Loaded) -> Outlook:
    scorer, model, results = systemic
    return Outlook(
        model=model,
        horizon=results.horizon,
        caution=results.caution,
        threshold=scorer.bundle.threshold,
    )


def _route(name: str, summary: str) -> dict[str, Any]:
    return {"summary": summary, "operation_id": f"get_systemic_{name}"}


@router.get("", **_route("overview", "Describe a systemic model"))
@allow("read")
async def overview(systemic: Systemic) -> Overview:
    _, model, results = systemic
    return Overview(
        model=model,
        findings=results.findings,
        **results.model_dump(include={*Overview.model_fields}),
    )


@router.get("/indices", **_route("indices", "Each economy's PD index or rate"))
@allow("read")
async def indices(systemic: Systemic, economy: str | None = None) -> IndexSeries:
    _, model, results = systemic
    if (found := results.indices) is None:
        raise NotFoundError(f"'{results.name}' was not dated from an index, and so has none.")
    values = _only(economy, found.values)
    return IndexSeries(model=model, periods=results.periods, rate=found.rate, values=values)


@router.get("/regimes", **_route("regimes", "Past probabilities of distress"))
@allow("read")
async def regimes(systemic: Systemic, economy: str | None = None) -> RegimeSeries:
    _, model, results = systemic
    found = _regimes(results)
    chosen = _only(economy, found.probabilities)
    shown = dict(found) | {"probabilities": chosen}
    return RegimeSeries(model=model, periods=results.periods, **shown)


@router.get("/episodes", **_route("episodes", "Dated episodes of distress"))
@allow("read")
async def episodes(systemic: Systemic, economy: str | None = None) -> Episodes:
    _, model, results = systemic
    chosen = _only(economy, _regimes(results).probabilities)
    return Episodes(model=model, episodes=[e for e in results.episodes if e.economy in chosen])


@router.get("/forecasts", **_route("forecasts", "Probabilities of distress ahead"))
@allow("read")
async def forecasts(systemic: Systemic, economy: str | None = None) -> Forecasts:
    return Forecasts(**dict(_outlook(systemic)), forecasts=_forecasts(economy, systemic.results))


@router.get("/risk", **_route("risk", "The risk index over time, by predictor group"))
@allow("read")
async def risk(systemic: Systemic) -> Risk:
    _, model, results = systemic
    return Risk(model=model, groups=results.risk)


@router.get("/backtest", **_route("backtest", "The h-block validation and the back-test"))
@allow("read")
async def backtest(systemic: Systemic) -> Tests:
    _, model, found = systemic
    return Tests(
        model=model, periods=found.periods, validation=found.validation, backtest=found.backtest
    )


@router.get("/impact", **_route("impact", "How outcomes differ during distress"))
@allow("read")
async def impact(systemic: Systemic) -> Impact:
    _, model, results = systemic
    return Impact(model=model, effects=results.impact, overlaps=results.overlaps)


@router.post(
    "/what-if",
    summary="An economy's forecast with other values of its predictors",
    operation_id="systemic_what_if",
    openapi_extra=openapi.operation(
        content={
            "application/json": {"schema": WhatIfRequest.model_json_schema(), "example": _EXAMPLE}
        },
    ),
)
@allow("read")
async def changed(systemic: Systemic, body: JsonBody) -> WhatIf:
    scorer, _, results = systemic
    asked = parse(WhatIfRequest, body)
    (before,) = _forecasts(asked.economy, results)
    after = await run_in_threadpool(what_if, scorer, before, results.derived, asked.predictors)
    return WhatIf(**dict(_outlook(systemic)), baseline=before, what_if=after)
