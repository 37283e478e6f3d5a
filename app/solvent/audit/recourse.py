"""What would change a borrower's action: for the applicant's notice, and for the model's page.

Each candidate is a whole record, scored as the service scores it, so the rules have their say.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from solvent.fields.records import from_records
from solvent.fields.rows import check
from solvent.fields.schema import Field
from solvent.scoring.policy import APPROVE, DECLINE, REFER
from solvent.scoring.results import documents
from solvent.scoring.scorer import Scorer, Scores
from solvent.stress.entities import numbers_of, valid_range
from solvent.stress.limits import usual_bounds
from solvent.training.data.ages import names_an_age
from solvent.training.data.names import words
from solvent.values import Floats, Ints

_MOST_INPUTS, _CANDIDATES = 3, 2000
_MARGIN = 3
"""How many further steps must do as well, so that nobody is sent into a tree's narrow pocket."""
_REACH = 1 / 3
"""The share of its own value by which an input may move, unless the recipe gives it bounds."""
_PAST = re.compile(
    r"arrear|del[ie]n?q|derog|bankrupt|insolven|foreclos|repossess|inquir|enquir|past ?due|since"
    r"|on book|\b(late|missed|defaults?|dpd|ccjs?|n?inq|overdue|ever|previous|prior)\b"
)
"""Words for a record of what has happened, which nobody can change."""
Values = dict[str, float]


class Recourse(NamedTuple):
    to: Values
    result: dict[str, Any]
    """Of the record with those values."""


class _Path(NamedTuple):
    """One input's values in one direction, the nearest first."""

    field: Field
    values: list[float]
    unit: float


def recourses(scorer: Scorer, record: Any) -> list[Recourse]:
    """Changes of one input each, the shortest first; or, if none will do, one of several together.

    They give an approval if any can, and else a referral. For an approved record, they lose it.
    """
    search = _Search(scorer, record)
    for wanted in search.better:
        if changes := search.singles(wanted) or search.joint(wanted):
            scores = search.scores(changes)
            results = documents(scorer, scores, [None] * len(changes))
            return [Recourse(*pair) for pair in zip(changes, results, strict=True)]
    return []


def changeable(scorer: Scorer) -> list[Field]:
    """The inputs that an applicant could change. A recipe's `bounds` say so of any that may move.

    An input that only a rule reads has no known range, and a flag is a fact, not an amount.
    """

    def is_open(field: Field) -> bool:
        named = " ".join(words(f"{field.name} {field.description}"))
        is_fact = names_an_age(field.name) or _PAST.search(named) or field.macro
        is_flag = field.whole and field.seen == (0, 1)
        return not (is_fact or is_flag) and bool(np.isfinite(field.seen).all())

    return [f for f in numbers_of(scorer.schema) if f.movable and (f.bounds or is_open(f))]


def _actions(scores: Scores) -> Ints:
    return scores.actions.action if scores.actions else np.where(scores.default, DECLINE, APPROVE)


class _Search:
    """It lowers a rank: the action's place in `ACTIONS`, negated to search from an approval."""

    def __init__(self, scorer: Scorer, record: Any) -> None:
        self.scorer, self.record, self.now = scorer, record, record["features"]
        self.rows, fields = from_records(scorer.schema, [record]), changeable(scorer)
        steps = int(np.clip(_CANDIDATES // (2 * len(fields) or 1), 8, 128))
        self.paths = [p for f in fields for p in _paths(scorer, f, self.now.get(f.name), steps)]
        action = int(_actions(self.scores([{}]))[0])
        self.sign = -1 if action == APPROVE else 1
        ranks = [-REFER] if action == APPROVE else range(action)
        self.better = ranks if self.paths and not self.rows.faults else []

    def scores(self, candidates: Sequence[Values]) -> Scores:
        schema = self.scorer.schema
        if schema.needs_history:  # its changes and means need the earlier periods
            records = [self.record | {"features": self.now | values} for values in candidates]
            return self.scorer.score(from_records(schema, records), explain=False)
        x = self.rows.inputs.repeat(len(candidates), axis=0)
        places = {name: j for j, name in enumerate(schema.input_names)}
        for row, values in zip(x, candidates, strict=True):
            for name, value in values.items():
                row[places[name]] = value
        return self.scorer.score(check(schema, x, defaultdict(list)), explain=False)

    def judge(self, candidates: Sequence[Values]) -> tuple[Ints, Floats]:
        """Each one's rank, and how far it is from the lowest: by its rules, then by its PD."""
        scores = self.scores(candidates)
        action, distance = _actions(scores), scores.pd
        if scores.actions:
            distance = distance + (scores.actions.rules >= 0).sum(axis=1) * (action != APPROVE)
        rank, distance = self.sign * action.astype(np.int64), self.sign * distance
        faulty = list(scores.rows.faults)
        rank[faulty], distance[faulty] = DECLINE, np.inf
        return rank, distance

    def singles(self, wanted: int) -> list[Values]:
        """Each input's shortest move, by its length for how much that input usually varies."""
        found = []
        for path, (ranks, _) in zip(self.paths, self._along(self.paths, {}), strict=True):
            if (k := _first_safe(ranks <= wanted)) is not None:
                name, value = path.field.name, path.values[k]
                found.append((abs(value - self.now[name]) / path.unit, name, value))
        shortest: Values = {}
        for _, name, value in sorted(found):
            shortest.setdefault(name, value)
        return [{name: value} for name, value in shortest.items()]

    def joint(self, wanted: int) -> list[Values]:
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
        return []

    def _shortened(self, paths: list[_Path], wanted: int) -> list[Values]:
        candidates: list[Values] = [{} for _ in range(50)]
        for field, values, _ in paths:
            lengths = np.abs(np.array(values) - self.now[field.name])
            reached = lengths.searchsorted(np.linspace(0, lengths[-1], len(candidates)))
            for candidate, k in zip(candidates, reached.tolist(), strict=True):
                candidate[field.name] = values[k]
        first = _first_safe(self.judge(candidates)[0] <= wanted)
        return [] if first is None else [candidates[first]]

    def _along(self, paths: list[_Path], base: Values) -> list[tuple[Ints, Floats]]:
        ranks, distances = self.judge(
            [base | {path.field.name: value} for path in paths for value in path.values]
        )
        ends = np.cumsum([len(path.values) for path in paths])[:-1]
        return [*zip(np.split(ranks, ends), np.split(distances, ends), strict=True)]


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
