"""A bundle as an MLflow `pyfunc` model."""

import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import pandas as pd
import pyarrow as pa
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

from solvent.scoring.bundle import Bundle
from solvent.scoring.results import score_frame
from solvent.scoring.scorer import Scorer
from solvent.tables.memory import from_memory

# Solvent is on no package index, so naming it here would install a stranger's package.
_REQUIREMENTS = ("mlflow", "numba", "numpy", "pandas", "polars", "pyarrow", "pydantic")
# `mlflow models serve` writes NaN as it is, which is not JSON. These types' gaps become null.
_NULLABLE = {
    pa.float64(): pd.Float64Dtype(),
    pa.int64(): pd.Int64Dtype(),
    pa.large_string(): pd.StringDtype(),
}


def save_model(bundle: Bundle, folder: Path) -> None:
    """Write the MLflow model to `folder / "model"`."""
    bundle.save(folder / "bundle")
    with warnings.catch_warnings():
        # Given an example, MLflow would load the model again to try it, which training has done.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        mlflow.pyfunc.save_model(
            str(folder / "model"),
            loader_module=__name__,
            data_path=str(folder / "bundle"),
            signature=_signature(bundle),
            pip_requirements=[f"{name}=={version(name)}" for name in _REQUIREMENTS],
        )


def _signature(bundle: Bundle) -> ModelSignature:
    """Solvent checks the inputs' types itself: MLflow would refuse an integer for a double."""
    schema = bundle.fields
    keys = [name for name in (schema.id_column or "id", schema.time_column) if name]
    inputs = [ColSpec(AnyType(), name) for name in schema.input_names] + [
        ColSpec(AnyType(), name, required=schema.needs_history)
        for name in keys
        if name not in schema.input_names
    ]
    numbers = ("pd", "points", "stress_distance", "stress_score")
    outputs = [ColSpec("double", name) for name in numbers]
    outputs += [ColSpec("string", "label"), ColSpec("long", "grade")]
    explain = ParamSchema([ParamSpec("explain", "boolean", True)])
    return ModelSignature(Schema([*inputs]), Schema([*outputs]), explain)


class _Model:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer

    def get_raw_model(self) -> "_Model":
        """MLflow's way round its own check of each cell, which `predict` makes needless."""
        return self

    def predict(self, data: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """The columns of a scored file, but for the version, which MLflow does not pass on."""
        scored = score_frame(self._scorer, from_memory(data), (params or {}).get("explain", True))
        return (
            scored.drop("model_version").to_pandas(types_mapper=_NULLABLE.get).set_axis(data.index)
        )


def _load_pyfunc(path: str) -> _Model:
    return _Model(Scorer.load(Path(path), "", 0))
