"""Runs, versions and aliases in MLflow."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts, list_artifacts
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException

from solvent.errors import NotFoundError, UnavailableError, suggestion
from solvent.registry.cache import Cache
from solvent.registry.listing import CHAMPION as CHAMPION
from solvent.registry.listing import Listing, listing_of, uid
from solvent.scoring.bundle import Bundle
from solvent.settings import Settings

_EXPERIMENT = "solvent"


@dataclass(frozen=True)
class Run:
    """What is recorded about one fit."""

    name: str
    parameters: Mapping[str, Any]
    metrics: Mapping[str, float]
    tags: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str | bytes] = field(default_factory=dict)
    children: Sequence["Run"] = ()


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    aliases: tuple[str, ...]
    created: float
    tags: Mapping[str, str]


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (MlflowException, OSError) as error:
        raise UnavailableError(f"MLflow failed: {str(error).splitlines()[0][:300]}") from error


def _pages(search: Callable[..., Any]) -> Iterator[Any]:
    page = search()
    yield from page
    while page.token:
        page = search(page_token=page.token)
        yield from page


def _identity(version: Any) -> tuple[str, int, int, str | None]:
    return version.name, int(version.version), version.creation_timestamp, version.run_id


class Registry:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._uri = settings, settings.tracking_uri
        if settings.mlflow_tracking_uri is None:
            settings.folder()
        with _translated():
            self._client = MlflowClient(self._uri, self._uri)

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
            if name not in self.aliases():
                self._client.create_registered_model(name, description=bundle.card.description)
            source = f"{self._client.get_run(run_id).info.artifact_uri}/model"
            tags = {**run.tags, "auc": f"{bundle.card.performance.auc:.4f}"}
            return int(self._client.create_model_version(name, source, run_id, tags).version)

    def aliases(self) -> dict[str, dict[str, int]]:
        """Every registered name, with the version that each of its aliases points at."""
        with _translated():
            return {
                model.name: {alias: int(version) for alias, version in model.aliases.items()}
                for model in _pages(self._client.search_registered_models)
            }

    def versions(self, name: str) -> list[Version]:
        if (aliases := (models := self.aliases()).get(name)) is None:
            raise NotFoundError(f"There is no model '{name}'. {suggestion(name, models)}")
        with _translated():
            found = self._client.search_model_versions(f"name = {name!r}")
        versions = [
            Version(
                name=name,
                number=int(v.version),
                aliases=tuple(alias for alias, at in aliases.items() if at == int(v.version)),
                created=v.creation_timestamp / 1000,
                tags=v.tags,
            )
            for v in found
        ]
        return sorted(versions, key=lambda version: version.number)

    def listing(self) -> Listing:
        aliases = [(n, a, v) for n, found in self.aliases().items() for a, v in found.items()]
        with _translated():
            versions = _pages(self._client.search_model_versions)
            return listing_of(aliases, [_identity(version) for version in versions])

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
        if uid(*_identity(found)) != expected:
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
        Cache(self._settings).discard(uid(*_identity(found)))

    def _find(self, name: str, version: int) -> Any:
        if version not in [known.number for known in self.versions(name)]:
            raise NotFoundError(f"'{name}' has no version {version}.")
        with _translated():
            return self._client.get_model_version(name, str(version))

    def _experiment(self) -> str:
        if experiment := self._client.get_experiment_by_name(_EXPERIMENT):
            return str(experiment.experiment_id)
        # A server chooses where artifacts go. Without one they would land in ./mlruns.
        served = self._uri.startswith(("http", "databricks"))
        location = None if served else self._settings.folder("artifacts").as_uri()
        # Untagged, MLflow's pages take it for an experiment with language models.
        kind = {"mlflow.experimentKind": "custom_model_development"}
        return self._client.create_experiment(_EXPERIMENT, location, kind)
