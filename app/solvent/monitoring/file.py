"""Monitoring of a file: it is scored here, and nothing is stored."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.fields.frames import entity_numbers, find_column, from_frame, ids_of, require_columns
from solvent.fields.periods import Frequency, period_label, period_numbers, periods_per_year
from solvent.fields.rows import NEW_CATEGORY, Rows
from solvent.fields.schema import UNSEEN
from solvent.monitoring.calendar import period_at, start_of
from solvent.monitoring.coding import outcome_column, read_outcomes
from solvent.monitoring.cohorts import Cohort, CohortBuilder
from solvent.monitoring.results import Current, Monitoring
from solvent.monitoring.review import review
from solvent.monitoring.stored import Window
from solvent.monitoring.weights import loans_in, thinned, weighing_columns
from solvent.notes import Note, texts
from solvent.registry.catalogue import Catalogue
from solvent.registry.listing import CHALLENGER
from solvent.scoring.fingerprints import fingerprints, shares_rows
from solvent.scoring.scorer import Scorer
from solvent.scoring.target import Target
from solvent.stats.lights import gravest_first, light_of
from solvent.tables.options import ReadOptions
from solvent.tables.reading import Table
from solvent.training.data.histories import label_history
from solvent.values import Floats, Ints

_WHOLE = "the file"
_FLATTERS = (
    "A model fits its own rows better than new ones, which flatters "
    "the AUC and can raise false alarms on the score and the grades."
)


def monitor_file(
    catalogue: Catalogue,
    scorer: Scorer,
    path: Path,
    read: ReadOptions,
    window: Window,
    time: str | None = None,
) -> Monitoring:
    """`time` is the column of periods: by default the model's own, or one called `period`."""
    schema = scorer.schema
    table = Table(path, read, schema)
    frame, notes = table.read(), list(table.notes)
    rows, sha256 = from_frame(schema, frame), digest_of(path)
    seen = was_trained_on(scorer, rows, sha256)
    if trained := seen and not scorer.bundle.card.imported:
        whole = sha256 == scorer.bundle.card.data_sha256
        what = "This is the training file." if whole else "The file holds training rows."
        notes.append(Note("training_file", f"{what} {_FLATTERS}"))
    elif seen:
        notes.append(imported_rows(scorer))
    usable = np.ones(len(rows), bool)
    usable[list(rows.faults)] = False
    first = min(rows.faults, default=0)
    example = f"row {first + 1}, {rows.faults[first][0]}" if rows.faults else "it has no rows"
    if not usable.any():
        raise InputError(f"No row of the file can be scored ({example}).")

    if time:
        (time,) = require_columns(frame, [time])
    time = (
        time or find_column(frame, schema.time_column or "period") or find_column(frame, "period")
    )
    own, frequency = period_numbers(frame[time]) if time else (np.zeros(len(rows), int), None)
    periods, by = _regrouped(own, frequency, window.by)
    months = _regrouped(own, frequency, None)[0]
    named = ids_of(schema, frame)
    ids = pl.Series([None] * len(rows)) if named is None else named.str.strip_chars()
    y = outcomes_in(frame, scorer.bundle.target, ids, own if time else None, notes)
    weighing = weighing_columns(catalogue, scorer, frame)
    loans, weighed = loans_in(frame, weighing, usable, y, periods)
    notes += weighed
    if weighing.count:  # an id then names a group, whose loans must not count as one borrower
        ids = ids.clear(len(ids))
    challenger, its_pd = _challenger(catalogue, scorer, frame, sha256, trained, notes)
    pd, cells = scorer.pd(rows.values), np.where(rows.states == NEW_CATEGORY, UNSEEN, rows.values)

    def cohorts() -> Iterator[tuple[str, list[Cohort]]]:
        for period in np.unique(periods[loans])[-window.last :].tolist():
            at = loans[periods[loans] == period]
            at = at[np.argsort(own[at], kind="stable")][::-1]
            tally = CohortBuilder(scorer)
            tally.add(
                ids.gather(at).to_list(),
                pd[at],
                y[at],
                challenger[at],
                its_pd[at],
                cells[at],
                months[at],
            )
            yield period_label(period, by) if by else _WHOLE, [tally.cohort()]

    found = review(scorer, cohorts(), texts(notes))
    if not rows.faults:
        return found
    share = len(rows.faults) / len(rows)
    refused = Current(
        topic="Refused rows",
        period=_WHOLE,
        light=light_of(True, share > 0.05),
        text=f"{len(rows.faults):,} of {len(rows):,} cannot be scored, such as {example}.",
    )
    findings = gravest_first([refused, *found.findings])
    return found.replace(findings=findings, light=findings[0].light)


