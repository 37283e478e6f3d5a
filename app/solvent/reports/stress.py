"""The report of a stress test: the boundary, the entities and their moves, and the watch list."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup

from solvent.reports import charts
from solvent.reports.html import render
from solvent.scoring.scorer import Scorer
from solvent.stress.advice import shortest_move
from solvent.stress.entities import Entities
from solvent.stress.limits import Bounds
from solvent.stress.results import document
from solvent.stress.scenarios import StressTest
from solvent.values import Floats, Ints

_MOST_POINTS, _MOST_ARROWS, _MOST_ROWS = 1500, 40, 500


@dataclass(frozen=True)
class View:
    """Two axes on which the boundary is a line, and every entity lies on its true side of it.

    Across is one field. Up is all the rest of the distance, which for a model of two numbers is
    the other one, in its own units.
    """

    scorer: Scorer
    field: int

    def _slope(self, j: int) -> float:
        boundary = self.scorer.bundle.boundary
        return float(boundary.weights[j] / boundary.scales[j] / boundary.norm)

    @property
    def other(self) -> int | None:
        boundary, schema = self.scorer.bundle.boundary, self.scorer.schema
        rest = [j for j in np.flatnonzero(boundary.weights).tolist() if j != self.field]
        return rest[0] if len(rest) == 1 and not boundary.equation(schema).shifts else None

    def height(self, across: Floats, distance: Floats | float) -> Floats:
        typical = self.scorer.schema.typical
        rest = distance - self._slope(self.field) * (across - typical[self.field])
        if (j := self.other) is not None:
            base = self.scorer.bundle.boundary.plane_distance(typical[None])[0]
            rest = typical[j] + (rest - base) / self._slope(j)
        return np.asarray(rest)

    def points(self, x: Floats) -> Floats:
        field, column = self.scorer.schema.fields[self.field], x[:, self.field]
        across = np.where(field.ordinary(column), column, field.typical)
        return np.array(
            [across, self.height(across, self.scorer.bundle.boundary.plane_distance(x))]
        )

    def label(self, j: int | None) -> str:
        if j is None:
            return "The other fields, in units of distance"
        field = self.scorer.schema.fields[j]
        return charts.short(field.description or field.name, 50)


def stress_page(test: StressTest) -> str:
    entities, found = test.portfolio.entities, document(test)
    scorer, top = entities.scorer, test.ranking[: min(test.plan.top, _MOST_ROWS)]
    ways, moved, ends = [], list[int](), []
    for row in top.tolist():
        entity = entities.rows(np.array([row]))
        bounds = Bounds.of(entity)
        point = shortest_move(entity, bounds)
        ways.append({} if point is None else _largest(entity, point, bounds))
        if point is not None and len(moved) < _MOST_ARROWS:
            moved.append(row)
            ends.append(entity.moved({k: point[k : k + 1] for k in range(len(point))})[0])

    weights = np.abs(scorer.bundle.boundary.weights)
    after = np.reshape(ends, (len(ends), len(weights)))
    drawn = [_chart(test, int(weights.argmax()), np.array(moved, int), after, charts.GREEN)]
    for outcome in test.outcomes:
        crossed = (test.before.distance < 0) != (outcome.after.distance < 0)
        rows = _some(test.ranking[crossed[test.ranking]], _MOST_ARROWS)
        after = entities.rows(rows).moved({k: to[rows] for k, to in outcome.to.items()})
        shocked = [
            any(entities.numbers[k].name in f.sources for k in outcome.to)
            for f in scorer.schema.fields
        ]
        field = int((weights * shocked if (weights * shocked).any() else weights).argmax())
        drawn.append(_chart(test, field, rows, after, charts.ORANGE))
    return render(
        "stress.html",
        **found | {"watch_list": list(zip(found["watch_list"], ways, strict=False))},
        card=scorer.bundle.card,
        charts=drawn,
    )


def _largest(entity: Entities, point: Floats, bounds: Bounds) -> dict[str, tuple[float, float]]:
    """The present and the new value of each input that moves, the largest move first."""
    sizes = (point - bounds.now) ** 2 * entity.costs[0]
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist()
    return {entity.numbers[k].name: (bounds.now[k], point[k]) for k in order}


def _some(rows: Ints, most: int) -> Ints:
    return np.asarray(rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)])


def _chart(test: StressTest, field: int, rows: Ints, after: Floats, colour: str) -> Markup:
    entities = test.portfolio.entities
    if not entities.scorer.bundle.boundary.weights.any():
        return Markup()
    view, shown = View(entities.scorer, field), _some(test.ranking, _MOST_POINTS)
    points, distressed = view.points(entities.x[shown]), test.before.distance[shown] < 0
    starts, ends = view.points(entities.x[rows]), view.points(after)
    # Far outliers are left outside the frame, or they would squash everyone else into a dot.
    low, middle, high = np.quantile(points, [0.05, 0.5, 0.95], axis=1)[:, :, None]
    reach = np.where(high > low, 2 * (high - low), np.inf)
    edge = np.array([middle[0], view.height(middle[0], 0.0)])
    framed = np.hstack(
        [np.hstack([points, starts, ends]).clip(middle - reach, middle + reach), edge]
    )
    margin = 0.05 * np.where(np.ptp(framed, axis=1) > 0, np.ptp(framed, axis=1), 10)
    across, up = np.array([framed.min(axis=1) - margin, framed.max(axis=1) + margin]).T

    with charts.figure(6.2, 4.2) as figure:
        axes = figure.subplots()
        for side, name, ink in (
            (~distressed, "Solvent", charts.BLUE),
            (distressed, "Distressed", charts.RED),
        ):
            axes.plot(*points[:, side], "o", ms=3, mew=0, alpha=0.6, color=ink, label=name)
        axes.plot(across, view.height(across, 0.0), color="black", lw=1.2, label="Boundary")
        if len(rows):
            style: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "zorder": 3}
            axes.quiver(*starts, *(ends - starts), color=colour, width=0.003, **style)
        axes.set(xlim=across, ylim=up, xlabel=view.label(field), ylabel=view.label(view.other))
        figure.legend(loc="outside upper center", ncols=3)
        return charts.svg(figure)
