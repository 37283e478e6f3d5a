"""What routes take, as FastAPI dependencies. Each is async: a plain one would take a thread."""

import inspect
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Query, Request
from starlette.concurrency import run_in_threadpool

from solvent.api.access import Access, ForbiddenError
from solvent.api.browser import root_of
from solvent.api.files import charset_of, file_of
from solvent.api.services import Services
from solvent.api.unpacking import unpacked_size
from solvent.audit.decisions import Origin
from solvent.batch.parts import ScoreOptions
from solvent.fields.bodies import parse_json
from solvent.scoring.scorer import Scorer
from solvent.tables.flags import FLAGS
from solvent.tables.options import ReadOptions

Version = Annotated[int | None, Query(ge=1, lt=10**9, description="By default, the champion.")]


def origin_of(request: Request) -> Origin:
    """The gate has put it there."""
    return Origin(request.scope["caller"], request.scope["request_id"])


async def _services(request: Request) -> Services:
    services: Services = request.scope["services"]
    return services


Service = Annotated[Services, Depends(_services)]


async def _access(request: Request) -> Access:
    access: Access = request.scope["access"]
    return access


Permitted = Annotated[Access, Depends(_access)]


def link(request: Request, path: str) -> str:
    """A path of this service as its callers reach it, which may be under a proxy's prefix."""
    return root_of(request) + path


def champions_for(services: Services, access: Access) -> list[Scorer]:
    """Those that a caller may know of, by name."""
    champions = services.models.champions
    return [champions[name] for name in sorted(champions) if access.reaches(name)]


async def model_named(services: Services, name: str, version: int | None, access: Access) -> Scorer:
    """To decide with. A version that was never promoted is for admins only."""
    return await _version(services, name, version, any_version=access.has("admin"))


async def _version(
    services: Services, name: str, version: int | None, any_version: bool, reviews: bool = False
) -> Scorer:
    models = services.models
    if version is None:
        return models.champion(name)
    if (champion := models.champions.get(name)) and champion.version == version:
        return champion
    if not any_version and not await run_in_threadpool(models.was_champion, name, version):
        raise ForbiddenError(
            f"Version {version} of '{name}' has never been the champion, "
            "so it takes the scope admin."
        )
    return await run_in_threadpool(models.for_review if reviews else models.version, name, version)


@dataclass(frozen=True)
class RequestedModel:
    """The model that a request names. A retry is answered without loading it."""

    services: Services
    name: str
    version: int | None
    any_version: bool
    reviews: bool
    """It is only read about, so it need not have been approved."""

    async def scorer(self) -> Scorer:
        return await _version(
            self.services, self.name, self.version, self.any_version, self.reviews
        )


async def _requested(
    request: Request, services: Service, access: Permitted, name: str, version: Version = None
) -> RequestedModel:
    """Those who review a version must be able to read about it before it is promoted."""
    reviews = request.method in ("GET", "HEAD") and (access.has("read") or access.has("approve"))
    return RequestedModel(services, name, version, reviews or access.has("admin"), reviews)


Requested = Annotated[RequestedModel, Depends(_requested)]


async def _served(model: Requested) -> Scorer:
    return await model.scorer()


async def _caller(request: Request) -> Origin:
    return origin_of(request)


async def _json_body(request: Request) -> Any:
    """Whatever type it is sent as. A record's fields are checked against its model's schema."""
    return parse_json(await request.body())


async def _upload(request: Request, services: Service) -> AsyncIterator[bytes]:
    body = await file_of(request)
    size = await run_in_threadpool(unpacked_size, body, services.memory.size)
    with services.memory.holding(size):
        yield body


async def _reading(request: Request, **given: str | None) -> ReadOptions:
    given["encoding"] = given["encoding"] or await charset_of(request)
    return ReadOptions.of({name: value for name, value in given.items() if value is not None})


_reading.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [inspect.Parameter("request", inspect.Parameter.KEYWORD_ONLY, annotation=Request)]
    + [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[str | None, Query(description=text)],
        )
        for name, text in FLAGS.items()
    ]
)
Reading = Annotated[ReadOptions, Depends(_reading)]


async def _scoring(
    read: Reading,
    explain: bool = True,
    carry: Annotated[
        list[str] | None, Query(description="A column of the file to copy to a table of results.")
    ] = None,
) -> ScoreOptions:
    return ScoreOptions(explain=explain, carry=carry or (), read=read)


Served = Annotated[Scorer, Depends(_served)]
Caller = Annotated[Origin, Depends(_caller)]
JsonBody = Annotated[Any, Depends(_json_body)]
Upload = Annotated[bytes, Depends(_upload)]
Scoring = Annotated[ScoreOptions, Depends(_scoring)]
