"""Each feature through each interface, small and large, as a caller times it."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import features
from benchmarks.figures import Figure, print_grid, seconds
from benchmarks.models import registered, subject

SHAPES = ("5 fields", "Credit card", "categories and gaps", "500 fields")


def run() -> Iterator[Figure]:
    columns = []
    for shape in SHAPES:
        with TemporaryDirectory() as scratch:
            user = features.User(registered(Path(scratch, "home"), [shape]))
            columns.append(_times(features.of_a_model(user, subject(shape))))
    print_grid("Milliseconds", SHAPES, {work: [c[work] for c in columns] for work in columns[0]})

    with TemporaryDirectory() as scratch:
        user = features.User(registered(Path(scratch, "home"), []))
        times = _times(features.of_the_samples(user))
        print_grid("On the samples", ["Milliseconds"], {work: [ms] for work, ms in times.items()})
        helped = seconds(user.command("--help"))
    yield Figure("`solvent --help` (s)", helped, goal="at once")


def _times(works: features.Works) -> dict[str, float]:
    """A command is run once, since its start is part of the wait."""
    return {
        name: 1000 * (seconds(work, 1) if name.startswith("`solvent ") else _median(work))
        for name, work in works
    }


def _median(work: Callable[[], object]) -> float:
    """Once the first call has started whatever it needs. Longer work is timed once."""
    count = 21 if seconds(work, 1) < 0.05 else 1
    return sorted(seconds(work, 1) for _ in range(count))[count // 2]
