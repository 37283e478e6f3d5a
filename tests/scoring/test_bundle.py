import json

import numpy as np
import pytest

from solvent.errors import BundleError
from solvent.scoring.bundle import Bundle
from solvent.scoring.scorer import Scorer


def test_a_saved_bundle_gives_the_same_results_and_the_same_bytes(mortgage, tmp_path):
    mortgage.bundle.save(tmp_path)
    loaded, x = Scorer.load(tmp_path, "mortgage", 1), mortgage.bundle.reference
    np.testing.assert_array_equal(loaded.explain(x).values, mortgage.scorer.explain(x).values)
    assert loaded.bundle.pack() == mortgage.bundle.pack()


@pytest.mark.parametrize("name", ["manifest.json", "model.json", "arrays.npz"])
def test_any_changed_byte_is_refused(mortgage, name):
    files = mortgage.bundle.pack()
    for at in np.linspace(0, len(files[name]) - 1, 60).astype(int):
        changed = bytearray(files[name])
        changed[at] ^= 1
        with pytest.raises(BundleError):
            Bundle.unpack(files | {name: bytes(changed)})


def test_a_later_format_is_named(mortgage):
    files = mortgage.bundle.pack() | {"manifest.json": json.dumps({"format": 99}).encode()}
    with pytest.raises(BundleError, match="format 99"):
        Bundle.unpack(files)


def test_a_bundle_that_no_longer_gives_its_stored_results_is_refused(mortgage, tmp_path):
    form = mortgage.bundle.form
    mortgage.bundle.replace(form=form.replace(intercept=form.intercept + 0.01)).save(tmp_path)
    with pytest.raises(BundleError, match="does not reproduce"):
        Scorer.load(tmp_path, "mortgage", 1)


def test_bundles_that_have_scored_are_compared_by_what_they_hold(mortgage, tmp_path):
    mortgage.bundle.save(tmp_path)
    one, other = (Scorer.load(tmp_path, "mortgage", version).bundle for version in (1, 2))
    assert (one.fields, one.form) == (other.fields, other.form)
    assert hash(one.scale) == hash(other.scale)
    assert one.fields != one.fields.select([0, 1])
    assert one != one.replace(reference=one.reference + 1)
