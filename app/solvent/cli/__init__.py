"""The `solvent` command. Commands import as they run, so that `--help` answers at once."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from solvent.cli import (
    approvals,
    audit,
    backup,
    compare,
    decisions,
    demo,
    export,
    imports,
    keys,
    lifetime,
    models,
    monitor,
    outcomes,
    preview,
    promote,
    promotions,
    recipe,
    replay,
    report,
    revise,
    samples,
    score,
    serve,
    stress,
    systemic,
    train,
)

app = typer.Typer(
    help="Train, register and serve credit-risk models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        import solvent

        typer.echo(f"solvent {solvent.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    """Options that come before any command."""


for command in (
    demo.demo,
    samples.samples,
    train.train,
    compare.compare,
    report.report,
    recipe.recipe,
    models.models,
    revise.revise,
    preview.preview,
    promote.promote,
    promotions.promotions,
    approvals.approve,
    approvals.approvals,
    score.score,
    stress.stress,
    lifetime.lifetime,
    export.export,
    serve.serve,
    outcomes.outcomes,
    monitor.monitor,
    replay.replay,
    backup.backup,
    backup.restore,
):
    app.command()(command)
app.command("import")(imports.import_model)
app.add_typer(systemic.systemic, name="systemic")
app.add_typer(keys.keys, name="keys")
app.add_typer(decisions.decisions, name="decisions")
app.add_typer(audit.audit, name="audit")


def main() -> None:
    gc.set_threshold(100_000)  # imports make many objects, and few cycles
    atexit.register(gc.freeze)  # or Python spends a third of a second collecting as it ends
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # an ASCII terminal has no dash or minus sign
    try:
        app()
    except Exception as error:
        from solvent.errors import SolventError

        if not isinstance(error, SolventError | OSError):
            raise
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
