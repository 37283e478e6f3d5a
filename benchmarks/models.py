"""Models that `auto` really trains, and the same trees as an XGBoost booster for the peers."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import xgboost as xgb

from benchmarks import simulated
from benchmarks.sets import recipe_of
from solvent.fields.frames import from_frame
from solvent.fields.schema import Schema
from solvent.lifecycle.registration import register
from solvent.registry.catalogue import Catalogue
from solvent.scoring.forms.trees import Trees
from solvent.settings import Settings
from solvent.tables.reading import read_table
from solvent.training.assembly import Trained, assemble
from solvent.training.candidate import fit_candidate
from solvent.training.data.dataset import prepare
from solvent.training.data.source import TrainingTable
from solvent.training.recipe import Recipe
from solvent.values import parse


@dataclass(frozen=True)
class Subject:
    trained: Trained
    frame: pl.DataFrame
    """The file that it was trained on."""
    x: np.ndarray
    z: np.ndarray
    """The trees' own columns. Peers get these ready-made, and skip the model's additive part."""
    trees: Trees
    booster: xgb.Booster


def train_on(
    name: str, most_rows: int | None = None, **sections: dict
) -> tuple[Trained, pl.DataFrame]:
    """A model of a public set or a simulated shape, and its file."""
    if name in simulated.SHAPES:
        frame, data = simulated.table(**simulated.SHAPES[name]), {"file": name, "target": "default"}
        recipe = parse(Recipe, {"name": name.replace(" ", "_"), "data": data} | sections)
    else:
        recipe = recipe_of(name, **sections)
        frame = read_table(recipe.data.file)
    frame = frame[:most_rows]
    return assemble(fit_candidate(prepare(recipe, TrainingTable(frame, "")))), frame


def registered(home: Path, names: Iterable[str]) -> Catalogue:
    catalogue = Catalogue(Settings(home=home))
    for name in names:
        register(catalogue, subject(name).trained, files={"report.html": ""})
    return catalogue


def records(schema: Schema, frame: pl.DataFrame) -> list[dict]:
    """The rows, as `/score` takes them."""
    return [
        {
            "id": str(k),
            "features": {
                f.name: None if v != v else f.categories[int(v)] if f.categories else v
                for f, v in zip(schema.fields, row, strict=True)
            },
        }
        for k, row in enumerate(from_frame(schema, frame).values.tolist())
    ]


@cache
def subject(name: str) -> Subject:
    trained, frame = train_on(name)
    (trees,) = [part for part in trained.bundle.form.parts if isinstance(part, Trees)]
    x = from_frame(trained.scorer.schema, frame).values
    z = trees.columns(x).astype(np.float32)
    booster = as_booster(trees, z[:2000])
    np.testing.assert_allclose(
        booster.inplace_predict(z, predict_type="margin"), trees.value(x), atol=1e-4
    )
    return Subject(trained, frame, x, z, trees, booster)


def as_booster(trees: Trees, z: np.ndarray) -> xgb.Booster:
    """`z` gives the nodes their covers, which `pred_contribs` needs."""
    parameters = {"objective": "binary:logistic", "base_score": 0.5}
    document = json.loads(
        xgb.train(parameters, xgb.DMatrix(z, np.arange(len(z)) % 2), 1).save_raw("json")
    )
    model, count = document["learner"]["gradient_booster"]["model"], len(trees.starts) - 1
    model["trees"] = [model["trees"][0] | _tree(trees, k, z) for k in range(count)]
    model["gbtree_model_param"]["num_trees"] = str(count)
    model |= {"tree_info": [0] * count, "iteration_indptr": list(range(count + 1))}
    return xgb.Booster({"nthread": 1}, model_file=bytearray(json.dumps(document).encode()))


def _tree(trees: Trees, k: int, z: np.ndarray) -> dict:
    """XGBoost wants a node's children side by side, so the nodes are laid out by level."""
    queue = [(int(trees.starts[k]), 2**31 - 1, np.ones(len(z), bool), 1.0)]
    nodes = []
    for i, parent, reached, spare in queue:
        node = {
            "parents": parent,
            "sum_hessian": float(reached.sum()) + spare,
            "split_indices": int(trees.column[i]),
            "default_left": int(trees.missing_left[i]),
            "split_conditions": float(trees.leaf_value[i]),
            "base_weights": float(trees.leaf_value[i]),
            "left_children": -1,
            "right_children": -1,
            "loss_changes": 0.0,
            "split_type": 0,
        }
        if trees.right[i]:
            column, threshold = z[:, trees.column[i]], max(float(trees.threshold[i]), -3e38)
            left = np.where(np.isnan(column), trees.missing_left[i], column < np.float32(threshold))
            node |= {
                "split_conditions": threshold,
                "left_children": len(queue),
                "right_children": len(queue) + 1,
            }
            queue.append((i + 1, len(nodes), reached & left, spare / 2))
            queue.append((i + int(trees.right[i]), len(nodes), reached & ~left, spare / 2))
        nodes.append(node)
    sizes = {
        "num_deleted": 0,
        "num_feature": z.shape[1],
        "num_nodes": len(nodes),
        "size_leaf_vector": 1,
    }
    columns = {key: [node[key] for node in nodes] for key in nodes[0]}
    return columns | {"id": k, "tree_param": {key: str(size) for key, size in sizes.items()}}
