"""Train a model and register it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from solvent.lifecycle.promotion import has_failed, is_first_to_serve, promote
from solvent.registry.cache import RECIPE
from solvent.registry.catalogue import Catalogue
from solvent.registry.runs import Run
from solvent.reports import REPORT
from solvent.reports.validation.page import Report, Section
from solvent.training.assembly import Trained
from solvent.training.candidate import Candidate
from solvent.training.crossfit import Progress, quiet


@dataclass(frozen=True)
class Registered:
    trained: Trained
    version: int
    champion: bool
    report: Report | None = None
    failed: bool = False
    """Its verdict is red, so it is not served."""


def register(
    catalogue: Catalogue,
    trained: Trained,
    progress: Progress = quiet,
    files: Mapping[str, str | bytes] | None = None,
    tags: Mapping[str, str] | None = None,
    children: Sequence[Run] = (),
    sections: Sequence[Section] = (),
) -> Registered:
    """The first version that has not failed becomes the champion. Later ones wait for `promote`.

    The validation report is written here, unless `files` brings a report of its own.
    """
    files, report = dict(files or {}), None
    if REPORT not in files:
        progress("Writing the validation report")
        report = Report(trained, sections)
        files[REPORT] = report.html()
        tags = {"verdict": report.light, **(tags or {})}
    progress("Registering in MLflow")
    dataset = trained.candidate.dataset
    name = dataset.recipe.name
    run = run_of(name, trained.candidate)
    checks = {f"check_{key}": gap for key, gap in asdict(trained.checks).items()}
    run = replace(
        run,
        metrics={**run.metrics, **checks},
        tags={**run.tags, **(tags or {})},
        files={RECIPE: dataset.recipe.to_toml(), **files},
        children=children,
    )
    version = catalogue.registry.register(name, trained.bundle, run)
    if report:
        catalogue.registry.write_file(name, version, REPORT, report.html(version).encode())
    listed = catalogue.listed(name)
    champion = is_first_to_serve(listed, version)
    if champion:
        promote(catalogue, name, version)
    return Registered(trained, version, champion, report, has_failed(listed.versions[version]))


def run_of(name: str, candidate: Candidate) -> Run:
    """A fit's parameters and figures, as MLflow records them."""
    recipe = candidate.dataset.recipe
    sections = recipe.model_dump(exclude={"name", "description", "fields"}, exclude_none=True)
    settings = {member.name: dict(member.settings) for member in candidate.ensemble.members}
    return Run(
        name,
        parameters=_flat(sections | settings | {"data_sha256": candidate.dataset.sha256}),
        metrics=candidate.performance.model_dump() | {"threshold": candidate.threshold},
        tags={"learners": "+".join(recipe.model.learners), "data_sha256": candidate.dataset.sha256},
    )


def _flat(document: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in document.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
