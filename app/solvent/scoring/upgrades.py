"""Bundles of earlier formats, brought up to date as they are read. Results never change."""

import re
import tomllib
from typing import Any

Document = dict[str, Any]
_DEFAULT = re.compile(r"A default is .*? = (.*)\.", re.DOTALL)
_DISTRESS = re.compile(r"The PD is the probability that distress starts within (\d+)")


def upgraded(document: Document, stored_format: int, recipe: str | None) -> Document:
    """`recipe` is the TOML that was registered beside the bundle, where it can be had."""
    if stored_format == 1:
        document = _from_format_1(document, tomllib.loads(recipe or ""))
    return document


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
