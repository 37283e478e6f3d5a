"""Simulated tables of shapes that the public sets do not have."""

import numpy as np
import polars as pl

SHAPES = {
    "5 fields": {"rows": 20_000, "numbers": 5},
    "500 fields": {"rows": 10_000, "numbers": 500},
    "categories and gaps": {"rows": 20_000, "numbers": 10, "categories": 10, "gaps": 0.4},
}


def table(rows: int, numbers: int, categories: int = 0, gaps: float = 0.0) -> pl.DataFrame:
    """Effects fade from field to field, and have bends and interactions. A category has 200
    levels."""
    random = np.random.default_rng(0)
    x = random.normal(size=(numbers, rows))
    effects = np.tanh(x) + 0.3 * np.abs(x) + 0.5 * x * np.roll(x, 1, axis=0)
    log_odds = -3.0 + (1 / np.arange(1, numbers + 1)) @ effects
    columns = {f"x{j}": column.round(3) for j, column in enumerate(x)}
    for j in range(categories):
        level = (200 * random.random(rows) ** 2).astype(int)
        log_odds += random.normal(0, 0.5 / (j + 1), 200)[level]
        columns[f"c{j}"] = "k" + pl.Series(level).cast(pl.String)
    frame = pl.DataFrame(columns)
    if gaps:
        frame = frame.select(pl.when(pl.Series(random.random(rows) > gaps)).then(c) for c in frame)
    return frame.with_columns(default=(random.logistic(size=rows) < log_odds).astype(int))
