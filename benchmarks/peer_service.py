"""The usual ways to serve explained XGBoost scores, written as well as we know how.

`app` is FastAPI with an async route and typed input, and stores nothing. `_load_pyfunc` is the same
model for `mlflow models serve`.
"""

import os
from functools import cache

import numpy as np
import orjson
import polars as pl
import xgboost as xgb
from fastapi import FastAPI, Request, Response
from pydantic import BaseModel

app = FastAPI()


class Borrower(BaseModel):
    id: str
    features: dict[str, float | None]


class Explainer:
    def __init__(self, path: str) -> None:
        self.booster = xgb.Booster({"nthread": 1}, model_file=path)

    def predict(self, rows) -> np.ndarray:
        """A row of contributions for each row; the last is the base."""
        matrix = xgb.DMatrix(np.array(rows, dtype=np.float32), nthread=1)
        return self.booster.predict(matrix, pred_contribs=True, validate_features=False)


_load_pyfunc = cache(Explainer)


@app.post("/score")
async def score(borrower: Borrower) -> Response:
    model = _load_pyfunc(os.environ["BOOSTER"])
    *values, base = model.predict([list(borrower.features.values())])[0].tolist()
    pd = 1 / (1 + float(np.exp(-base - sum(values))))
    shap = {"base": base, "values": dict(zip(borrower.features, values, strict=True))}
    result = {"id": borrower.id, "pd": pd, "label": pd > 0.2, "shap": shap}
    return Response(orjson.dumps(result), media_type="application/json")


@app.post("/batch")
async def batch(request: Request) -> Response:
    """A CSV of ids and the trees' columns in, and one of PDs and contributions out."""
    frame = pl.read_csv(await request.body())
    model = _load_pyfunc(os.environ["BOOSTER"])
    shap = model.predict(frame.drop("id").to_numpy())
    pd = 1 / (1 + np.exp(-shap.sum(axis=1)))
    results = pl.DataFrame(shap).with_columns(id=frame["id"], pd=pd, label=pd > 0.2)
    return Response(results.write_csv(), media_type="text/csv")


async def empty(scope, receive, send) -> None:
    """The most that any service can get from the server."""
    if scope["type"] == "http":
        await send(
            {"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"2")]}
        )
        await send({"type": "http.response.body", "body": b"{}"})
