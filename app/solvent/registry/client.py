"""Runs, versions and aliases in MLflow."""

import re
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts, list_artifacts
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from solvent.errors import NotFoundError, UnavailableError
from solvent.registry.cache import Cache
from solvent.registry.listing import CHAMPION, Listed, Listing, Version, uid_of
from solvent.registry.upgrade import keep_up_with_mlflow
from solvent.scoring.bundle import Bundle
from solvent.settings import Settings

_EXPERIMENT = "solvent"
_OURS = "tags.data_sha256 LIKE '%' AND tags.learners LIKE '%'"
"""Every version that Solvent has ever registered has both tags."""


@dataclass(frozen=True)
class Run:
    """What is recorded about one fit."""

    name: str
    parameters: Mapping[str, Any]
    metrics: Mapping[str, float]
    tags: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str | bytes] = field(default_factory=dict)
    children: Sequence["Run"] = ()


@contextmanager
def _translated() -> Iterator[None]:
    """MLflow's messages, and so their tracebacks, quote its address with the password in it."""
    try:
        yield
    except (MlflowException, OSError, SQLAlchemyError, sqlite3.Error) as error:
        cause = re.sub(r"://\S*@", "://", str(error).partition("\n")[0])
        raise UnavailableError(f"MLflow failed: {cause[:300]}") from None


def _pages(search: Callable[..., Any], condition: str) -> Iterator[Any]:
    """In an order that no edit changes. By default, one moves a version to the first page."""
    ordered = partial(search, condition, 1000, order_by=["name", "version_number"])
    page = ordered()
    yield from page
    while page.token:
        page = ordered(page_token=page.token)
        yield from page


def _uid(version: Any) -> str:
    return uid_of(version.name, version.version, version.creation_timestamp, version.run_id)


def _if_there(get: Callable[..., Any], *key: str) -> Any:
    """None only on MLflow's own word that there is no such thing."""
    try:
        return get(*key)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
    return None


