"""A stress test in the two shapes that users get: a JSON document and a table."""

from math import ceil
from typing import Any

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.notes import texts
from solvent.scoring.rating import LABELS
from solvent.scoring.results import SIDES
from solvent.stress.critical import critical_values
from solvent.stress.entities import Standing, position
from solvent.stress.scenarios import ScenarioResult, StressTest
from solvent.values import Bools, Ints

Json = dict[str, Any]


def document(test: StressTest) -> Json:
    portfolio, scorer = test.portfolio, test.portfolio.entities.scorer
    top = test.ranking[: test.plan.top]
    watched = _watch_list(test, top).to_dicts()
    after = {o.scenario.name: _after(test, o, top).to_dicts() for o in test.outcomes}
    carried = {column.name: column[top].to_list() for column in portfolio.carried}
    return {
        "model": {"name": scorer.name, "version": scorer.version},
        "entities": len(portfolio.entities),
        "boundary": str(scorer.bundle.boundary.equation(scorer.schema)),
        "critical_field": test.plan.critical,
        "agreement": test.agreement,
        "before": _totals(test, test.before),
        "scenarios": [_scenario(test, outcome) for outcome in test.outcomes],
        "watch_list": [
            entry
            | {"carried": {name: values[k] for name, values in carried.items()}}
            | {"scenarios": {name: rows[k] for name, rows in after.items()}}
            for k, entry in enumerate(watched)
        ],
        "refused": portfolio.refused.to_dicts(),
        "notes": texts(portfolio.notes),
    }


def table(test: StressTest) -> pl.DataFrame:
    """Every entity, the most stressed first, and then the rows that were refused."""
    columns = _watch_list(test, test.ranking).get_columns()
    for outcome in test.outcomes:
        after = _after(test, outcome, test.ranking)
        columns += [column.rename(f"{outcome.scenario.name}:{column.name}") for column in after]
    carried, place = test.portfolio.carried, 1 + test.portfolio.keys.width
    if clash := {*carried.columns} & {"error", *(column.name for column in columns)}:
        raise InputError(f"The column '{min(clash)}' has the name of a result. Rename it.")
    columns[place:place] = [column[test.ranking] for column in carried]
    return pl.concat([pl.DataFrame(columns), test.portfolio.refused], how="diagonal")


def _standing(test: StressTest, standing: Standing, at: Ints) -> Json:
    columns: Json = {
        "distance": standing.distance[at],
        "side": pl.Series(SIDES).gather((standing.distance[at] < 0).astype(np.uint32)),
        "pd": standing.pd[at],
        "label": pl.Series(LABELS).gather(standing.default[at].astype(np.uint32)),
        "grade": standing.grade[at],
    }
    if (loss := test.portfolio.loss) is not None:
        columns["expected_loss"] = standing.pd[at] * loss[at]
    return columns


def _watch_list(test: StressTest, at: Ints) -> pl.DataFrame:
    portfolio, scorer = test.portfolio, test.portfolio.entities.scorer
    boundary = scorer.bundle.boundary
    _, shares = boundary.shares(portfolio.entities.x[at], scorer.schema.typical)
    weakest = np.where(shares.min(axis=1) < 0, shares.argmin(axis=1) + 1, 0)
    return pl.DataFrame(
        {
            "rank": np.arange(1, len(at) + 1),
            **portfolio.keys[at].to_dict(),
            "stress_score": boundary.stress_score(test.before.distance[at]),
            **_standing(test, test.before, at),
            **_critical(test, at),
            "weakest_field": pl.Series([None, *scorer.schema.names]).gather(weakest),
            "warnings": pl.Series([portfolio.warnings[k] for k in at.tolist()], dtype=pl.String),
        }
    )


def _critical(test: StressTest, at: Ints) -> dict[str, pl.Series]:
    if test.plan.critical is None:
        return {}
    entities = test.portfolio.entities.rows(at)
    k = position(entities.scorer.schema, test.plan.critical, "critical")
    columns = {"critical_now": entities.now[:, k], **critical_values(entities, k)}
    return {name: pl.Series(values, nan_to_null=True) for name, values in columns.items()}


def _after(test: StressTest, outcome: ScenarioResult, at: Ints) -> pl.DataFrame:
    crosses_at = pl.Series(outcome.crosses_at[at], nan_to_null=True)
    return pl.DataFrame(_standing(test, outcome.after, at) | {"crosses_at": crosses_at})


def _totals(test: StressTest, standing: Standing) -> Json:
    loss = test.portfolio.loss
    return {
        "mean_pd": float(standing.pd.mean()),
        "median_distance": float(np.median(standing.distance)),
        "distressed": int((standing.distance < 0).sum()),
        "labelled_default": int(standing.default.sum()),
        "expected_loss": None if loss is None else float((standing.pd * loss).sum()),
    }


def _scenario(test: StressTest, outcome: ScenarioResult) -> Json:
    before, after, scorer = test.before, outcome.after, test.portfolio.entities.scorer
    grades = len(scorer.bundle.scale.grades) + 1
    moves = np.bincount((before.grade - 1) * grades + after.grade - 1, minlength=grades**2)

    def ids(chosen: Bools) -> list[str | None]:
        return test.portfolio.keys["id"].gather(test.ranking[chosen[test.ranking]]).to_list()

    return {
        "name": outcome.scenario.name,
        "shock": outcome.scenario.text(scorer.schema),
        "summary": _summary(test, outcome),
        "after": _totals(test, after),
        "to_distressed": ids((before.distance >= 0) & (after.distance < 0)),
        "to_solvent": ids((before.distance < 0) & (after.distance >= 0)),
        "downgraded": int((after.grade > before.grade).sum()),
        "upgraded": int((after.grade < before.grade).sum()),
        "migration": moves.reshape(grades, grades).tolist(),
        "reverse": _reverse(test, outcome),
        "notes": texts(outcome.notes),
    }


def _summary(test: StressTest, outcome: ScenarioResult) -> str:
    """For a reader who knows PDs and losses, and has never heard of the boundary."""
    before, after = _totals(test, test.before), _totals(test, outcome.after)

    def change(what: str, key: str, form: str) -> str:
        old, new = format(before[key], form), format(after[key], form)
        if old == new:
            return f"{what} stays at {old}"
        return f"{what} {'rises' if after[key] > before[key] else 'falls'} from {old} to {new}"

    text = change("The mean PD", "mean_pd", ".2%")
    if before["expected_loss"] is not None:
        text += f", and {change('the expected loss', 'expected_loss', ',.2f')}"
    whole = f"{len(test.portfolio.entities):,}"
    return f"{text}. {change(f'Of {whole}, the number in distress', 'distressed', ',')}."


def _reverse(test: StressTest, outcome: ScenarioResult) -> list[Json]:
    """The size of shock at which the first entity crosses, and then each share of them all.

    Those that are distressed already do not cross, and so count toward no share.
    """
    entities = test.portfolio.entities
    multiples, points = np.sort(outcome.crosses_at), []
    for share in (None, *test.plan.shares):
        count = max(ceil(round((share or 0) * len(entities), 9)), 1)
        multiple = float(multiples[count - 1]) if np.isfinite(multiples[count - 1]) else None
        shock = (
            None if multiple is None else outcome.scenario.text(entities.scorer.schema, multiple)
        )
        points.append({"share": share, "entities": count, "multiple": multiple, "shock": shock})
    return points
