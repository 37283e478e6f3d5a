import pytest
from fastapi.testclient import TestClient

from solvent.api.application import create_app
from solvent.lifecycle.registration import register
from solvent.registry.catalogue import Catalogue
from solvent.samples import SAMPLES
from solvent.scoring.results import score_frame
from tests.conftest import NO_REPORT
from tests.monitoring.trail import marked
from tests.servers import eventually
from tests.support import train_on


def test_a_challenger_reads_a_file_s_number_that_the_champion_does_not(database_url, home, solvent):
    firms, quick = SAMPLES["sme"](rows=1500, seed=1).frame, {"learners": ["logistic"]}
    challenger = train_on(firms, model=quick)
    assert "firm_age" in challenger.scorer.schema.input_names
    for trained in (train_on(firms.drop("firm_age"), model=quick), challenger):
        register(Catalogue(), trained, files=NO_REPORT)
    assert solvent("promote", "test", 2, "--challenger", "--force").status == 0
    with TestClient(create_app(), base_url="http://127.0.0.1") as client:
        expected, as_json = {}, {"accept": "application/json"}
        for rows in (firms[:3], firms[3:70]):  # as single entries, and as a block
            answer = client.post("/v1/models/test/batch", content=rows.write_csv(), headers=as_json)
            ids = [result["decision_id"] for result in answer.json()["results"]]
            expected |= zip(ids, score_frame(challenger.scorer, rows)["pd"], strict=True)
        eventually(lambda: 'result="scored"} 70.0' in client.get("/metrics").text, 30)
        assert marked(client.app.state.services.database, "shadow") == pytest.approx(expected)
