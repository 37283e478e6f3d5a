"""Scoring a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from solvent.errors import InputError
from solvent.scoring.results import score_frame
from solvent.scoring.scorer import Scorer
from solvent.tables.reading import read_table
from solvent.tables.writing import write_table


@dataclass(frozen=True)
class Summary:
    scored: int
    warned: int
    failed: int


def score_file(
    scorer: Scorer, source: Path, output: Path, explain: bool = True, carry: Sequence[str] = ()
) -> Summary:
    if output.resolve() == source.resolve():
        raise InputError("The output would overwrite the input. Give another --output.")
    scored = score_frame(scorer, read_table(source, schema=scorer.schema), explain, carry)
    write_table(scored, output)
    return Summary(scored["pd"].count(), scored["warnings"].count(), scored["error"].count())
