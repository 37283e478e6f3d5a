"""Solvent's runs, models and aliases: out of one MLflow and into another, through its client.

MLflow gives a copied version a new time and run, so it carries its first ones as tags. Its `uid`,
by which decisions name it, is made from those.
"""

from pathlib import Path
from typing import Any

from mlflow.artifacts import list_artifacts
from mlflow.entities import Metric, Param

from solvent.errors import ConflictError
from solvent.registry.client import (
    BEFORE_A_MOVE,
    EXPERIMENT,
    Registry,
    if_there,
    origin_of,
    path_in_run,
    translated,
)
from solvent.registry.listing import Listed, Listing
from solvent.values import Frozen

_PARENT, _FIRST_ID, _COPIED = "mlflow.parentRunId", "first_run_id", "restored"


class SavedRun(Frozen):
    id: str
    """Also the name of the folder that holds its files."""
    name: str
    status: str
    start: int
    end: int | None
    parameters: dict[str, str]
    metrics: dict[str, float]
    tags: dict[str, str]


class SavedVersion(Frozen):
    uid: str
    run: str | None
    path: str
    """Among its run's files. Where that is empty, somebody else keeps them, at `source`."""
    source: str
    description: str | None
    tags: dict[str, str]


class SavedModel(Frozen):
    description: str | None
    tags: dict[str, str]
    aliases: dict[str, int]
    versions: dict[int, SavedVersion]


class SavedRegistry(Frozen):
    runs: tuple[SavedRun, ...] = ()
    models: dict[str, SavedModel] = {}  # noqa: RUF012


def save(registry: Registry, listing: Listing, folder: Path) -> SavedRegistry:
    """Runs' files go to `folder`. Runs of comparisons, which made no version, are saved too."""
    with translated():
        models = {name: _saved_model(registry, name, listed) for name, listed in listing.items()}
        runs = {run.info.run_id: run for run in _runs(registry)}
        for model in models.values():
            for run_id in {v.run for v in model.versions.values() if v.run} - runs.keys():
                if run := if_there(registry.mlflow.get_run, run_id):
                    runs[run_id] = run
        for run_id in runs:
            files = registry.files_of(run_id)
            for file in list_artifacts(files, tracking_uri=registry.mlflow.tracking_uri):
                registry.fetch(f"{files}/{Path(file.path).name}", folder / run_id)
    return SavedRegistry(runs=tuple(map(_saved_run, runs.values())), models=models)


def require_room(saved: SavedRegistry, listing: Listing) -> None:
    """The registry may hold these very versions: it outlived the database, or a restore died."""
    for name in saved.models.keys() & listing.keys():
        ours, theirs = saved.models[name].versions, listing[name].versions
        shared = ours.keys() & theirs.keys()
        if not shared or any(ours[number].uid != theirs[number].uid for number in shared):
            raise ConflictError(
                f"The registry has another model named '{name}'. Rename that one in MLflow, "
                "or restore into another registry. Nothing was changed."
            )


def restore(registry: Registry, saved: SavedRegistry, listing: Listing, folder: Path) -> None:
    """Add what `listing` lacks. Aliases that are there already stay where they are."""
    with translated():
        ids = _restore_runs(registry, saved.runs, folder)
        for name, model in saved.models.items():
            if if_there(registry.mlflow.get_registered_model, name) is None:
                registry.mlflow.create_registered_model(name, model.tags, model.description)
            there = listing.get(name, Listed(aliases={}, versions={}))
            held = {*there.versions}
            for number, version in sorted(model.versions.items()):
                if number > max(held, default=0):
                    _restore_version(registry, name, number, version, ids.get(version.run or ""))
                    held.add(number)
            for alias, number in model.aliases.items():
                if alias not in there.aliases and number in held:
                    registry.mlflow.set_registered_model_alias(name, alias, str(number))


def _runs(registry: Registry) -> list[Any]:
    client = registry.mlflow
    found: list[Any] = []
    experiments = [
        experiment.experiment_id
        for experiment in client.search_experiments(filter_string=f"name LIKE '{EXPERIMENT}%'")
        if experiment.name == EXPERIMENT or experiment.name.startswith(BEFORE_A_MOVE)
    ]
    token = None
    while experiments:
        page = client.search_runs(experiments, order_by=["start_time"], page_token=token)
        found += page
        if not (token := page.token):
            break
    return found


def _saved_run(run: Any) -> SavedRun:
    return SavedRun(
        id=run.info.run_id,
        name=run.info.run_name or "",
        status=run.info.status,
        start=run.info.start_time,
        end=run.info.end_time,
        parameters=run.data.params,
        metrics=run.data.metrics,
        tags={_FIRST_ID: run.info.run_id} | run.data.tags,
    )


def _saved_model(registry: Registry, name: str, listed: Listed) -> SavedModel:
    client, versions = registry.mlflow, {}
    for number, known in listed.versions.items():
        version = client.get_model_version(name, str(number))
        source = client.get_model_version_download_uri(name, str(number))
        versions[number] = SavedVersion(
            uid=known.uid,
            run=version.run_id or None,
            path=path_in_run(source, version.run_id),
            source=source,
            description=version.description,
            tags=version.tags | origin_of(version),
        )
    model = client.get_registered_model(name)
    return SavedModel(
        description=model.description, tags=model.tags, aliases=listed.aliases, versions=versions
    )


def _restore_runs(registry: Registry, runs: tuple[SavedRun, ...], folder: Path) -> dict[str, str]:
    """Each saved run's id in this registry."""
    client, experiment = registry.mlflow, registry.experiment()
    there = {}
    for run in _runs(registry):
        if run.data.tags.get(_COPIED) == "partly":
            client.delete_run(run.info.run_id)
        else:
            there[run.data.tags.get(_FIRST_ID, run.info.run_id)] = run.info.run_id
    ids: dict[str, str] = {}
    for run in sorted(runs, key=lambda run: (_PARENT in run.tags, run.start)):
        if known := there.get(run.tags[_FIRST_ID]):
            ids[run.id] = known
            continue
        tags = run.tags | {_COPIED: "partly"}
        if parent := tags.get(_PARENT):
            tags[_PARENT] = ids.get(parent, parent)
        ids[run.id] = new = client.create_run(experiment, run.start, tags, run.name).info.run_id
        client.log_batch(
            new,
            metrics=[Metric(key, value, run.start, 0) for key, value in run.metrics.items()],
            params=[Param(key, value) for key, value in run.parameters.items()],
        )
        if (folder / run.id).is_dir():
            client.log_artifacts(new, str(folder / run.id))
        client.set_terminated(new, run.status, run.end)
        client.set_tag(new, _COPIED, "whole")
    return ids


def _restore_version(
    registry: Registry, name: str, number: int, saved: SavedVersion, run: str | None
) -> None:
    """MLflow counts versions itself, so a number that was deleted is taken and deleted again."""
    client = registry.mlflow
    source = f"{registry.files_of(run)}/{saved.path}" if run and saved.path else saved.source
    while True:
        made = client.create_model_version(
            name, source, run, saved.tags, description=saved.description
        )
        if int(made.version) == number:
            return
        client.delete_model_version(name, made.version)
        if int(made.version) > number:
            raise ConflictError(
                f"The registry has used up the number {number} of '{name}'. Delete that model "
                "in MLflow, and restore again."
            )
