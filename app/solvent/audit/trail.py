"""Reading the audit trail: decisions as documents, and replayed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from math import isclose
from pathlib import Path
from typing import Any

import orjson
from pydantic_core import from_json, to_json

from solvent.errors import InputError, SolventError
from solvent.fields.records import from_records
from solvent.outputs import replacing
from solvent.registry.catalogue import Catalogue
from solvent.scoring.results import documents as results_of
from solvent.scoring.scorer import Scorer
from solvent.store import outcomes, overrides
from solvent.store.database import Database
from solvent.store.decisions import DecisionRow, Selection, find
from solvent.store.search import in_chunks

_TOLERANCE, _SHAP_TOLERANCE = 1e-9, 1e-6
"""Another processor may round a logarithm the other way, and another release a table of SHAP."""
_NOT_COMPARED = ("decision_id", "id", "warnings")
"""Warnings name the keys that a record did not need, which a file's other columns are not."""


@dataclass(frozen=True)
class Replayed:
    decision: DecisionRow
    differences: tuple[str, ...]


def document(decision: DecisionRow) -> dict[str, Any]:
    """For `orjson`. The input is parsed, since a key that no model read may hold NaN."""
    return {
        "decision_id": decision.id,
        "time": datetime.fromtimestamp(decision.time, UTC),
        "model": {"name": decision.model, "version": decision.version},
        "id": decision.borrower,
        "caller": decision.caller,
        "request_id": decision.request_id,
        "input": orjson.Fragment(to_json(from_json(decision.input), inf_nan_mode="strings")),
        "output": orjson.Fragment(decision.output),
    }


def documents(database: Database, decisions: Iterable[DecisionRow]) -> Iterator[dict[str, Any]]:
    """Each as it was stored, with what has become of it since."""
    for some in in_chunks(decisions):
        overridden = overrides.of_decisions(database, [decision.id for decision in some])
        for decision, defaulted in zip(some, outcomes.of_decisions(database, some), strict=True):
            own = overridden.get(decision.id, [])
            yield document(decision) | {
                "action": own[-1].action if own else overrides.original_action(decision),
                "overrides": [*map(dict, own)],
                "outcome": None if defaulted is None else {"default": defaulted},
            }


def lines(database: Database, selection: Selection) -> Iterator[bytes]:
    for found in documents(database, find(database, selection)):
        yield orjson.dumps(found, option=orjson.OPT_APPEND_NEWLINE)


def export_to(path: Path, found: Iterator[bytes]) -> int:
    """The file appears whole or not at all, and only its owner can read it."""
    if path.suffix.lower() not in (".jsonl", ".ndjson"):
        raise InputError("Decisions are exported as JSON Lines. Give an --output that ends .jsonl.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Make it, or give another --output.")
    with replacing(path, private=True) as file:
        return sum(file.write(line) > 0 for line in found)


def replay(catalogue: Catalogue, selection: Selection) -> Iterator[Replayed]:
    """Score each decision's input again, with the very version that made it."""

    @lru_cache(8)
    def scorer_of(name: str, version: int, uid: str) -> Scorer | str:
        try:
            return catalogue.load(name, version, uid)
        except SolventError as error:
            return f"its model cannot be loaded: {error}"

    stored = find(catalogue.database, selection)
    while chunk := list(islice(stored, 2000)):
        groups: dict[tuple[str, int, str, bool], list[tuple[DecisionRow, Any]]] = {}
        for decision in chunk:
            output = orjson.loads(decision.output)
            key = (decision.model, decision.version, decision.uid, "shap" in output)
            groups.setdefault(key, []).append((decision, output))
        for (name, version, uid, explain), group in groups.items():
            if isinstance(scorer := scorer_of(name, version, uid), str):
                yield from (Replayed(decision, (scorer,)) for decision, _ in group)
                continue
            rows = from_records(scorer.schema, [from_json(d.input) for d, _ in group])
            results = results_of(scorer, scorer.score(rows, explain), [None] * len(group))
            for (decision, output), result in zip(group, results, strict=True):
                yield Replayed(decision, tuple(_compare(output, result)))


def _compare(output: dict[str, Any], result: dict[str, Any]) -> Iterator[str]:
    if "error" in result:
        yield f"its input is refused: {result['error']}"
        return
    # A later release may say more about a decision, such as a reason's code.
    for key in sorted(output.keys() - _NOT_COMPARED):
        yield from _differences(key, output[key], result.get(key))


def _differences(path: str, stored: Any, found: Any) -> Iterator[str]:
    if stored == found:
        return
    tolerance = _SHAP_TOLERANCE if path.startswith("shap.") else _TOLERANCE
    if isinstance(stored, dict) and isinstance(found, dict) and stored.keys() <= found.keys():
        for key in stored:
            yield from _differences(f"{path}.{key}", stored[key], found[key])
    elif isinstance(stored, list) and isinstance(found, list) and len(stored) == len(found):
        for k, pair in enumerate(zip(stored, found, strict=True)):
            yield from _differences(f"{path}[{k}]", *pair)
    elif not (
        isinstance(stored, float)
        and isinstance(found, float)
        and isclose(stored, found, rel_tol=tolerance, abs_tol=tolerance)
    ):
        yield f"{path} was {stored}, and is now {found}"
