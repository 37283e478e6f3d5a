"""A version as an ONNX model, from raw fields to the PD."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import partial, reduce

import numpy as np
from onnx import TensorProto, checker, helper, numpy_helper

from solvent.exchange.exports import portable
from solvent.exchange.exports.onnx_graph import Graph
from solvent.fields.curves import Curve
from solvent.fields.derived import formulas_of
from solvent.fields.numbers import GAP_MARKS
from solvent.fields.rows import LARGEST
from solvent.fields.schema import UNSEEN, Field, Schema, fold
from solvent.scoring.forms.additive import Additive
from solvent.scoring.forms.base import Form
from solvent.scoring.forms.composite import Link, Sum
from solvent.scoring.forms.trees import Trees
from solvent.scoring.scorer import Scorer
from solvent.stats.odds import LIMIT

_ML = "ai.onnx.ml"
_SPACE = r"[\s\p{Z}]"
_BRANCH_LESS = 1


def model_bytes(scorer: Scorer) -> bytes:
    portable.require_portable(scorer, "ONNX")
    schema, graph = scorer.schema, Graph(scorer.schema.input_names)
    inputs = [_codes(graph, f) if f.kind == "category" else f.name for f in schema.inputs]
    formulas = formulas_of(schema)
    derived = [graph.bounded(d, -LARGEST, LARGEST) for d in graph.program(formulas.program, inputs)]
    columns = inputs + derived
    writer = _Writer(graph, schema.fields, [columns[k] for k in formulas.places])
    pd = writer.sigmoid(graph.bounded(writer.form(scorer.bundle.form), -LIMIT, LIMIT))
    graph("Where", _refused(graph, schema, inputs), np.nan, pd)
    output = "pd"
    while output in schema.input_names:
        output += "_"
    graph.nodes[-1].output[0] = output

    kinds = {"number": TensorProto.DOUBLE, "category": TensorProto.STRING}
    body = helper.make_graph(
        graph.nodes,
        scorer.name or "model",
        [helper.make_tensor_value_info(f.name, kinds[f.kind], ["rows"]) for f in schema.inputs],
        [helper.make_tensor_value_info(output, TensorProto.DOUBLE, ["rows"])],
        graph.constants,
    )
    model = helper.make_model(
        body,
        ir_version=10,
        opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(_ML, 5)],
        producer_name="Solvent",
        model_version=scorer.version,
        doc_string=portable.title(scorer),
    )
    helper.set_model_props(model, {"threshold": repr(scorer.bundle.threshold)})
    checker.check_model(model)
    content: bytes = model.SerializeToString()
    return content


def _codes(graph: Graph, field: Field) -> str:
    """As `Field.code`: an exact spelling wins over a like one, and that over a gap."""
    gaps = ("", *(GAP_MARKS if field.errors_are_gaps else ()))
    code = graph("Where", _matches(graph, field, gaps), np.nan, UNSEEN)
    for category in field.categories:
        like = field.code(fold(category))
        code = graph("Where", _matches(graph, field, [category]), like, code)
    exact = graph.as_number(
        graph(
            "LabelEncoder",
            field.name,
            domain=_ML,
            keys_strings=field.categories,
            values_int64s=range(len(field.categories)),
            default_int64=int(UNSEEN),
        )
    )
    return graph("Where", graph("Equal", exact, UNSEEN), code, exact)


def _matches(graph: Graph, field: Field, texts: Iterable[str]) -> str:
    patterns = []
    for text in texts:
        spelled = (text, fold(text), text.upper(), unicodedata.normalize("NFD", text))
        zeros = r"(\.0+)?" if re.fullmatch(r"-?\d+", fold(text)) else ""
        patterns += [f"{_SPACE}+".join(map(re.escape, s.split())) + zeros for s in spelled]
    either = "|".join(dict.fromkeys(patterns))
    return graph("RegexFullMatch", field.name, pattern=f"(?i){_SPACE}*({either}){_SPACE}*")


def _refused(graph: Graph, schema: Schema, inputs: Sequence[str]) -> str:
    refused = reduce(partial(graph, "And"), [graph("IsNaN", x) for x in inputs])
    for j, low, high, codes, _ in portable.valid_ranges(schema):
        outside = graph("Or", graph("Less", inputs[j], low), graph("Greater", inputs[j], high))
        for code in codes:
            outside = graph("And", outside, graph("Not", graph("Equal", inputs[j], code)))
        refused = graph("Or", refused, outside)
    return refused


class _Writer:
    def __init__(self, graph: Graph, fields: Sequence[Field], columns: Sequence[str]) -> None:
        self.graph, self.fields, self.columns = graph, fields, columns

    def form(self, form: Form) -> str:
        graph = self.graph
        if isinstance(form, Sum):
            parts = zip(form.parts, form.weights, strict=True)
            return self.total(
                form.intercept, [graph("Mul", self.form(p), w) for p, w in parts if w]
            )
        if isinstance(form, Additive):
            return self.total(form.intercept, map(self.curve, form.terms.curves))
        if isinstance(form, Trees):
            return self.trees(form)
        assert isinstance(form, Link)
        if form.function == "sigmoid":
            return self.sigmoid(self.form(form.inner))
        p = graph.bounded(self.form(form.inner), form.clip, 1 - form.clip)
        return graph("Log", graph("Div", p, graph("Sub", 1.0, p)))

    def total(self, start: float, terms: Iterable[str]) -> str:
        return reduce(partial(self.graph, "Add"), terms, self.graph.constant(start))

    def sigmoid(self, x: str) -> str:
        graph = self.graph
        return graph("Div", 1.0, graph("Add", 1.0, graph("Exp", graph("Neg", x))))

    def curve(self, curve: Curve) -> str:
        graph, field, x = self.graph, self.fields[curve.field], self.columns[curve.field]
        if field.kind == "category":
            return graph.lookup(x, portable.by_category(field, curve))
        if curve.edges:
            passed = graph("GreaterOrEqual", graph.as_column(x), graph.constant(curve.edges))
            counts, axis = (
                graph("Cast", passed, to=TensorProto.INT32),
                graph.constant([1], np.int64),
            )
            at = graph("ReduceSum", counts, axis, keepdims=0)
        else:
            at = graph.constant(0, np.int64)
        level, slope = (
            graph("Gather", graph.constant(t), at) for t in (curve.levels, curve.slopes)
        )
        value = graph("Add", level, graph("Mul", slope, x))
        for code, coded in zip(curve.codes, curve.code_values, strict=True):
            value = graph("Where", graph("Equal", x, code), coded, value)
        return graph("Where", graph("IsNaN", x), curve.missing, value)

    def trees(self, trees: Trees) -> str:
        graph, roots, is_leaf = self.graph, trees.starts[:-1], trees.right == 0
        stumps = float(trees.leaf_value[roots[is_leaf[roots]]].sum())
        if not len(splits := np.flatnonzero(~is_leaf)):
            return graph.constant(stumps)
        # ONNX numbers the splits and the leaves apart.
        place = np.where(is_leaf, np.cumsum(is_leaf), np.cumsum(~is_leaf)) - 1
        left, right = splits + 1, splits + trees.right[splits]
        used, features = np.unique(trees.column[splits], return_inverse=True)
        columns = [graph.as_column(self.curve(trees.columns.curves[c])) for c in used]
        total = graph(
            "TreeEnsemble",
            graph("Concat", *columns, axis=1),
            domain=_ML,
            n_targets=1,
            tree_roots=place[roots[~is_leaf[roots]]].tolist(),
            nodes_featureids=features.tolist(),
            nodes_splits=numpy_helper.from_array(portable.split_points(trees)[splits]),
            nodes_modes=numpy_helper.from_array(np.full(len(splits), _BRANCH_LESS, np.uint8)),
            nodes_missing_value_tracks_true=trees.missing_left[splits].astype(int).tolist(),
            nodes_truenodeids=place[left].tolist(),
            nodes_trueleafs=is_leaf[left].astype(int).tolist(),
            nodes_falsenodeids=place[right].tolist(),
            nodes_falseleafs=is_leaf[right].astype(int).tolist(),
            leaf_targetids=[0] * int(is_leaf.sum()),
            leaf_weights=numpy_helper.from_array(trees.leaf_value[is_leaf]),
        )
        return graph("Add", graph("Squeeze", total, graph.constant([1], np.int64)), stumps)
