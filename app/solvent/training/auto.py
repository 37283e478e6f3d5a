"""The default model: a log-odds pool of members whose SHAP values are exact.

A smooth additive model, symmetric trees and greedy trees err in different ways, so their pool
beats each of them. Where the signal is weak, the pool leans on the additive model and on its
copy that is held to each field's own direction, and trees that add nothing out of fold are left
out. The settings follow from the data's size and shape alone.
"""

from typing import Any

import numpy as np

from solvent.training.sample import Sample


def auto_settings(sample: Sample) -> dict[str, dict[str, Any]]:
    """By learner. The trees' SHAP tables take at most 49 MB between them."""
    rows, fields = sample.x.shape
    evidence = float(sample.weight.sum() * min(sample.rate, 1 - sample.rate))

    def by_rows(small: float, large: float) -> float:
        """From the value at 5,000 rows to that at 500,000, evenly in the logarithm."""
        return round(float(np.interp(np.log(rows), np.log([5e3, 5e5]), [small, large])), 3)

    return {
        "smooth": {
            "pieces": int(np.clip(1500 // fields, 3, 8)),
            "rises": int(np.clip(200 // fields, 1, 8)),
        },
        "symmetric": {
            "rounds": 600,
            "table_mb": 28.0,
            "max_depth": 5 if rows < 10_000 else 6,
            "learning_rate": by_rows(0.05, 0.2),
            "reg_lambda": round(float(np.clip(evidence**1.5 / 100_000, 0.1, 10)), 2),
            "colsample_bylevel": round(min(by_rows(1, 0.3), 50 / fields), 3),
            "max_bin": 126,
        },
        "xgboost": {
            "rounds": 300,
            "table_mb": 21.0,
            "max_depth": 6 if rows < 10_000 else 5,
            "learning_rate": by_rows(0.12, 0.2),
            "reg_lambda": by_rows(2, 20),
            "min_child_weight": by_rows(0.1, 5),
            "colsample_bynode": round(min(0.3, 2 / fields**0.5), 3),
            "max_bin": 64,
        },
    }
