"""Times forms' explanations. As a script it runs under either release, whose forms are alike."""

import pickle
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from solvent.scoring.forms import FORMS

BATCH = 100
_SECONDS = 0.5


def rate(explain: Callable, batches: Iterable) -> float:
    """Rows per second of CPU. No batch goes through twice, which would flatter a cache."""
    start, rows = time.process_time(), 0
    for batch in batches:
        explain(batch)
        rows += len(batch)
        if time.process_time() - start > _SECONDS:
            break
    return rows / (time.process_time() - start)


def measure(form: dict, reference: np.ndarray, x: np.ndarray) -> tuple[float, np.ndarray]:
    """The rate, and the SHAP values of a few rows that first load the kernels."""
    explain = FORMS[form["kind"]].model_validate(form).explainer(reference)
    values = explain(x[:10]).values
    return rate(explain, (x[k : k + BATCH] for k in range(10, len(x), BATCH))), values


if __name__ == "__main__":
    case = pickle.loads(Path(sys.argv[1]).read_bytes())
    sys.stdout.buffer.write(pickle.dumps(measure(*case)))
