"""A model with derived fields takes raw values at every door."""

import io

import polars as pl
import pytest
from fastapi.testclient import TestClient

import solvent as package
from solvent.api.application import create_app
from solvent.settings import Settings
from tests.fields.test_derived import loans

RECIPE = """
name = "homes"
[data]
file = "loans.csv"
target = "default"
ignore = ["loan", "property_value", "region"]
keep = ["age"]
[model]
learners = ["logistic"]
[fields.ltv]
expression = "loan / property_value"
[fields.young_south]
expression = "age < 30 AND region = 'south'"
"""


@pytest.mark.slow
def test_every_door_gives_the_same_pd_and_the_trail_replays(home, solvent, tmp_path):
    frame, file, route = loans(), tmp_path / "loans.csv", "/v1/models/homes"
    frame.write_csv(file)
    (tmp_path / "homes.toml").write_text(RECIPE)
    assert solvent("train", tmp_path / "homes.toml").status == 0
    assert solvent("score", "homes", file, "--output", tmp_path / "scores.csv").status == 0
    expected, some = pl.read_csv(tmp_path / "scores.csv")["pd"].to_list()[:20], frame.head(20)
    assert package.load("homes").score(some)["pd"].to_list() == expected

    records = [{"features": row} for row in some.drop("default").iter_rows(named=True)]
    with TestClient(create_app(Settings()), base_url="http://127.0.0.1") as client:
        asked = [field["name"] for field in client.get(route).json()["fields"]]
        assert asked == ["loan", "property_value", "region", "age"]
        assert [client.post(f"{route}/score", json=r).json()["pd"] for r in records] == expected
        batch = client.post(
            f"{route}/batch", content=some.write_csv(), headers={"accept": "text/csv"}
        )
        assert pl.read_csv(io.BytesIO(batch.content))["pd"].to_list() == expected
    assert solvent("replay")[:2] == (0, "Replayed 40 decisions: 40 match, 0 do not.\n")
    assert "ltv" in solvent("monitor", "homes", file).out
    shock = ("--scale", "property_value=0.8", "--report", tmp_path / "stress.html")
    assert solvent("stress", "homes", file, *shock).status == 0
