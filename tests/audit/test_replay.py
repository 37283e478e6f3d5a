import json

import pytest

from solvent.store.entries import entries


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_replay_allows_for_rounding_in_shap_but_not_in_the_pd(service, solvent, mortgage):
    record = {"features": mortgage.scorer.schema.example}
    answer = service.post("/v1/models/mortgage/score", json=record).json()

    def replayed(pd=0, base=0):
        shap = answer["shap"] | {"base": answer["shap"]["base"] + base}
        output = json.dumps(answer | {"pd": answer["pd"] + pd, "shap": shap})
        body = f"{json.dumps(record)}\0{output}".encode()
        with service.app.state.services.database.transaction() as connection:
            connection.execute(entries.update().filter_by(kind="decision").values(body=body))
        return solvent("replay").status

    assert [replayed(base=1e-7), replayed(base=1e-4), replayed(pd=1e-7)] == [0, 1, 1]
