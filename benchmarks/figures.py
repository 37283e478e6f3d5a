"""What a benchmark reports, and how it takes a time."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Figure:
    work: str
    """With its unit."""
    ours: float
    against: str = "–"
    theirs: float | None = None
    goal: str = ""
    met: bool | None = None

    @classmethod
    def ratio(
        cls,
        work: str,
        ours: float,
        against: str,
        theirs: float,
        at_least: float | None = None,
        at_most: float | None = None,
    ) -> "Figure":
        """A figure whose goal is on `ours / theirs`."""
        if at_least is not None:
            return cls(work, ours, against, theirs, f"≥ {at_least:g}×", ours >= at_least * theirs)
        if at_most is not None:
            return cls(work, ours, against, theirs, f"≤ {at_most:g}×", ours <= at_most * theirs)
        return cls(work, ours, against, theirs)

    def row(self) -> str:
        theirs = (
            ["–", "–"]
            if not self.theirs
            else [_number(self.theirs), f"{self.ours / self.theirs:.3g}×"]
        )
        verdict = {True: "met", False: "**missed**", None: ""}[self.met]
        cells = [self.work, _number(self.ours), self.against, *theirs, self.goal, verdict]
        return f"| {' | '.join(cells)} |"


HEADING = (
    "| Work | Solvent | Against | Its figure | Ratio | Goal | |\n|---|--:|---|--:|--:|---|---|"
)


def _number(value: float) -> str:
    return (
        f"{value:,.0f}"
        if abs(value) >= 100
        else f"{value:.4f}"
        if abs(value) < 1
        else f"{value:.3g}"
    )


def print_grid(corner: str, columns: Sequence[str], rows: Mapping[str, Iterable]) -> None:
    """A table whose cells are each a number, or several."""
    print(f"\n| {corner} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, cells in rows.items():
        texts = (" / ".join(map(_number, np.atleast_1d(cell))) for cell in cells)
        print(f"| {name} | {' | '.join(texts)} |", flush=True)


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best of several runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
