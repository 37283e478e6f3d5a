"""A version, written for where a lender decides: SQL, ONNX, PMML or a points table."""

from collections.abc import Sequence
from pathlib import Path

from solvent.errors import InputError, suggestion
from solvent.notes import Note
from solvent.outputs import write_file
from solvent.scoring.scorer import Scorer

FORMATS = ("sql", "onnx", "pmml", "points")


def export(
    scorer: Scorer,
    format: str,
    output: Path,
    *,
    dialect: str | None = None,
    table: str | None = None,
    id: str | None = None,
    carry: Sequence[str] = (),
) -> tuple[Note, ...]:
    """Write the file, once it has given the scorer's results. The notes say how it was checked."""
    from solvent.exchange.exports import checks, points, sql
    from solvent.exchange.exports.dialects import dialect_named

    if format not in FORMATS:
        raise InputError(f"There is no format '{format}'. {suggestion(format, FORMATS)}")
    if format != "sql" and (dialect or table or id is not None or carry):
        raise InputError("A dialect, table, id and carried columns are for the sql format only.")
    if format == "sql":
        target = dialect_named(dialect or "postgres")
        content = sql.statement(scorer, target, table or scorer.name, id, carry).encode()
        notes = checks.of_sql(scorer, target)
    elif format == "onnx":
        content = _onnx(scorer)
        notes = checks.of_onnx(scorer, content)
    elif format == "pmml":
        from solvent.exchange.exports import pmml

        content = pmml.document(scorer)
        notes = [*checks.of_pmml(scorer, content), *pmml.notes(scorer)]
    else:
        frame = points.frame(scorer)
        content = points.content(frame, output)
        notes = [*checks.of_points(scorer, frame), *points.notes(scorer)]
    if scorer.bundle.policy and format != "sql":
        text = "It holds the score and not the policy, so it gives no action. The sql format does."
        notes.append(Note("no_policy", text))
    write_file(output, content)
    return tuple(notes)


def _onnx(scorer: Scorer) -> bytes:
    try:
        from solvent.exchange.exports.onnx_model import model_bytes
    except ModuleNotFoundError as error:
        raise InputError("Writing ONNX needs its library. Run: pip install onnx") from error
    return model_bytes(scorer)
