"""Revise a version, and preview one: what the commands and `Model` both do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import tomli_w

from solvent.errors import InputError
from solvent.lifecycle.promotion import has_failed
from solvent.monitoring.applicants import Applicants
from solvent.monitoring.preview import Preview, preview
from solvent.notes import Note
from solvent.registry.cache import RECIPE
from solvent.registry.catalogue import Catalogue
from solvent.registry.runs import Run
from solvent.reports import REPORT
from solvent.reports.policy import revision_report
from solvent.scoring.bundle import Bundle, Revision
from solvent.scoring.scorer import Scorer
from solvent.stats.strategy import Strategy
from solvent.store.times import moment
from solvent.tables.options import ReadOptions
from solvent.training.changes import Changes, Document
from solvent.training.recalibration import FEWEST, Recalibration, require_recalibrable
from solvent.training.recipe import is_systemic
from solvent.training.revising import differences, revised

_INHERITED = ("verdict", "learners", "data_sha256", "imported_sha256")
_RECALIBRATED = "# This version was recalibrated, which training from its recipe does not repeat.\n"


@dataclass(frozen=True)
class ApplicantSource:
    """Where applicants come from: a table, or else the audit trail."""

    data: Path | pl.DataFrame | None = None
    read: ReadOptions = ReadOptions()  # noqa: RUF009 (it is frozen)
    since: str | None = None

    def applicants(self, catalogue: Catalogue, scorer: Scorer, recipe: Document) -> Applicants:
        if self.data is None:
            since = moment(self.since, "--since")
            return Applicants.of_trail(catalogue.database, scorer.name, since)
        if self.since:
            raise InputError(
                "--since chooses among stored decisions, so it does not go with a file."
            )
        data = recipe.get("data", {})
        weights = [data[key] for key in ("weight", "count") if key in data]
        return Applicants.of_table(self.data, self.read, scorer, weights)


@dataclass(frozen=True)
class Revised:
    version: int
    changes: tuple[str, ...]
    notes: tuple[Note, ...]
    failed: bool
    """It keeps its parent's verdict."""


def revise(
    catalogue: Catalogue,
    parent: Scorer,
    given: Mapping[str, Any],
    source: ApplicantSource,
    recalibrate: bool = False,
) -> Revised:
    """Register a version with the parent's fitted model. It waits for `promote`."""
    name, old, recipe = parent.name, parent.bundle, catalogue.recipe(parent.name, parent.version)
    if is_systemic(recipe):
        raise InputError(f"'{name}' is a systemic model: change its recipe, and run that again.")
    if source.since and not recalibrate:
        raise InputError("--since chooses the decisions for --recalibrate, which was not given.")
    changes, bundle, made, notes = Changes.of(given, old, recipe), old, list[str](), list[Note]()
    if recalibrate:
        require_recalibrable(old)
        bundle, made, notes = _recalibrated(
            parent, source.applicants(catalogue, parent, recipe), recipe
        )
        if changes.scale and bundle.scale.whole_points:
            changes = changes.replace(
                scale=changes.scale.replace(pdo=bundle.scale.pdo, base_odds=bundle.scale.base_odds)
            )
    elif source.data is not None:
        bundle, made, notes = _summarised(parent, source.applicants(catalogue, parent, recipe))
    bundle = revised(bundle, changes)
    if not (listed := (*made, *differences(old, bundle))):
        raise InputError(
            f"That changes nothing in version {parent.version} of '{name}'. Give a TOML file with "
            "a [policy], [threshold], [scale] or a field's reasons, or give --recalibrate."
        )
    recalibrate |= bool(old.revision and old.revision.recalibrated)
    revision = Revision(
        parent=parent.version, fitted=parent.fitted, changes=listed, recalibrated=recalibrate
    )
    bundle = _checked(bundle.replace(revision=revision), parent)
    written = tomli_w.dumps(changes.written_into(recipe, bundle))
    version = catalogue.listed(name).versions[parent.version]
    tags = {key: value for key, value in version.tags.items() if key in _INHERITED}
    run = Run(
        name,
        parameters={"parent": parent.version, "changes": "\n".join(listed)},
        metrics=bundle.card.performance.model_dump() | {"threshold": bundle.threshold},
        tags=tags | {"parent": str(parent.version)},
        files={
            RECIPE: _RECALIBRATED + written if recalibrate else written,
            REPORT: revision_report(name, bundle, tags.get("verdict"), notes),
        },
    )
    number = catalogue.registry.register(name, bundle, run)
    return Revised(number, listed, tuple(notes), has_failed(version))


