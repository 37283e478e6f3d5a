"""Runs, versions and aliases in MLflow."""

import re
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts, list_artifacts
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from solvent import outputs
from solvent.errors import NotFoundError, UnavailableError
from solvent.registry.cache import Cache
from solvent.registry.listing import CHAMPION, Listed, Listing, Version, uid_of
from solvent.registry.runs import Run
from solvent.registry.upgrade import keep_up_with_mlflow
from solvent.scoring.bundle import Bundle
from solvent.settings import Settings

EXPERIMENT, BEFORE_A_MOVE = "solvent", "solvent, before move "
_OURS = "tags.data_sha256 LIKE '%' AND tags.learners LIKE '%'"
"""Every version that Solvent has ever registered has both tags."""
_CREATED, _RUN = "first_created", "first_run_id"


@contextmanager
def translated() -> Iterator[None]:
    """MLflow's messages, and so their tracebacks, quote its address with the password in it."""
    try:
        yield
    except (MlflowException, OSError, SQLAlchemyError, sqlite3.Error) as error:
        cause = re.sub(r"://\S*@", "://", str(error).partition("\n")[0])
        raise UnavailableError(f"MLflow failed: {cause[:300]}") from None


def pages(search: Callable[..., Any], condition: str) -> Iterator[Any]:
    """In an order that no edit changes. By default, one moves a version to the first page."""
    ordered = partial(search, condition, 1000, order_by=["name", "version_number"])
    page = ordered()
    yield from page
    while page.token:
        page = ordered(page_token=page.token)
        yield from page


def origin_of(version: Any) -> dict[str, str]:
    """When and by which run a version was first made, as the tags that a restored one carries."""
    own = {_CREATED: str(version.creation_timestamp), _RUN: version.run_id or "none"}
    return {tag: version.tags.get(tag, value) for tag, value in own.items()}


def _uid(version: Any) -> str:
    origin = origin_of(version)
    run = None if origin[_RUN] == "none" else origin[_RUN]
    return uid_of(version.name, version.version, origin[_CREATED], run)


def path_in_run(uri: str, run_id: str | None) -> str:
    """Of a version's files among its run's; empty if they lie elsewhere."""
    return uri.partition(f"/{run_id}/artifacts/")[2]


