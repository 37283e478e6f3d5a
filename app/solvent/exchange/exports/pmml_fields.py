"""A caller's values as the service would read them, in PMML."""

from xml.etree.ElementTree import Element

import numpy as np

from solvent.errors import InputError
from solvent.exchange.exports import portable
from solvent.fields.schema import UNSEEN, Field, Schema, fold

_NO_BREAK = "\N{NO-BREAK SPACE}"
_MARK = "\N{OPEN BOX}"
_GAP = -2


def element(tag: str, *children: Element, **attributes: object) -> Element:
    made = Element(tag, {key: str(value) for key, value in attributes.items()})
    made.extend(children)
    return made


def apply(function: str, *arguments: Element) -> Element:
    return element("Apply", *arguments, function=function)


def reference(name: str) -> Element:
    return element("FieldRef", field=name)


def constant(value: float | str) -> Element:
    made = element("Constant", dataType="string" if isinstance(value, str) else "double")
    made.text = value if isinstance(value, str) else repr(float(value))
    return made


class Fields:
    """The model reads a category as its position, and a new one as -1."""

    def __init__(self, schema: Schema) -> None:
        if derived := [field.name for field in schema.fields if field.expression]:
            raise InputError(
                f"'{derived[0]}' is a derived field, which the PMML export cannot work out. "
                "Export as sql or onnx, or put the field in a column of the training file."
            )
        self.schema, self.derived = schema, list[Element]()
        inputs = [self._code(f) if f.kind == "category" else f.name for f in schema.inputs]
        self.columns = [inputs[schema.input_names.index(name)] for name in schema.names]
        self.refused = self._derive("refused", self._refused(inputs))

    def unused(self, name: str) -> str:
        while name in self.schema.input_names:
            name += "_"
        return name

    def dictionary(self) -> Element:
        kinds = {"number": ("continuous", "double"), "category": ("categorical", "string")}
        return element(
            "DataDictionary",
            *(
                element(
                    "DataField", name=f.name, optype=kinds[f.kind][0], dataType=kinds[f.kind][1]
                )
                for f in self.schema.inputs
            ),
        )

    def mining_schema(self) -> Element:
        names = self.schema.input_names
        return element("MiningSchema", *(element("MiningField", name=name) for name in names))

    def _derive(self, label: str, formula: Element, kind: str = "double") -> str:
        name = self.unused(f"{label} {len(self.derived) + 1}")
        optype = "continuous" if kind == "double" else "categorical"
        self.derived.append(
            element("DerivedField", formula, name=name, optype=optype, dataType=kind)
        )
        return name

    def _code(self, field: Field) -> str:
        """As `Field.code`. Spaces and ends become a mark, since evaluators trim constants."""
        mark, spaces = constant(_MARK), constant(f"[\\s{_NO_BREAK}{_MARK}]+")
        marked = apply("concat", mark, apply("lowercase", reference(field.name)), mark)
        key = self._derive("text", apply("replace", marked, spaces, mark), "string")
        codes = {_MARK: np.nan} | {
            _MARK.join(["", *spelling.split(), ""]): code
            for spelling, code in portable.spellings(field).items()
        }
        position = _mapped(key, {s: _GAP if np.isnan(c) else c for s, c in codes.items()}, UNSEEN)
        exact = {c: float(k) for k, c in enumerate(field.categories) if field.code(fold(c)) != k}
        if exact:
            found = reference(self._derive("exact", _mapped(field.name, exact, UNSEEN)))
            position = apply("if", apply("equal", found, constant(UNSEEN)), position, found)
        known = reference(self._derive("position", position))
        gaps = apply("if", apply("greaterThan", known, constant(_GAP)), known)
        return self._derive("category", gaps)

    def _refused(self, inputs: list[str]) -> Element:
        """How many rules the row breaks."""

        def count(test: Element) -> Element:
            return apply("if", test, constant(1), constant(0))

        def joined(function: str, tests: list[Element]) -> Element:
            return apply(function, *tests) if len(tests) > 1 else tests[0]

        broken = [count(joined("and", [apply("isMissing", reference(x)) for x in inputs]))]
        for j, low, high, codes, _ in portable.valid_ranges(self.schema):
            x = reference(inputs[j])
            ends = [apply("lessThan", x, constant(low)), apply("greaterThan", x, constant(high))]
            tests = [apply("or", *ends), *(apply("notEqual", x, constant(c)) for c in codes)]
            outside = count(joined("and", tests))
            broken.append(apply("if", apply("isMissing", x), constant(0), outside))
        return apply("sum", constant(0), *broken)


def _mapped(name: str, values: dict[str, float], default: float) -> Element:
    rows = []
    for text, value in values.items():
        rows.append(element("row", key := element("text"), number := element("value")))
        key.text, number.text = text, repr(float(value))
    return element(
        "MapValues",
        element("FieldColumnPair", field=name, column="text"),
        element("InlineTable", *rows),
        outputColumn="value",
        dataType="double",
        defaultValue=default,
    )
