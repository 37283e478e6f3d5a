"""Bundles of earlier formats, brought up to date as they are read. Results never change."""

import re
import tomllib
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

from solvent.fields.schema import Field
from solvent.fields.wording import ReasonWording, code_text
from solvent.scoring.reasons import NEGLIGIBLE, ReasonRules, middle
from solvent.values import Floats

Document = dict[str, Any]
_DEFAULT = re.compile(r"A default is .*? = (.*)\.", re.DOTALL)
_DISTRESS = re.compile(r"The PD is the probability that distress starts within (\d+)")


def upgraded(
    document: Document, arrays: Document, stored_format: int, recipe: str | None
) -> Document:
    """`recipe` is the TOML that was registered beside the bundle, where it can be had."""
    if stored_format == 1:
        document = _from_format_1(document, tomllib.loads(recipe or ""))
        document = _as_format_1_scored(document, arrays[document["reference"]])
    return document


def own_wording(field: Field, rules: ReasonRules) -> ReasonWording:
    """A field's `reasons`, but none if they are only the default texts of format 1."""
    limits = rules.middles.get(field.name)
    if limits and field.reasons == ReasonWording(**_format_1_wording(field, limits)["reasons"]):
        return ReasonWording()
    return field.reasons


def _from_format_1(document: Document, recipe: Document) -> Document:
    """Format 1 said what it predicts only in its recipe, and in part in the words of its notes."""
    card = dict(document["card"])
    target, notes = {"column": card.pop("target")}, []
    for text in card["notes"]:
        if default := _DEFAULT.fullmatch(text):
            target |= {"positive": [default[1]], "negative": ["0"] if default[1] == "1" else []}
        elif distress := _DISTRESS.match(text):
            target |= {"entity": "economy", "horizon": int(distress[1])}
        notes.append({"code": "note", "text": text})
    if data := recipe.get("data"):
        target |= {
            "positive": [data["positive"]],
            "negative": [data["negative"]],
            "is_status": data["target_is_status"],
            "horizon": data["horizon"],
        }
    return document | {"target": target, "card": card | {"notes": notes}}


def _as_format_1_scored(document: Document, reference: Floats) -> Document:
    """What the code of format 1 decided, written out: any harm is a reason, in its own words."""
    schema, kept = document["fields"], {"unseen": "commonest", "errors_are_gaps": False}
    fields, middles, rare = [], {}, {}
    baselines = document["baseline"]["fields"]
    for stored, column, bins in zip(schema["fields"], reference.T, baselines, strict=True):
        field = Field.model_validate(stored)
        middles[field.name] = limits = middle(field, column)
        rare[field.name] = {"rare": _rare(field, bins)}
        fields.append(stored | kept | rare[field.name] | _format_1_wording(field, limits))
    inputs = [stored | kept | rare.get(stored["name"], {}) for stored in schema["inputs"]]
    return document | {
        "fields": schema | {"fields": fields, "inputs": inputs},
        "reasons": {"least": NEGLIGIBLE, "middles": middles},
    }


def _rare(field: Field, bins: Document) -> list[int]:
    """The categories that the drift baseline does not show to have ten rows. Its first bin is
    for all those that it does not list.
    """
    counts = dict(zip(bins["codes"], bins["expected"][1:], strict=False))
    return [k for k in range(len(field.categories)) if counts.get(k, 0) < 10]


def _format_1_wording(field: Field, limits: tuple[float, float]) -> Document:
    name, own = field.description or field.name, field.reason
    directed = {1: f"{name} is not low enough", -1: f"{name} is not high enough"}
    coded = f"{name} was given as a special code"
    reasons = {
        "missing": f"{name} was not provided",
        "new": f"{name} is not a category that the model knows",
        "special_codes": dict.fromkeys(map(code_text, field.special_codes), coded),
        "middle": directed.get(field.direction) or own or f"{name} is {_span(*limits)}",
    }
    if not own:
        reasons |= {"low": f"{name} is low", "high": f"{name} is high"}
    return {"reasons": reasons}


def _span(low: float, high: float) -> str:
    """The limits are rounded outwards."""
    first, last = (
        f"{Context(3, rounding).create_decimal(str(limit)).normalize():z,f}"
        for limit, rounding in ((low, ROUND_FLOOR), (high, ROUND_CEILING))
    )
    return first if first == last else f"between {first} and {last}"
