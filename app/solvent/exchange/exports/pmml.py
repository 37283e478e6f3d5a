"""A scorecard as PMML 4.4, with points, the PD and reason codes."""

import re
from collections.abc import Iterator
from itertools import pairwise
from xml.etree.ElementTree import Element, indent, tostring

import numpy as np

from solvent.exchange.exports import portable
from solvent.exchange.exports.pmml_fields import Fields, apply, constant, element, reference
from solvent.fields.schema import UNSEEN
from solvent.notes import Note
from solvent.scoring.reasons import MOST
from solvent.scoring.scorer import Scorer
from solvent.scoring.tallies import as_additive
from solvent.stats.odds import LIMIT
from solvent.validation.points import Line, Term, whole_table

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def document(scorer: Scorer) -> bytes:
    bundle, schema = scorer.bundle, scorer.schema
    if (table := whole_table(bundle)) is None or (additive := as_additive(bundle.form)) is None:
        raise portable.not_additive(scorer, "PMML")
    portable.require_portable(scorer, "PMML")
    fields = Fields(schema)
    even, step = bundle.scale.points(np.array([0.0, 1.0]))
    usual = additive.terms(bundle.reference).mean(axis=0) - additive.terms(schema.typical[None])[0]
    characteristics = [
        element(
            "Characteristic",
            *_attributes(scorer, j, term, fields.columns[j]),
            name=term.field.name,
            baselineScore=(step - even) * usual[j],
        )
        for j, term in enumerate(table.terms)
    ]
    model = element(
        "Scorecard",
        fields.mining_schema(),
        element("Output", *_outputs(scorer, fields, even, even - step)),
        element("LocalTransformations", *fields.derived),
        element("Characteristics", *characteristics),
        modelName=scorer.name,
        functionName="regression",
        initialScore=table.base,
        useReasonCodes="true",
        reasonCodeAlgorithm="pointsBelow",
        baselineMethod="mean",
    )
    application = element("Application", name="Solvent")
    header = element(
        "Header", application, description=portable.title(scorer), modelVersion=scorer.version
    )
    root = element("PMML", header, fields.dictionary(), model, version="4.4")
    root.set("xmlns", "http://www.dmg.org/PMML-4_4")
    indent(root)
    written = tostring(root, encoding="unicode")
    if _NOT_XML.search(written):
        why = "a name or a category holds a control character, which XML does not allow."
        raise portable.refusal(scorer, "PMML", why)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{written}\n'.encode()


def notes(scorer: Scorer) -> list[Note]:
    groups = [field.group or field.source for field in scorer.schema.fields]
    if len({*groups}) == len(groups):
        return []
    return [Note("groups", "PMML ranks reasons by field, where the service ranks them by group.")]


def _attributes(scorer: Scorer, j: int, term: Term, name: str) -> Iterator[Element]:
    """The first that applies counts, so gaps and codes come before ranges."""

    def test(operator: str, value: float) -> Element:
        return element("SimplePredicate", field=name, operator=operator, value=float(value))

    def attribute(line: Line, predicate: Element, place: float) -> Element:
        code = scorer.reasons.table[int(place)]["code"]
        if not line.slope:
            return element("Attribute", predicate, partialScore=line.points, reasonCode=code)
        sloped = apply("*", constant(line.slope), reference(name))
        score = element("ComplexPartialScore", apply("+", constant(line.points), sloped))
        return element("Attribute", predicate, score, reasonCode=code)

    for line in term.lines:
        value = UNSEEN if line.kind == "other" else line.low
        if line.kind == "missing":
            gap = element("SimplePredicate", field=name, operator="isMissing")
            yield attribute(line, gap, scorer.reasons.position(j, value))
        elif line.kind != "range":
            yield attribute(line, test("equal", value), scorer.reasons.position(j, value))
    if term.field.unseen == "refused":  # such a row has no result, but some line must apply
        yield element("Attribute", element("True"), partialScore=0, reasonCode="refused")
    if term.field.kind == "category":
        return
    reasons = portable.reason_curve(scorer, j)
    for line in (line for line in term.lines if line.kind == "range"):
        cuts = [edge for edge in reasons.edges if line.low < edge < line.high]
        for low, high in pairwise((line.low, *cuts, line.high)):
            below = test("lessThan", high) if high < np.inf else element("True")
            yield attribute(
                line, below, reasons.levels[np.searchsorted(reasons.edges, low, "right")]
            )


def _outputs(scorer: Scorer, fields: Fields, even: float, factor: float) -> Iterator[Element]:
    """`even` is the points at even odds, and `factor` those for one unit of log-odds."""

    def output(name: str, kind: str, *formula: Element, **attributes: object) -> Element:
        optype = "continuous" if kind == "double" else "categorical"
        return element(
            "OutputField", *formula, name=name, optype=optype, dataType=kind, **attributes
        )

    def result(name: str, kind: str, value: Element) -> Element:
        given = apply("if", apply("equal", reference(fields.refused), constant(0)), value)
        return output(fields.unused(name), kind, given, feature="transformedValue")

    total = fields.unused("sum of points")
    yield output(total, "double", feature="predictedValue", isFinalResult="false")
    capped = apply("min", reference(total), constant(even + LIMIT * factor))
    points = apply("max", capped, constant(even - LIMIT * factor))
    odds = apply("exp", apply("/", apply("-", points, constant(even)), constant(factor)))
    if scorer.bundle.scale.whole_points:
        points = apply("floor", apply("+", points, constant(0.5)))
    yield result("points", "double", points)
    yield result("pd", "double", apply("/", constant(1), apply("+", constant(1), odds)))
    for rank in range(1, MOST + 1):
        ranked = fields.unused(f"rank {rank}")
        yield output(ranked, "string", feature="reasonCode", rank=rank, isFinalResult="false")
        yield result(f"reason_code_{rank}", "string", reference(ranked))
