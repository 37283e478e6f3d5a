"""A change that an applicant could make, and that gives a better action.

Each candidate is a whole record, scored as the service scores it, so the rules have their say.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from solvent.fields.records import from_records
from solvent.fields.schema import Field
from solvent.scoring.policy import APPROVE, DECLINE
from solvent.scoring.scorer import Scorer
from solvent.stress.entities import valid_range
from solvent.stress.limits import usual_bounds
from solvent.values import Floats, Ints

_MOST_INPUTS, _CANDIDATES = 3, 2000
_MARGIN = 3
"""How many further steps must do as well, so that nobody is sent into a tree's narrow pocket."""
_REACH = 1 / 3
"""The share of its own value by which an input may move, unless the recipe gives it bounds."""
Values = dict[str, float]


class Change(NamedTuple):
    field: Field
    now: float
    to: float


class Recourse(NamedTuple):
    action: int
    """What the changes give together, as a position in `ACTIONS`."""
    changes: list[Change]


class _Path(NamedTuple):
    """One input's values in one direction, the nearest first."""

    field: Field
    values: list[float]
    unit: float


def recourse(scorer: Scorer, record: Any, fields: Sequence[Field], action: int) -> Recourse | None:
    """From `action`, to an approval if these inputs allow one, and else to a referral."""
    search = _Search(scorer, record, fields)
    if not search.paths or search.judge([{}])[0][0] != action:
        return None
    for wanted in range(action):
        if found := search.single(wanted) or search.joint(wanted):
            moved = [
                Change(f, search.now[f.name], found[f.name]) for f in fields if f.name in found
            ]
            return Recourse(int(search.judge([found])[0][0]), moved)
    return None


class _Search:
    def __init__(self, scorer: Scorer, record: Any, fields: Sequence[Field]) -> None:
        self.scorer, self.record, self.now = scorer, record, record["features"]
        steps = int(np.clip(_CANDIDATES // (2 * len(fields) or 1), 8, 128))
        self.paths = [p for f in fields for p in _paths(scorer, f, self.now.get(f.name), steps)]

    def judge(self, candidates: Sequence[Values]) -> tuple[Ints, Floats]:
        """Each one's action, and how far it is from an approval: by its rules, then by its PD."""
        records = [self.record | {"features": self.now | values} for values in candidates]
        scores = self.scorer.score(from_records(self.scorer.schema, records), explain=False)
        action, distance = np.where(scores.default, DECLINE, APPROVE), scores.pd.copy()
        if scores.actions:
            action = scores.actions.action
            distance += (scores.actions.rules >= 0).sum(axis=1) * (action != APPROVE)
        faulty = list(scores.rows.faults)
        action[faulty], distance[faulty] = DECLINE, np.inf
        return action, distance

    def single(self, wanted: int) -> Values | None:
        """The shortest move of one input, for how much that input usually varies."""
        found = []
        for path, (actions, _) in zip(self.paths, self._along(self.paths, {}), strict=True):
            if (k := _first_safe(actions <= wanted)) is not None:
                name, value = path.field.name, path.values[k]
                found.append((abs(value - self.now[name]) / path.unit, name, value))
        return dict([min(found)[1:]]) if found else None

    def joint(self, wanted: int) -> Values | None:
        """The inputs that help most, each going the same share of the way to its best value."""
        chosen: list[_Path] = []
        best: Values = {}
        while len(best) < _MOST_INPUTS:
            if not (paths := [path for path in self.paths if path.field.name not in best]):
                break
            distances = [distance for _, distance in self._along(paths, best)]
            k = int(np.argmin([distance.min() for distance in distances]))
            if not distances[k].min() < self.judge([best])[1][0]:
                break
            chosen.append(paths[k]._replace(values=paths[k].values[: distances[k].argmin() + 1]))
            best[paths[k].field.name] = chosen[-1].values[-1]
            if self.judge([best])[0][0] <= wanted:
                return self._shortened(chosen, wanted)
        return None

    def _shortened(self, paths: list[_Path], wanted: int) -> Values | None:
        candidates: list[Values] = [{} for _ in range(50)]
        for field, values, _ in paths:
            lengths = np.abs(np.array(values) - self.now[field.name])
            reached = lengths.searchsorted(np.linspace(0, lengths[-1], len(candidates)))
            for candidate, k in zip(candidates, reached.tolist(), strict=True):
                candidate[field.name] = values[k]
        first = _first_safe(self.judge(candidates)[0] <= wanted)
        return None if first is None else candidates[first]

    def _along(self, paths: list[_Path], base: Values) -> list[tuple[Ints, Floats]]:
        actions, distances = self.judge(
            [base | {path.field.name: value} for path in paths for value in path.values]
        )
        ends = np.cumsum([len(path.values) for path in paths])[:-1]
        return [*zip(np.split(actions, ends), np.split(distances, ends), strict=True)]


def _first_safe(good: np.ndarray) -> int | None:
    return next((k for k in np.flatnonzero(good).tolist() if good[k : k + _MARGIN + 1].all()), None)


def _paths(scorer: Scorer, field: Field, now: Any, steps: int) -> list[_Path]:
    """Values have three digits: a person can read them, and none is another borrower's extreme."""
    low, high = np.clip(usual_bounds(scorer, field), *valid_range(field)).tolist()
    if type(now) not in (int, float) or now in field.special_codes or not low < high:
        return []
    paths = []
    for end, sign in ((low, -1), (high, 1)):
        reach = abs(end - now) if field.bounds else min(abs(end - now), _REACH * abs(now))
        exact = (now + sign * reach * np.geomspace(0.005, 1, steps)).tolist()
        rounded = (float(f"{round(v) if field.whole else v:.3g}") + 0.0 for v in exact)
        values = [
            value
            for value in dict.fromkeys(rounded)
            if 0 < sign * (value - now) <= reach
            and low <= value <= high
            and value not in field.special_codes
        ]
        if values:
            paths.append(_Path(field, values, high - low))
    return paths
