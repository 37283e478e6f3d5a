"""Labels from the histories of loans, for training and for monitoring alike."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from solvent.errors import InputError, OpenQuestionsError, Question
from solvent.fields.frames import find_column, require_columns
from solvent.fields.history import Panel
from solvent.fields.numbers import to_texts
from solvent.fields.periods import Frequency, periods_per_year
from solvent.fields.schema import fold
from solvent.scoring.target import Target
from solvent.training.data.labels import unfinished
from solvent.training.data.outcome_words import YES_OR_NO, means_repaid
from solvent.training.recipe import Data
from solvent.values import Bools, Floats, Ints

_NEGLIGIBLE = 0.01
"""With this share of rows cut short, either reading gives the same default rate to within 1%."""


@dataclass(frozen=True)
class Course:
    """What follows each row. Times are in periods from the row, and infinite for never."""

    at_risk: Bools
    """The loan is performing, and not yet repaid."""
    to_default: Floats
    to_repayment: Floats
    seen_for: Floats
    """Until the entity's last known status."""


@dataclass(frozen=True)
class HistoryLabels:
    y: Floats
    weight: Floats
    """The inverse of the chance that the row's outcome was seen."""
    unfinished: Bools
    """The horizon reaches past the end of the data."""
    censored: Bools
    """The entity left the data within the horizon, with no outcome."""


def follow(
    frame: pl.DataFrame, target: Target, status: Floats, entities: Ints, periods: Ints
) -> Course:
    """`status` is 1 where a row is in default. An entity's rows may come in any order."""
    repaid = np.zeros(len(status), bool)
    if target.repaid and (not target.early_end or find_column(frame, target.repaid)):
        column = frame[require_columns(frame, [target.repaid])[0]]
        repaid = _says_repaid(column) if target.repaid == target.column else _repayments(column)
    rows = pl.DataFrame({"entity": entities, "period": periods.astype(float), "status": status})
    rows = rows.with_columns(pl.col("status").fill_nan(None), repaid=repaid)
    period, state = pl.col("period"), pl.col("status")
    default = pl.when(state == 1).then(period).backward_fill().over("entity", order_by="period")
    repayment = pl.when("repaid").then(period).min().over("entity")
    seen = pl.when(state.is_not_null()).then(period).max().over("entity")
    if target.early_end == "repaid":
        repayment = repayment.fill_null(pl.when(seen == period.max().over("entity")).then(seen + 1))
    times = rows.select(default=default - period, repayment=repayment - period, seen=seen - period)
    to_default, to_repayment, seen_for = times.fill_null(np.inf).to_numpy().T
    # To be missing from the period after the data's last is no sign of anything.
    to_repayment = np.where(periods + to_repayment > _last(status, periods), np.inf, to_repayment)
    return Course((status == 0) & (to_repayment > 0), to_default, to_repayment, seen_for)


def label_history(
    frame: pl.DataFrame, target: Target, y: Floats, entities: Ints, periods: Ints
) -> HistoryLabels:
    """Whether a default comes within the horizon, given the target column's own values `y`."""
    if target.is_fixed:
        near = _ends(entities, periods) - periods < target.horizon
        nowhere = np.zeros(len(y), bool)
        return HistoryLabels(y * near, np.ones(len(y)), nowhere, nowhere)
    course, horizon = follow(frame, target, y, entities, periods), target.horizon
    open_ended = course.at_risk & unfinished(periods, horizon, _last(y, periods))
    followed = course.at_risk & ~open_ended
    known_after = np.minimum(np.minimum(course.to_default, course.to_repayment), horizon)
    censored = followed & (course.seen_for < known_after) & (course.to_repayment > known_after)
    weight = np.ones(len(y))
    steps = np.where(censored, course.seen_for + 1, known_after)[followed].astype(np.int64)
    weight[followed] = _inverse_chances(periods[followed], steps, censored[followed])
    labels = np.where(followed & ~censored & (weight > 0), course.to_default == known_after, np.nan)
    return HistoryLabels(labels, weight, open_ended, followed & np.isnan(labels))


def label_next_period(
    frame: pl.DataFrame, target: Target, status: Floats, entities: Ints, periods: Ints
) -> tuple[Bools, Floats]:
    """The rows at risk, and whether the next period brings a default: NaN where it is not seen."""
    course = follow(frame, target, status, entities, periods)
    seen = ~np.isnan(Panel(entities, periods).shift(status, -1)) | (course.to_repayment == 1)
    return course.at_risk, np.where(seen, course.to_default == 1, np.nan)


def _inverse_chances(starts: Ints, steps: Ints, censored: Bools) -> Floats:
    """Kaplan–Meier weights among the rows of each period. A row ends, or is lost, at its step.

    A period whose survivors were all lost shows only its early outcomes, so its weights are 0.
    """
    if not censored.any():
        return np.ones(len(steps))
    cohort, step = (np.unique(values, return_inverse=True)[1] for values in (starts, steps))
    ending, lost = np.zeros((2, cohort.max() + 1, step.max() + 1))
    np.add.at(ending, (cohort, step), 1)
    np.add.at(lost, (cohort, step), censored)
    at_risk = np.cumsum(ending[:, ::-1], axis=1)[:, ::-1]
    seen = np.cumprod(1 - lost / np.maximum(at_risk, 1), axis=1)
    usable = seen[cohort, -1] > 0
    return np.asarray(np.divide(1, seen[cohort, step], np.zeros(len(step)), where=usable))


