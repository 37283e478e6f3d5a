"""Small simulated loan books, whose true PDs are known."""

import numpy as np
import polars as pl
import pytest

from solvent.errors import OpenQuestionsError
from solvent.stats.odds import sigmoid
from tests.support import dataset_of

LOGISTIC = {"learners": ["logistic"]}


def book(rows=3000, seed=0, extra=0.0):
    """`extra` is added to the log-odds."""
    random = np.random.default_rng([seed, 77])
    burden, score = random.beta(2, 3, rows).round(3), random.normal(600, 40, rows).round()
    pd = sigmoid(-2.9 + 3 * burden - (score - 600) / 45 + extra)
    return pl.DataFrame({"burden": burden, "score": score, "default": random.binomial(1, pd)})


def stop_for(frame, **sections):
    with pytest.raises(OpenQuestionsError) as stopped:
        dataset_of(frame, **sections)
    return stopped.value


def field_of(dataset, name):
    return dataset.schema.fields[dataset.schema.names.index(name)]


def loan_histories(hazard, repayment=0.0, loss=0.0, loans=4000, months=16, seed=0):
    """Each month a loan defaults, or else is repaid, or else is lost, with these chances.

    The month of a default or a repayment has a row. A lost loan simply has no more.
    """
    random, parts = np.random.default_rng(seed), []
    size, alive = random.lognormal(size=loans).round(3), np.arange(loans)
    bad = closed = np.zeros(loans, int)
    for month in range(months):
        when = f"{2020 + month // 12}-{month % 12 + 1:02}"
        columns = {"loan": alive, "size": size[alive], "default": bad, "closed": closed}
        parts.append(pl.DataFrame(columns).with_columns(month=pl.lit(when)))
        alive = alive[(bad + closed == 0) & (random.random(len(alive)) >= loss)]
        bad = random.binomial(1, hazard, len(alive))
        closed = random.binomial(1, repayment, len(alive)) * (1 - bad)
    return pl.concat(parts)