class Registry:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._uri = settings, settings.tracking_uri
        with _translated():
            if settings.mlflow_tracking_uri is None:
                keep_up_with_mlflow(settings)
            self._client = MlflowClient(self._uri, settings.registry_uri)

    def log(self, run: Run, parent: str | None = None) -> str:
        """Record a run and its children, and return its id."""
        tags = {**run.tags, **({"mlflow.parentRunId": parent} if parent else {})}
        now = int(time.time() * 1000)
        with _translated(), TemporaryDirectory() as folder:
            run_id: str = self._client.create_run(
                self._experiment(), now, tags, run.name
            ).info.run_id
            self._client.log_batch(
                run_id,
                metrics=[Metric(key, value, now, 0) for key, value in run.metrics.items()],
                params=[Param(key, str(value)[:6000]) for key, value in run.parameters.items()],
            )
            for name, content in run.files.items():
                Path(folder, name).write_bytes(
                    content.encode() if isinstance(content, str) else content
                )
            self._client.log_artifacts(run_id, folder)
            for child in run.children:
                self.log(child, run_id)
            self._client.set_terminated(run_id)
        return run_id

    def register(self, name: str, bundle: Bundle, run: Run) -> int:
        """Add a version. It is made last, so a failure on the way registers nothing."""
        from solvent.registry.pyfunc import save_model  # `mlflow.pyfunc` is slow to import

        with _translated(), TemporaryDirectory() as folder:
            save_model(bundle, Path(folder))
            run_id = self.log(run)
            self._client.log_artifacts(run_id, str(Path(folder, "model")), "model")
            if _if_there(self._client.get_registered_model, name) is None:
                self._client.create_registered_model(name, description=bundle.card.description)
            source = f"{self._client.get_run(run_id).info.artifact_uri}/model"
            tags = {**run.tags, "auc": f"{bundle.card.performance.auc:.4f}"}
            return int(self._client.create_model_version(name, source, run_id, tags).version)

    def listing(self, known: Iterable[str] = ()) -> Listing:
        """Solvent's own models. A search can miss one, so the `known` are asked for by name."""
        with _translated():
            found = {v.name for v in _pages(self._client.search_model_versions, _OURS)}
            listed = {name: self._listed(name) for name in sorted({*found, *known})}
        return {name: model for name, model in listed.items() if model is not None}

    def set_alias(
        self, name: str, version: int | None, alias: str = CHAMPION, actor: str | None = None
    ) -> None:
        """With no version, the alias is taken away."""
        with _translated():
            if version is None:
                self._client.delete_registered_model_alias(name, alias)
                return
            if actor:
                self._client.set_model_version_tag(name, str(version), f"made_{alias}_by", actor)
            self._client.set_registered_model_alias(name, alias, str(version))

    def download(self, name: str, version: int, expected: str, into: Path) -> None:
        """Fill a folder of the cache. Loading through MLflow would run what the model names."""
        found = self._find(name, version)
        if _uid(found) != expected:
            raise NotFoundError(
                f"Version {version} of '{name}' is now another model: the registry has been "
                "wiped or swapped."
            )
        with _translated():
            root = self._client.get_model_version_download_uri(name, str(version))
            if not list_artifacts(root, tracking_uri=self._uri):
                raise UnavailableError(f"MLflow has no files for version {version} of '{name}'.")
            data = list_artifacts(f"{root}/data", tracking_uri=self._uri)
            if "bundle" not in [Path(file.path).name for file in data]:
                (into / "foreign").touch()
                return
            bundle = download_artifacts(
                f"{root}/data/bundle", dst_path=str(into / "download"), tracking_uri=self._uri
            )
            Path(bundle).rename(into / "bundle")
            (into / "files").mkdir()
            for file in self._client.list_artifacts(found.run_id) if found.run_id else ():
                if not file.is_dir:
                    self._client.download_artifacts(found.run_id, file.path, str(into / "files"))

    def write_file(self, name: str, version: int, file: str, content: bytes) -> None:
        """Add a file to the run that made a version, or replace one."""
        found = self._find(name, version)
        with _translated(), TemporaryDirectory() as folder:
            Path(folder, file).write_bytes(content)
            self._client.log_artifact(found.run_id, str(Path(folder, file)))
        Cache(self._settings).discard(_uid(found))

    def _listed(self, name: str) -> Listed | None:
        if (model := _if_there(self._client.get_registered_model, name)) is None:
            return None
        search = _pages(self._client.search_model_versions, f"name = {name!r}")
        found = {int(version.version): version for version in search}
        aliases = {alias: int(number) for alias, number in model.aliases.items()}
        for number in {*aliases.values()} - found.keys():
            found[number] = self._client.get_model_version(name, str(number))
        versions = {
            number: Version(uid=_uid(v), created=v.creation_timestamp / 1000, tags=v.tags)
            for number, v in sorted(found.items())
        }
        return Listed(aliases=aliases, versions=versions) if versions else None

    def _find(self, name: str, version: int) -> Any:
        with _translated():
            found = _if_there(self._client.get_model_version, name, str(version))
        if found is None:
            raise NotFoundError(f"'{name}' has no version {version}.")
        return found

    def _experiment(self) -> str:
        if experiment := self._client.get_experiment_by_name(_EXPERIMENT):
            if experiment.lifecycle_stage == "deleted":  # its name cannot be used for another
                self._client.restore_experiment(experiment.experiment_id)
            return str(experiment.experiment_id)
        # A server chooses where artifacts go. Without one they would land in ./mlruns.
        served = self._uri.startswith(("http", "databricks"))
        location = None if served else self._settings.folder("artifacts").as_uri()
        # Untagged, MLflow's pages take it for an experiment with language models.
        kind = {"mlflow.experimentKind": "custom_model_development"}
        return self._client.create_experiment(_EXPERIMENT, location, kind)