def settle_early_ends(
    data: Data, frame: pl.DataFrame, status: Floats, entities: Ints, periods: Ints
) -> Data:
    """The recipe's data, once it is clear what became of the loans that leave it."""
    by_status = _says_repaid(frame[data.target])
    if data.repaid == data.target and not by_status.any():
        raise InputError(
            f"No status in '{data.target}' is a word for repayment, such as Repaid or Settled. "
            "Give `repaid` a column of its own, with 1 on the rows of repayment."
        )
    if data.repaid or data.early_end == "unknown":
        return data
    if _is_final(by_status, status, entities, periods):
        return data.replace(repaid=data.target)
    last_rows = (periods == _ends(entities, periods)) & (status == 0)
    leaving = last_rows & (periods < _last(status, periods))
    marker = _marker(frame.drop(data.target), last_rows, leaving)
    if data.early_end:
        # The marked row is the repayment itself, and so no longer at risk.
        return data.replace(repaid=marker) if marker in data.ignore else data
    cut_short = label_history(frame, data.outcome, status, entities, periods)
    labelled = np.count_nonzero(~np.isnan(cut_short.y))
    if not leaving.any() or cut_short.censored.sum() <= _NEGLIGIBLE * labelled:
        return data
    text = (
        f"{leaving.sum():,} of the {len(np.unique(entities)):,} values of '{data.id}' leave the "
        "data early, with no default. Repaid loans count as no default, and lost ones as unknown. "
        'Name the column that marks repayment as `repaid`, or set `early_end` to "repaid" or '
        '"unknown".'
    )
    answer = {"early_end": "repaid" if data.entity in ("borrower", "loan") else "unknown"}
    if marker:
        text, answer = f"{text} '{marker}' marks their last rows.", {"repaid": marker}
    raise OpenQuestionsError([Question("early_end", data.target, text, answer)])


def label_is_fixed(y: Floats, entities: Ints, periods: Ints) -> bool:
    """Whether the rows are a panel, in which defaulters carry their label through all periods."""
    rows = pl.DataFrame({"entity": entities, "period": periods, "y": y}).drop_nans()
    spans = rows.group_by("entity").agg(pl.mean("y"), pl.n_unique("period"))
    share, lengths = spans["y"].to_numpy(), spans["period"].to_numpy()
    # A few slips among many entities do not make it a label of each period.
    fixed = share.any() and np.mean(share[share > 0] == 1) >= 0.95
    return bool(fixed and np.median(lengths[share == 1]) > 1)


def ask_for_horizon(data: Data, time: str, frequency: Frequency) -> Question:
    text = (
        f"'{data.target}' never changes within a '{data.id}', so it says who fails in the end, "
        "and marks healthy early periods as defaults. Give the `horizon`, in periods of "
        f"'{time}': only rows within it of the entity's last period are then defaults."
    )
    answer = {"horizon": periods_per_year(frequency)} | ({} if data.time else {"time": time})
    return Question("horizon", data.target, text, answer)


def _last(status: Floats, periods: Ints) -> int:
    return int(periods[~np.isnan(status)].max(initial=periods.min()))


def _ends(entities: Ints, periods: Ints) -> Ints:
    """For each row, its entity's last period."""
    rows = pl.DataFrame({"entity": entities, "period": periods})
    return rows.select(pl.max("period").over("entity")).to_series().to_numpy()


def _yes(column: pl.Series) -> Bools | None:
    """Where a column of yes, no and gaps says yes."""
    texts = to_texts(column)
    if texts.n_unique() > len(YES_OR_NO):
        return None
    said = {text: YES_OR_NO.get(fold(text) or "no") for text in texts.unique()}
    return None if None in said.values() else texts.replace_strict(said).to_numpy()


def _repayments(column: pl.Series) -> Bools:
    if (marked := _yes(column)) is None:
        raise InputError(
            f"'{column.name}' marks repayment, so it must hold 1 or 0, true or false, or yes or no."
        )
    return marked


def _says_repaid(statuses: pl.Series) -> Bools:
    texts = to_texts(statuses)
    return texts.is_in([text for text in texts.unique() if means_repaid(text)]).to_numpy()


def _is_final(marked: Bools, status: Floats, entities: Ints, periods: Ints) -> bool:
    """Whether some loans go from performing to a marked status, and none goes on from there."""
    if not (marked.any() and (status[~marked] == 0).any()) or (status[marked] == 1).any():
        return False
    followed = Panel(entities, periods).shift((~marked & ~np.isnan(status)).astype(float), -1)
    return not (followed[marked] == 1).any()


def _marker(frame: pl.DataFrame, last_rows: Bools, leaving: Bools) -> str | None:
    """A column that says yes on most rows that leave, and on none that has a later one."""
    for column in frame:
        marked = _yes(column)
        if marked is None or marked[~last_rows].any():
            continue
        if 2 * marked[leaving].sum() > leaving.sum():
            return column.name
    return None