def if_there(get: Callable[..., Any], *key: str) -> Any:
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
        with translated():
            if settings.mlflow_tracking_uri is None:
                keep_up_with_mlflow(settings)
            self.mlflow = MlflowClient(self._uri, settings.registry_uri)

    def log(self, run: Run, parent: str | None = None) -> str:
        """Record a run and its children, and return its id."""
        tags = {**run.tags, **({"mlflow.parentRunId": parent} if parent else {})}
        now = int(time.time() * 1000)
        with translated(), TemporaryDirectory() as folder:
            run_id: str = self.mlflow.create_run(self.experiment(), now, tags, run.name).info.run_id
            self.mlflow.log_batch(
                run_id,
                metrics=[Metric(key, value, now, 0) for key, value in run.metrics.items()],
                params=[Param(key, str(value)[:6000]) for key, value in run.parameters.items()],
            )
            for name, content in run.files.items():
                Path(folder, name).write_bytes(
                    content.encode() if isinstance(content, str) else content
                )
            self.mlflow.log_artifacts(run_id, folder)
            for child in run.children:
                self.log(child, run_id)
            self.mlflow.set_terminated(run_id)
        return run_id

    def register(self, name: str, bundle: Bundle, run: Run) -> int:
        """Add a version. It is made last, so a failure on the way registers nothing."""
        from solvent.registry.pyfunc import save_model  # `mlflow.pyfunc` is slow to import

        with translated(), TemporaryDirectory() as folder:
            save_model(bundle, Path(folder))
            run_id = self.log(run)
            self.mlflow.log_artifacts(run_id, str(Path(folder, "model")), "model")
            if if_there(self.mlflow.get_registered_model, name) is None:
                self.mlflow.create_registered_model(name, description=bundle.card.description)
            source = f"{self.mlflow.get_run(run_id).info.artifact_uri}/model"
            tags = {**run.tags, "auc": f"{bundle.card.performance.auc:.4f}"}
            return int(self.mlflow.create_model_version(name, source, run_id, tags).version)

    def listing(self, known: Iterable[str] = ()) -> Listing:
        """Solvent's own models. A search can miss one, so the `known` are asked for by name."""
        with translated():
            found = {v.name for v in pages(self.mlflow.search_model_versions, _OURS)}
            listed = {name: self._listed(name) for name in sorted({*found, *known})}
        return {name: model for name, model in listed.items() if model is not None}

    def set_alias(
        self, name: str, version: int | None, alias: str = CHAMPION, actor: str | None = None
    ) -> None:
        """With no version, the alias is taken away."""
        with translated():
            if version is None:
                self.mlflow.delete_registered_model_alias(name, alias)
                return
            if actor:
                self.mlflow.set_model_version_tag(name, str(version), f"made_{alias}_by", actor)
            self.mlflow.set_registered_model_alias(name, alias, str(version))

    def download(self, name: str, version: int, expected: str, into: Path) -> None:
        """Fill a folder of the cache. Loading through MLflow would run what the model names."""
        found = self._find(name, version)
        if _uid(found) != expected:
            raise NotFoundError(
                f"Version {version} of '{name}' is now another model: the registry has been "
                "wiped or swapped."
            )
        with translated():
            root = self.mlflow.get_model_version_download_uri(name, str(version))
            if path := path_in_run(root, found.run_id):
                root = f"{self.files_of(found.run_id)}/{path}"
            if not list_artifacts(root, tracking_uri=self._uri):
                raise UnavailableError(f"MLflow has no files for version {version} of '{name}'.")
            data = list_artifacts(f"{root}/data", tracking_uri=self._uri)
            if "bundle" not in [Path(file.path).name for file in data]:
                (into / "foreign").touch()
                return
            self.fetch(f"{root}/data/bundle", into / "download").rename(into / "bundle")
            (into / "files").mkdir()
            if found.run_id:
                run = self.files_of(found.run_id)
                for file in list_artifacts(run, tracking_uri=self._uri):
                    if not file.is_dir:
                        self.fetch(f"{run}/{Path(file.path).name}", into / "files")

    def files_of(self, run_id: str) -> str:
        """Where a run's files are. MLflow holds a full path, which is wrong once a home moves."""
        if (folder := self._folder_of(run_id)).is_dir():
            return folder.as_uri()
        return str(self.mlflow.get_run(run_id).info.artifact_uri)

    def fetch(self, uri: str, into: Path) -> Path:
        return Path(download_artifacts(uri, dst_path=str(into), tracking_uri=self._uri))

    def write_file(self, name: str, version: int, file: str, content: bytes) -> None:
        """Add a file to the run that made a version, or replace one."""
        found = self._find(name, version)
        with translated(), TemporaryDirectory() as folder:
            if (own := self._folder_of(found.run_id)).is_dir():
                outputs.write_file(own / file, content)
            else:
                Path(folder, file).write_bytes(content)
                self.mlflow.log_artifact(found.run_id, str(Path(folder, file)))
        Cache(self._settings).discard(_uid(found))

    def _listed(self, name: str) -> Listed | None:
        if (model := if_there(self.mlflow.get_registered_model, name)) is None:
            return None
        search = pages(self.mlflow.search_model_versions, f"name = {name!r}")
        found = {int(version.version): version for version in search}
        aliases = {alias: int(number) for alias, number in model.aliases.items()}
        for number in {*aliases.values()} - found.keys():
            found[number] = self.mlflow.get_model_version(name, str(number))
        versions = {
            number: Version(uid=_uid(v), created=int(origin_of(v)[_CREATED]) / 1000, tags=v.tags)
            for number, v in sorted(found.items())
        }
        return Listed(aliases=aliases, versions=versions) if versions else None

    def _find(self, name: str, version: int) -> Any:
        with translated():
            found = if_there(self.mlflow.get_model_version, name, str(version))
        if found is None:
            raise NotFoundError(f"'{name}' has no version {version}.")
        return found

    def _folder_of(self, run_id: str) -> Path:
        return self._settings.home / "artifacts" / run_id / "artifacts"

    def experiment(self) -> str:
        """The id of the one that new runs go to."""
        # A server chooses where artifacts go. Without one they would land in ./mlruns.
        served = self._uri.startswith(("http", "databricks"))
        location = None if served else self._settings.folder("artifacts").as_uri()
        if experiment := self.mlflow.get_experiment_by_name(EXPERIMENT):
            number = str(experiment.experiment_id)
            if experiment.lifecycle_stage == "deleted":  # its name cannot be used for another
                self.mlflow.restore_experiment(number)
            if self._settings.mlflow_tracking_uri or experiment.artifact_location == location:
                return number
            # The home has moved, and an experiment's folder cannot be changed.
            self.mlflow.rename_experiment(number, f"{BEFORE_A_MOVE}{number}")
        # Untagged, MLflow's pages take it for an experiment with language models.
        kind = {"mlflow.experimentKind": "custom_model_development"}
        return self.mlflow.create_experiment(EXPERIMENT, location, kind)