def digest_of(path: Path) -> str:
    """Empty for a pipe, which cannot be read twice."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def was_trained_on(scorer: Scorer, rows: Rows, sha256: str) -> bool:
    """A bundle with no fingerprints still has a few training rows: its SHAP reference."""
    bundle, known = scorer.bundle, scorer.bundle.baseline.fingerprints
    known = fingerprints(bundle.reference) if known is None else known
    return sha256 == bundle.card.data_sha256 or shares_rows(known, rows.values)


def imported_rows(scorer: Scorer) -> Note:
    """A model is imported with held-out rows, but nothing can show that they were."""
    text = (
        f"Version {scorer.version} was imported with some of these rows. If it was also trained "
        "on them, the figures flatter it."
    )
    return Note("imported_rows", text)


def _regrouped(
    periods: Ints, frequency: Frequency | None, by: Frequency | None
) -> tuple[Ints, Frequency | None]:
    if frequency is None:
        if by:
            raise InputError(f"Monitoring a file by {by} needs its column of dates: give --time.")
        return periods, None
    by = by or ("month" if frequency == "day" else frequency)
    if periods_per_year(by) > periods_per_year(frequency):
        raise InputError(f"The file's periods go by {frequency}, so they cannot go by {by}.")
    if by == frequency:
        return periods, by
    distinct, at = np.unique(periods, return_inverse=True)
    return np.array([period_at(start_of(p, frequency), by) for p in distinct.tolist()])[at], by


def outcomes_in(
    frame: pl.DataFrame, target: Target, ids: pl.Series, periods: Ints | None, notes: list[Note]
) -> Floats:
    if (found := outcome_column(frame, target)) is None:
        text = f"The file has no column '{target.column}', so there are no back-tests."
        notes.append(Note("no_outcomes", text, target.column))
        return np.full(frame.height, np.nan)
    y = read_outcomes(*found)
    y = np.where(y < 0, np.nan, y)
    if not ((target.is_status or target.is_fixed) and found[1] is not None):
        return y
    if periods is None or ids.is_null().all():
        raise InputError(
            f"'{target.column}' is read as a history, so the file needs its id and time columns."
        )
    history = label_history(frame, target, y, entity_numbers(ids), periods)
    if lost := int(history.censored.sum()):
        text = (
            f"{lost:,} rows leave the data with no outcome. Rows with an early outcome are left "
            "out in the same proportion, so that default rates are not overstated."
        )
        notes.append(Note("censored", text, target.column))
    weight = np.where(np.isnan(history.y), 0, history.weight)
    return np.where(thinned(history.y, weight, periods), history.y, np.nan)


def _challenger(
    catalogue: Catalogue,
    scorer: Scorer,
    frame: pl.DataFrame,
    sha256: str,
    trained: bool,
    notes: list[Note],
) -> tuple[Floats, Floats]:
    """Its version and its PD for each row that it can score."""
    version = catalogue.listing()[scorer.name].aliases.get(CHALLENGER)
    nothing = np.full(frame.height, np.nan)
    if version is None:
        return nothing, nothing
    other = catalogue.load(scorer.name, version)
    try:
        rows = from_frame(other.schema, frame)
    except InputError as error:
        text = f"The challenger, version {version}, was not compared. {error}"
        notes.append(Note("no_challenger", text))
        return nothing, nothing
    seen = was_trained_on(other, rows, sha256)
    if seen and other.bundle.card.imported:
        notes.append(imported_rows(other))
        seen = False
    if other.fitted != scorer.fitted and (trained or seen):
        text = (
            f"The challenger, version {version}, was not compared: version "
            f"{scorer.version if trained else version} was trained on some of these rows."
        )
        notes.append(Note("no_challenger", text))
        return nothing, nothing
    versions = np.full(frame.height, float(version))
    versions[list(rows.faults)] = np.nan
    return versions, other.pd(rows.values)
