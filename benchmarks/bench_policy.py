"""What twenty rules cost a call and a file, and how long a revision takes."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.figures import Figure, seconds
from benchmarks.load import solvent_server
from benchmarks.models import records, train_on
from solvent import Model
from solvent.batch.files import score_file
from solvent.lifecycle.promotion import promote
from solvent.lifecycle.registration import register
from solvent.registry.catalogue import Catalogue
from solvent.settings import Settings
from solvent.training.assembly import Trained

SUBJECTS = (("HMEQ", "scorecard"), ("Credit card", "auto"))
"""A small scorecard is the quickest model, and so the one on which rules weigh most."""
ROWS, ROUNDS, SECONDS = 500_000, 5, 2
PLAIN = "the same model with no policy"


def run() -> Iterator[Figure]:
    for name, learner in SUBJECTS:
        trained, frame = train_on(name, model={"learners": [learner]})
        with TemporaryDirectory() as scratch:
            yield from _figures(f"{name}, {learner}", trained, frame, Path(scratch))


def twenty_rules(trained: Trained) -> dict:
    """Each tests two values, and holds for about one applicant in fifty."""
    schema, x = trained.scorer.schema, trained.candidate.dataset.train
    x = x.columns(trained.candidate.ensemble.selected).x
    numbers = [j for j, field in enumerate(schema.fields) if field.kind == "number"]
    rules = []
    for k in range(20):
        j = numbers[k % len(numbers)]
        limit = np.nanquantile(x[:, j], 0.96 + k / 1000)
        when = f'"{schema.names[j]}" > {limit} AND pd > {0.05 + k / 200}'
        action = ("decline", "refer")[k % 2]
        rules.append({"code": f"R{k:02}", "when": when, "action": action, "reason": "Over a limit"})
    return {"approve": {"approval_rate": 0.7}, "refer": {"approval_rate": 0.8}, "rules": rules}


def _figures(title: str, trained: Trained, frame: pl.DataFrame, folder: Path) -> Iterator[Figure]:
    name, homes = trained.scorer.name, [folder / "plain", folder / "ruled"]
    plain, ruled = catalogues = [Catalogue(Settings(home=home)) for home in homes]
    for catalogue in catalogues:
        register(catalogue, trained, files={"report.html": ""})
    revise = partial(Model(ruled, ruled.load(name)).revise, policy=twenty_rules(trained))
    took = seconds(revise, 1)
    yield Figure(f"{title}: seconds to revise the policy", took, goal="< 2", met=took < 2)
    promote(ruled, name, 2)

    source, scorers = folder / "rows.csv", [catalogue.load(name) for catalogue in catalogues]
    frame.sample(ROWS, with_replacement=True, seed=0).write_csv(source)
    runs = [partial(score_file, scorer, source, folder / "out.csv") for scorer in scorers]
    without, ours = ROWS / np.min([[seconds(run, 1) for run in runs] for _ in range(3)], axis=0)
    yield Figure.ratio(f"{title}: rows per second, twenty rules", ours, PLAIN, without, 0.85)

    sent = records(trained.scorer.schema, frame.head(2000))
    with (
        solvent_server(plain, name, sent, homes[0]) as first,
        solvent_server(ruled, name, sent, homes[1]) as second,
    ):
        rounds = [
            [server.load(32, SECONDS).per_second for server in (first, second)]
            for _ in range(1 + ROUNDS)
        ]
    without, ours = np.median(rounds[1:], axis=0)  # the first round warms them up
    yield Figure.ratio(f"{title}: calls per second, twenty rules", ours, PLAIN, without, 0.85)