def preview_version(
    catalogue: Catalogue,
    scorer: Scorer,
    source: ApplicantSource,
    against: int | None = None,
    protected: Sequence[str] = (),
) -> Preview:
    """By default against the champion, and on those of the recipe's protected columns at hand."""
    old, recipe = (
        catalogue.load(scorer.name, against),
        catalogue.recipe(scorer.name, scorer.version),
    )
    applicants = source.applicants(catalogue, scorer, recipe)
    named = recipe.get("data", {}).get("protected", ())
    absent = [name for name in named if applicants.column(name) is None]
    found = preview(old, scorer, applicants, protected or [n for n in named if n not in absent])
    if found.impacts and (protected or not absent):
        return found
    why = f"these applicants have no '{absent[0]}'" if absent else "name a column with --protected"
    untested = Note("no_impact", f"Adverse impact was not tested: {why}.")
    return found.replace(notes=(*found.notes, untested))


def _recalibrated(
    parent: Scorer, applicants: Applicants, recipe: Document
) -> tuple[Bundle, list[str], list[Note]]:
    bundle, rows = parent.bundle, applicants.rows(parent.schema)
    usable, notes = applicants.usable(rows)
    known = usable & ~np.isnan(applicants.y)
    if not known.any():
        raise InputError(
            f"There are no outcomes to recalibrate on. A file needs the column "
            f"'{bundle.target.column}', and stored decisions get theirs from `solvent outcomes`."
        )
    if not bundle.card.imported:
        if applicants.sha256 == bundle.card.data_sha256:
            raise InputError(
                "This is the training file. A model fits its own rows better than new ones, so "
                "recalibrating on them would make it overconfident. Give later outcomes."
            )
        if applicants.trained(parent, rows):
            text = "The model was trained on some of these rows. Their outcomes should be new ones."
            notes.append(Note("training_rows", text))
    if known.sum() < usable.sum():
        text = (
            f"Outcomes are known for {known.sum():,} of {usable.sum():,} applicants. If defaults "
            "are reported sooner than the others, the new PDs are too high."
        )
        notes.append(Note("some_outcomes", text))
    y, weight = applicants.y[known], applicants.weight[known]
    if rate := recipe.get("data", {}).get("population_default_rate"):
        text = (
            f"The training file was a sample, weighted to {rate:.2%}. These rows count as they are."
        )
        notes.append(Note("sampled", text))
    fit = Recalibration.fit(y, parent.log_odds(rows.values[known]), weight)
    by_rank = recipe.get("threshold", {}).get("policy", "g_mean") == "g_mean"
    bundle = fit.applied(bundle, keep_labels=by_rank)
    if bundle.baseline.strategy is None:
        bundle = _summarised(Scorer(bundle), applicants)[0]
    return bundle, [str(fit)], notes


def _summarised(scorer: Scorer, applicants: Applicants) -> tuple[Bundle, list[str], list[Note]]:
    """With these applicants as the population that cut-offs are chosen on."""
    bundle, rows = scorer.bundle, applicants.rows(scorer.schema)
    usable, notes = applicants.usable(rows)
    if applicants.trained(scorer, rows) and not bundle.card.imported:
        text = "The model was trained on some of these rows, which flatters the strategy table."
        notes.append(Note("training_rows", text))
    y = applicants.y[usable]
    steps = Strategy.of(y, scorer.pd(rows.values[usable]), applicants.weight[usable])
    enough = min((y == 0).sum(), (y == 1).sum()) >= FEWEST
    chosen_on = steps if enough else bundle.baseline.out_of_fold
    baseline = bundle.baseline.replace(strategy=steps, out_of_fold=chosen_on)
    made = f"cut-offs and the strategy table go by {len(y):,} given applicants"
    return bundle.replace(baseline=baseline), [made], notes


def _checked(bundle: Bundle, parent: Scorer) -> Bundle:
    """With the results that every load compares with, and tried as a load would try it."""
    assert parent.bundle.check
    scorer = Scorer(bundle)
    scorer.bundle = bundle.replace(check=scorer.expectations(parent.bundle.check.rows))
    scorer.verify()
    return scorer.bundle
