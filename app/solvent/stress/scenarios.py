"""Shocks to a portfolio: where each entity ends up, and how large a shock it could take."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from solvent import limits
from solvent.notes import Note
from solvent.stress.entities import Entities, Standing, first_crossing, position, searched_crossing
from solvent.stress.plan import Plan, Scenario, Shock
from solvent.stress.portfolio import Portfolio
from solvent.values import Bools, Floats, Ints

_MOST_RESULTS = 20_000_000
"""All of them are held in memory."""


@dataclass(frozen=True)
class ScenarioResult:
    scenario: Scenario
    to: dict[int, Floats]
    """The shocked inputs."""
    after: Standing
    crosses_at: Floats
    """The multiple of the shock that takes each entity across; NaN if across already, or never."""
    notes: tuple[Note, ...]


@dataclass(frozen=True)
class StressTest:
    portfolio: Portfolio
    plan: Plan
    before: Standing
    outcomes: tuple[ScenarioResult, ...]

    @classmethod
    def run(cls, portfolio: Portfolio, plan: Plan) -> "StressTest":
        entities = portfolio.entities
        limits.require(
            len(entities) * len(plan.scenarios),
            _MOST_RESULTS,
            "Entities times scenarios come to more than {}",
            "Run fewer scenarios at a time.",
        )
        shocks = [scenario.shocks(entities.scorer.schema) for scenario in plan.scenarios]
        if plan.critical is not None:
            position(entities.scorer.schema, plan.critical, "critical")
        before = Standing.of(entities.scorer, entities.x)
        outcomes = [
            _uniform(entities, before, scenario, scenario.uniform)
            if scenario.uniform is not None
            else _shocked(entities, before, scenario, own)
            for scenario, own in zip(plan.scenarios, shocks, strict=True)
        ]
        return cls(portfolio, plan, before, tuple(outcomes))

    @cached_property
    def ranking(self) -> Ints:
        """The most stressed first."""
        return np.argsort(self.before.distance, kind="stable")

    @property
    def agreement(self) -> float:
        """The share of entities whose side of the boundary matches their served label."""
        return float(np.mean((self.before.distance < 0) == self.before.default))


def _shocked(
    entities: Entities, before: Standing, scenario: Scenario, shocks: list[Shock]
) -> ScenarioResult:
    to, steps, notes = {}, {}, []
    rates, stops = np.zeros((2, len(shocks), len(entities)))
    for shock, rate, stop in zip(shocks, rates, stops, strict=True):
        k = shock.position
        now, (low, high) = entities.now[:, k], entities.numbers[k].valid
        target = shock.target(now)
        to[k], step = entities.settled(k, target), np.nan_to_num(target - now)
        steps[k] = step
        rate[:] = -step * entities.slopes[:, k]
        np.divide(np.where(step > 0, high, low) - now, step, out=stop, where=step != 0)
        if shock.operation == "scale" and shock.size < 1:
            stop.clip(max=1 / (1 - shock.size), out=stop)  # a cut ends at nothing
        notes += _notes(entities, shock, target)
    after = Standing.of(entities.scorer, entities.moved(to))
    if safer := int((after.distance > before.distance + 1e-9).sum()):
        notes.append(Note("safer", f"Entities that the scenario moves toward safety: {safer:,}."))
    plane = _plane_distance(entities, before)

    def across(t: Floats) -> Bools:
        ends = zip(steps.items(), stops, strict=True)
        to = {k: entities.now[:, k] + np.minimum(t, stop) * step for (k, step), stop in ends}
        return entities.scorer.bundle.boundary.plane_distance(entities.moved(to)) <= 0

    if entities.curved:
        reached = searched_crossing(across, np.ones(len(entities)))
    else:
        reached = first_crossing(plane, rates.T, stops.T)
    crosses_at = np.fmin(reached, _under_a_floor_at(entities, steps))
    crosses_at[before.distance < 0] = np.nan
    return ScenarioResult(scenario, to, after, crosses_at, tuple(notes))


def _plane_distance(entities: Entities, before: Standing) -> Floats:
    boundary = entities.scorer.bundle.boundary
    return boundary.plane_distance(entities.x) if boundary.floors else before.distance


def _under_a_floor_at(entities: Entities, steps: dict[int, Floats]) -> Floats:
    """The multiple of these steps at which each entity falls under a floor, or else NaN."""
    first = np.full(len(entities), np.nan)
    for k in entities.floors.keys() & steps.keys():
        falls = np.where(steps[k] < 0, -steps[k], np.nan)
        first = np.fmin(first, (entities.now[:, k] - entities.floors[k]) / falls)
    return first


def _notes(entities: Entities, shock: Shock, target: Floats) -> list[Note]:
    """Whatever makes a shock do less, or other, than it seems to say."""
    k, name = shock.position, shock.field
    field, now = entities.numbers[k], entities.now[:, k]
    notes = []
    read = any(field.name in f.sources for f in entities.scorer.schema.fields if f.expression)
    idle = not read and not np.isnan(now).all()
    if idle and not entities.costs[:, k].any():
        text = f"The model uses only the history of {name}, so the shock to it does nothing."
        notes.append(Note("history_only", text, name))
    elif idle and not entities.slopes[:, k].any():
        text = f"{name} has no weight in the stress SVM, so it moves no distance."
        notes.append(Note("no_weight", text, name))
    cut = (target < field.valid[0]) | (target > field.valid[1])
    for code, rows, what in (
        ("not_shocked", np.isnan(now), "is missing or a special code, and is not shocked"),
        (
            "negative",
            (now < 0) & (shock.operation == "scale"),
            "is negative, so scaling moves it the other way",
        ),
        ("cut_short", cut, "stops at the end of its valid range"),
        (
            "out_of_range",
            ~cut & ((target < field.seen[0]) | (target > field.seen[1])),
            "ends outside the range seen in training",
        ),
    ):
        if count := int(rows.sum()):
            notes.append(Note(code, f"Entities whose {name} {what}: {count:,}.", name))
    return notes


def _uniform(
    entities: Entities, before: Standing, scenario: Scenario, size: float
) -> ScenarioResult:
    """Each entity takes the shortest move that lowers its distance by `size`, with no bounds."""
    rate = -(entities.descent * entities.slopes).sum(axis=1)
    along = np.divide(size, rate, out=np.zeros(len(rate)), where=rate > 0)
    weighted = np.flatnonzero(entities.slopes.any(axis=0)).tolist()
    plane = _plane_distance(entities, before)

    def moves(t: Floats) -> dict[int, Floats]:
        return {k: entities.now[:, k] + t * entities.descent[:, k] for k in weighted}

    def far_enough(t: Floats) -> Bools:
        after = entities.scorer.bundle.boundary.plane_distance(entities.moved(moves(t)))
        return np.asarray((plane - after) * np.sign(size) >= abs(size))

    if entities.curved:
        along = searched_crossing(far_enough, along)
        rate, along = np.where(np.isnan(along), 0, rate), np.nan_to_num(along)
    to = moves(along)
    after = Standing.of(entities.scorer, entities.moved(to))
    steps = {k: to[k] - entities.now[:, k] for k in entities.floors if k in to}
    crosses_at = np.fmin(
        np.where(rate > 0, plane / size, np.nan), _under_a_floor_at(entities, steps)
    )
    crosses_at[before.distance < 0] = np.nan
    stuck = int((rate == 0).sum())
    text = f"Entities with no weighted number to move, which stay put: {stuck:,}."
    notes = (Note("stuck", text),) if stuck else ()
    return ScenarioResult(scenario, to, after, crosses_at, notes)
