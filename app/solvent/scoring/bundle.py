"""The bundle: a whole model as JSON and NumPy arrays. Loading one runs none of its content."""

import hashlib
import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from solvent.errors import BundleError
from solvent.fields.schema import Schema
from solvent.notes import Note
from solvent.scoring.boundary import Boundary
from solvent.scoring.forms.base import AnyForm
from solvent.scoring.policy import Policy
from solvent.scoring.rating import RatingScale
from solvent.scoring.reasons import ReasonRules
from solvent.scoring.tallies import Tally
from solvent.scoring.target import Target
from solvent.scoring.upgrades import upgraded
from solvent.stats.drift import Bins
from solvent.stats.performance import Performance
from solvent.stats.strategy import Strategy
from solvent.values import Floats, Frozen, Ints

FORMAT = 2
_MANIFEST, _MODEL, _ARRAYS = "manifest.json", "model.json", "arrays.npz"


class Card(Frozen):
    """What a caller may know about a model. It holds no borrower's data."""

    description: str = ""
    learners: dict[str, float]
    """Each member's weight in the pool."""
    simulated: bool = False
    training_rows: int
    data_sha256: str
    evaluated_on: str
    performance: Performance
    notes: tuple[Note, ...] = ()

    @property
    def imported(self) -> bool:
        """Whether the model was fitted elsewhere."""
        return any(note.code == "imported" for note in self.notes)


class Baseline(Frozen):
    """The training population, for drift monitoring."""

    pd: Bins
    fields: tuple[Bins, ...]
    tallies: tuple[Tally, ...] = ()
    """For each field of an additive model, the rows on each line of its points table."""
    strategy: Strategy | None = None
    """Of the rows that the model was judged on."""
    out_of_fold: Strategy | None = None
    """Of the rows that its threshold was chosen on."""
    fingerprints: Ints | None = None


class Revision(Frozen):
    """How a version was made from another, with no fitting."""

    parent: int
    fitted: int
    """The version that was trained or imported, whose report validates the model."""
    changes: tuple[str, ...]
    recalibrated: bool = False
    """In this revision or an earlier one."""


class Check(Frozen):
    """Rows with the results that they had when the model was approved."""

    rows: Floats
    pd: Floats
    shap: Floats
    distance: Floats


class Bundle(Frozen):
    target: Target
    fields: Schema
    form: AnyForm
    """The log-odds of the calibrated PD."""
    threshold: float
    scale: RatingScale
    reference: Floats
    """The training rows that SHAP values are measured against, in order of rising PD."""
    boundary: Boundary
    baseline: Baseline
    card: Card
    reasons: ReasonRules = ReasonRules()
    policy: Policy | None = None
    revision: Revision | None = None
    check: Check | None = None

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in self.pack().items():
            (folder / name).write_bytes(content)

    @classmethod
    def load(cls, folder: Path, recipe: str | None = None) -> "Bundle":
        try:
            files = {name: (folder / name).read_bytes() for name in (_MANIFEST, _MODEL, _ARRAYS)}
        except OSError as error:
            absent = Path(error.filename).name
            raise BundleError(f"This is not a Solvent bundle: it has no {absent}.") from error
        return cls.unpack(files, recipe)

    def pack(self) -> dict[str, bytes]:
        """The bundle's files, by name. The same model always gives the same bytes."""
        arrays: dict[str, Any] = {}
        document = self.model_dump(context=arrays)
        buffer = io.BytesIO()
        np.savez_compressed(buffer, allow_pickle=False, **arrays)
        files = {_MODEL: json.dumps(document).encode(), _ARRAYS: buffer.getvalue()}
        return files | {_MANIFEST: _manifest(files, FORMAT)}

    @classmethod
    def unpack(cls, files: dict[str, bytes], recipe: str | None = None) -> "Bundle":
        """The registered `recipe` completes a bundle of format 1."""
        try:
            if (stated := json.loads(files[_MANIFEST])["format"]) not in range(1, FORMAT + 1):
                raise BundleError(
                    f"The bundle has format {stated}; this release reads up to {FORMAT}."
                )
            if files[_MANIFEST] != _manifest(files, stated):
                raise BundleError("The bundle is damaged: its checksums do not match.")
            with np.load(io.BytesIO(files[_ARRAYS]), allow_pickle=False) as stored:
                arrays = dict(stored)
            document = upgraded(json.loads(files[_MODEL]), arrays, stated, recipe)
            return cls.model_validate(document, context=arrays)
        except (ValueError, KeyError, TypeError) as error:
            raise BundleError(f"The bundle is damaged ({type(error).__name__}).") from error


def _manifest(files: dict[str, bytes], stated: int) -> bytes:
    checksums = {name: hashlib.sha256(files[name]).hexdigest() for name in (_MODEL, _ARRAYS)}
    return json.dumps({"format": stated, "sha256": checksums}).encode()
