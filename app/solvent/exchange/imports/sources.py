"""A model's file or fitted object: which library made it, and that library's reader."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from solvent import limits
from solvent.errors import InputError
from solvent.exchange.imports import catboost, lightgbm, optbinning, points, ubjson, xgboost
from solvent.exchange.imports.foreign import Columns, ForeignModel
from solvent.tables.reading import Table

_KINDS = (
    "Solvent imports XGBoost's JSON or UBJSON, LightGBM's text, CatBoost's JSON, and points tables "
    "in CSV or xlsx."
)
_OTHER_FORMATS = {
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "is a pickle, which can run code, so it "
    "is never opened. Load it yourself, and give the object to `solvent.import_model`, or write it "
    "with the library's `save_model`.",
    (b"CBM1",): "is in CatBoost's binary format. Write it with `save_model(path, format='json')`.",
    (b"booster[0]", b'[\n  { "nodeid"'): "is from XGBoost's `dump_model`, which leaves out part of "
    "the model. Write it with `save_model('model.json')`.",
    (b"binf",): "is in XGBoost's old binary format. Write it with `save_model('model.json')`.",
}
_WRAPPERS = {
    "best_estimator_": "Give its `best_estimator_`.",
    "steps": "Give its last step, `pipeline[-1]`, with the rows as the steps before leave them.",
}
_ANY_OTHER = (
    "Solvent imports models of XGBoost, LightGBM, CatBoost and OptBinning. For any other, put its "
    "scores in a column, and compare with `train(..., benchmark=COLUMN)`."
)
_MOST_BYTES = 512 * limits.MB


@dataclass(frozen=True)
class ModelFile:
    """A model as bytes, which are kept with the version."""

    name: str
    content: bytes
    missing: float = np.nan
    """An XGBoost classifier's value for a gap."""

    @classmethod
    def read(cls, path: Path) -> "ModelFile":
        try:
            limits.require(path.stat().st_size, _MOST_BYTES, f"{path} has more than {{}} bytes")
            return cls(path.name, path.read_bytes())
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from error

    @classmethod
    def of(cls, fitted: Any) -> "ModelFile":
        """A fitted object, through its library's own way to write it down."""
        if isinstance(fitted, dict) and "basepoints" in fitted:  # scorecardpy's card
            import pandas as pd

            fitted = pd.concat(fitted)
        libraries = {kind.__module__.partition(".")[0] for kind in type(fitted).__mro__}
        if not libraries & {"xgboost", "lightgbm", "catboost", "optbinning", "pandas", "polars"}:
            wrappers = (advice for part, advice in _WRAPPERS.items() if hasattr(fitted, part))
            advice = next(wrappers, _ANY_OTHER)
            raise InputError(f"A {type(fitted).__name__} cannot be imported. {advice}")
        try:
            return cls._written(fitted, libraries)
        except InputError:
            raise
        except Exception as error:  # each library has its own error for a model that is not fitted
            raise InputError(f"This {type(fitted).__name__} cannot be saved: {error}") from error

    @classmethod
    def _written(cls, fitted: Any, libraries: set[str]) -> "ModelFile":
        if "xgboost" in libraries:
            if hasattr(fitted, "get_booster"):
                missing = np.nan if fitted.missing is None else float(fitted.missing)
                return cls("model.ubj", bytes(fitted.get_booster().save_raw("ubj")), missing)
            booster = fitted.copy()
            booster.set_attr(best_iteration=None)  # a bare booster predicts with all of its trees
            return cls("model.ubj", bytes(booster.save_raw("ubj")))
        if "lightgbm" in libraries:
            booster = fitted.booster_ if hasattr(type(fitted), "booster_") else fitted
            return cls("model.txt", booster.model_to_string().encode())
        if "catboost" in libraries:
            if fitted.get_cat_feature_indices():
                names = [fitted.feature_names_[j] for j in fitted.get_cat_feature_indices()]
                raise catboost.not_numbers("categorical", names)
            with tempfile.TemporaryDirectory() as folder:
                fitted.save_model(str(path := Path(folder, "model.json")), format="json")
                return cls.read(path)
        if "pandas" in libraries:  # OptBinning's table has arrays in its cells
            return cls("points.csv", fitted.to_csv(index=False).encode())
        table = optbinning.table_of(fitted) if "optbinning" in libraries else fitted
        return cls("points.csv", table.write_csv().encode())

    def readings(self, columns: Columns, codes: Sequence[float] = ()) -> list[ForeignModel]:
        """The ways in which its library would score with it, the usual one first."""
        content = self.content.removeprefix(b"\xef\xbb\xbf").lstrip()
        for starts, why in _OTHER_FORMATS.items():
            if content.startswith(starts):
                raise InputError(f"{self.name} {why}")
        if content.startswith((b"tree\n", b"tree\r\n")):
            with self._damaged("LightGBM model"):
                return [lightgbm.read(content.decode(), columns)]
        if not content.startswith(b"{"):
            try:
                table = Table(self.content, inputs_only=True, amounts=points.NUMBERS).read()
            except InputError as error:
                raise InputError(f"{self.name} is no model. {_KINDS} ({error})") from error
            if not points.is_points_table(table):
                raise InputError(f"{self.name} is no model. {_KINDS} {points.LAYOUTS}")
            with self._damaged("points table"):
                return [points.read(table, columns, codes)]
        with self._damaged("model"):
            binary = content[1:2] in (b"L", b"l", b"I", b"U", b"i")
            document = ubjson.loads(content) if binary else json.loads(content)
            if "learner" in document:
                return list(xgboost.read(document, columns, self.missing))
            if "features_info" in document:
                return [catboost.read(document, columns)]
        raise InputError(f"{self.name} is no model that a library's `save_model` wrote. {_KINDS}")

    @contextmanager
    def _damaged(self, what: str) -> Iterator[None]:
        try:
            yield
        except (
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            ArithmeticError,
            RecursionError,
            SyntaxError,
        ) as error:
            why = f"it lacks {error}" if isinstance(error, KeyError) else str(error).splitlines()[0]
            raise InputError(
                f"{self.name} is not a whole {what}: it is truncated or damaged ({why}). "
                "Save or copy it again."
            ) from error
