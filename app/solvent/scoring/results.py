"""Scores in the two shapes that users get: JSON documents and tables."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.fields.frames import from_frame, ids_of
from solvent.notes import texts
from solvent.scoring.columns import Layout, Named, Picked, unfolded
from solvent.scoring.forms.base import METHODS
from solvent.scoring.policy import ACTIONS
from solvent.scoring.rating import LABELS
from solvent.scoring.reasons import MOST
from solvent.scoring.scorer import Scorer, Scores
from solvent.values import Ints

SIDES = ("solvent", "distressed")


def layout(scorer: Scorer, scores: Scores) -> Layout:
    """The keys of a result after its `id`, each with its values for all rows."""
    warned = np.zeros(len(scores.rows), np.intp)
    if scores.warnings:
        warned[list(scores.warnings)] = np.arange(1, len(scores.warnings) + 1)
    found: Layout = {
        "model": {"name": scorer.name, "version": scorer.version},
        "pd": scores.pd,
        "threshold": scorer.bundle.threshold,
        "label": Picked(LABELS, scores.default),
        "grade": scores.grade,
        "points": scores.points,
        "stress": {
            "distance": scores.distance,
            "score": scores.stress_score,
            "side": Picked(SIDES, scores.distance < 0),
        },
        "warnings": Picked([[], *map(texts, scores.warnings.values())], warned),
    }
    if (floor := scorer.bundle.scale.pd_floor) is not None:
        found["pd_floored"] = np.maximum(scores.pd, floor)
    if names := scorer.bundle.scale.names:
        found["grade_name"] = Picked(names, scores.grade - 1)
    if scores.actions and scorer.decider:
        found["action"] = Picked(ACTIONS, scores.actions.action)
        found["rules"] = Picked(scorer.decider.codes, scores.actions.rules)
    if scores.shap is not None and scores.reasons is not None:
        _, base, shap, method = scores.shap
        varies = isinstance(method, np.ndarray)
        found["shap"] = {
            "unit": "log_odds",
            "method": Picked(METHODS, np.asarray(method)) if varies else METHODS[method],
            "base": base,
            "values": Named(scorer.schema.names, shap),
        }
        found["reasons"] = Picked(scorer.wordings, scores.reasons)
    return found


def documents(scorer: Scorer, scores: Scores, ids: Sequence[str | None]) -> list[dict[str, Any]]:
    """A document per row: its result, or its `error` and the faults behind it."""
    model = {"name": scorer.name, "version": scorer.version}
    results = unfolded({"id": np.array(ids, object), **layout(scorer, scores)}, len(ids))
    for row, faults in scores.rows.faults.items():
        error, listed = str(InputError.of(faults)), [asdict(fault) for fault in faults]
        results[row] = {"id": ids[row], "model": model, "error": error, "errors": listed}
    return results


def table(scorer: Scorer, scores: Scores) -> pl.DataFrame:
    """A row per row, with nothing but the `error` where it has faults."""
    count = len(scores.rows)
    columns: dict[str, Any] = {"pd": scores.pd}
    if (floor := scorer.bundle.scale.pd_floor) is not None:
        columns["pd_floored"] = np.maximum(scores.pd, floor)
    columns["label"] = pl.Series(LABELS).gather(scores.default.astype(np.uint32))
    if scores.actions and scorer.decider:
        columns["action"] = pl.Series(ACTIONS).gather(scores.actions.action)
        columns["rules"] = _joined(scorer.decider.codes, scores.actions.rules)
    columns["grade"] = scores.grade
    if names := scorer.bundle.scale.names:
        columns["grade_name"] = pl.Series(names).gather(scores.grade - 1)
    columns |= {
        "points": scores.points,
        "stress_distance": scores.distance,
        "stress_score": scores.stress_score,
    }
    if scores.shap is not None and scores.reasons is not None:
        for key, prefix in (("text", "reason"), ("code", "reason_code")):
            listed = pl.Series([None, *(reason[key] for reason in scorer.wordings)])
            for k in range(MOST):
                columns[f"{prefix}_{k + 1}"] = listed.gather(scores.reasons[:, k] + 1)
        columns["shap_base"] = np.full(count, scores.shap.base)
        for name, values in zip(scorer.schema.names, scores.shap.values.T, strict=True):
            columns["shap_base_field" if name == "base" else f"shap_{name}"] = values
    return with_messages(pl.DataFrame(columns), scores.warnings, scores.rows.faults, scorer.version)


def with_messages(
    frame: pl.DataFrame, warnings: dict[int, list[Any]], faults: dict[int, list[Any]], version: int
) -> pl.DataFrame:
    """Results with their `warnings`, `error` and `model_version`. A refused row has no result."""
    frame = frame.with_columns(warnings=_messages(frame.height, warnings))
    errors = _messages(frame.height, faults)
    if faults:
        frame = frame.select(pl.when(errors.is_null()).then(pl.all()).name.keep())
    return frame.with_columns(error=errors, model_version=pl.lit(version, pl.Int64))


def score_frame(scorer: Scorer, frame: pl.DataFrame, explain: bool = True) -> pl.DataFrame:
    """The scored table of a frame that is small enough to take at once."""
    results = table(scorer, scorer.score(from_frame(scorer.schema, frame), explain))
    return labelled(results, ids_of(scorer.schema, frame))


def labelled(
    results: pl.DataFrame,
    ids: pl.Series | None,
    carried: Sequence[pl.Series] = (),
    first_row: int = 1,
) -> pl.DataFrame:
    """The id (or the row's number), the results, and the carried columns."""
    if ids is None:
        ids = pl.Series("row", np.arange(first_row, first_row + results.height))
    carried = [column for column in carried if column.name != ids.name]
    if clash := [column.name for column in (ids, *carried) if column.name in results]:
        raise InputError(f"The column '{clash[0]}' has the name of a result. Rename it.")
    return pl.DataFrame([ids, *results, *carried])


def _joined(codes: Sequence[str], positions: Ints) -> pl.Series:
    """Each row's codes as one text. Few lists occur, so each is written once."""
    lists, at = [""], np.zeros(len(positions), np.int64)
    rows = np.arange(len(positions))
    for column in positions.T:
        rows = rows[column[rows] >= 0]
        keys = at[rows] * len(codes) + column[rows]
        distinct = pl.Series(keys).unique().sort().to_numpy()
        at[rows] = len(lists) + distinct.searchsorted(keys)
        pairs = (divmod(key, len(codes)) for key in distinct.tolist())
        lists += [f"{lists[k]}; {codes[code]}" if k else codes[code] for k, code in pairs]
    return pl.Series([None, *lists[1:]], dtype=pl.String).gather(at)


def _messages(count: int, by_row: dict[int, list[Any]]) -> pl.Series:
    rows = sorted(row for row, messages in by_row.items() if messages)
    texts = pl.Series([None, *("; ".join(map(str, by_row[row])) for row in rows)], dtype=pl.String)
    positions = np.zeros(count, np.uint32)
    positions[rows] = np.arange(1, len(rows) + 1)
    return texts.gather(positions)
