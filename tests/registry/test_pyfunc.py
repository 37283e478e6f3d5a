import io
import json

import numpy as np
import pandas as pd
import pytest

from solvent.registry.pyfunc import save_model
from solvent.samples import SAMPLES
from solvent.scoring.results import score_frame

LOANS = SAMPLES["mortgage"](rows=50, seed=2).frame


@pytest.fixture(scope="module")
def model(mortgage, tmp_path_factory):
    import mlflow.pyfunc  # after Solvent, which turns its telemetry off

    folder = tmp_path_factory.mktemp("pyfunc")
    save_model(mortgage.bundle, folder)
    return mlflow.pyfunc.load_model(str(folder / "model"))


@pytest.mark.parametrize(
    "typed", [pd.DataFrame.convert_dtypes, lambda f: f.astype("category"), lambda f: f.astype("O")]
)
def test_pandas_types_make_no_difference(model, mortgage, typed):
    expected, frame = score_frame(mortgage.scorer, LOANS)["pd"], typed(LOANS.to_pandas())
    for way in (model, model.get_raw_model()):
        np.testing.assert_array_equal(way.predict(frame)["pd"], expected)


def test_the_mlflow_server_can_answer_in_strict_json(model, mortgage):
    from mlflow.pyfunc.scoring_server import predictions_to_json

    example, answer = mortgage.scorer.schema.example, io.StringIO()
    predictions_to_json(model.predict([example, example | {"income": "much"}]), answer)
    good, bad = json.loads(answer.getvalue(), parse_constant=pytest.fail)["predictions"]
    assert (good["error"], type(good["grade"])) == (None, int)
    assert (bad["pd"], bad["error"]) == (None, "income: must be a number or empty")
