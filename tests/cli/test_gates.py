"""What stands between a file and a served model: questions, and the verdict."""

import shlex
import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest

from solvent import ConflictError, train
from solvent.registry.catalogue import Catalogue
from solvent.store import promotions
from tests.training.simulated import book

QUICK = ("--name", "m", "--learner", "logistic")
NOISE = book(1000).with_columns(default=np.arange(1000) % 5 == 0)


def aliases():
    return Catalogue().listed("m").aliases


def test_the_last_line_of_a_stop_settles_it(home, solvent, tmp_path):
    frame = book(1500).with_columns(pl.col("default").alias("loss given"), ok=1 - pl.col("default"))
    with closing(sqlite3.connect(tmp_path / "my loans.db")) as database:
        frame.drop("default").to_pandas().to_sql("loans", database, index=False)
    source = (f"sqlite:///{tmp_path}/my loans.db", "--query", "SELECT * FROM loans")
    stopped = solvent("train", *source, "--target", "ok", *QUICK)
    assert stopped.status == 1
    assert "2 questions" in stopped.err
    program, *arguments = shlex.split(stopped.err.splitlines()[-1])
    assert [program, *arguments[-4:]] == ["solvent", "--positive", "0", "--ignore", "loss given"]
    assert solvent(*arguments).status == 0
    assert aliases() == {"champion": 1}


def test_a_failed_version_is_served_only_by_force_and_a_withdrawn_model_not_at_all(
    home, solvent, tmp_path
):
    NOISE.write_csv(tmp_path / "noise.csv")
    failed = solvent("train", tmp_path / "noise.csv", "--target", "default", *QUICK, "--promote")
    assert (failed.status, aliases()) == (3, {})
    for flags in ((), ("--force",), ("--reason", "why"), ("--force", "--reason", " ")):
        assert "--force --reason" in solvent("promote", "m", 1, *flags).err
    options = {"target": "default", "name": "m", "learner": "logistic"}
    with pytest.raises(ConflictError, match="failed its validation"):
        train(NOISE, promote=True, **options)
    train(book(1500), **options)
    assert aliases() == {"champion": 3}

    assert solvent("promote", "m", 1, "--force", "--reason", "A drill").status == 0
    last = promotions.history(Catalogue().database, "m")[-1]
    assert (last.version, last.reason) == (1, "A drill")

    Catalogue().registry.set_alias("m", None, "champion", "someone")
    train(book(1500), **options)
    assert aliases() == {}
