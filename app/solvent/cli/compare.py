from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from solvent.cli import recipe_flags as flags
from solvent.cli.leaderboard import print_labels, print_pairs, print_ranking
from solvent.cli.questions import ending_with_the_command
from solvent.cli.reading import reads_files
from solvent.cli.terminal import progress
from solvent.cli.train import point_to_mlflow

if TYPE_CHECKING:
    from solvent.tables.options import ReadOptions

_USUAL = ("logistic", "lda", "rbf_svm", "tree", "forest", "knn", "network", "xgboost")


@reads_files
@flags.takes_training_data
def compare(
    file: flags.File,
    given: dict[str, Any],
    learner: Annotated[
        list[str] | None,
        Option(help="Repeat for each; a+b is a pool. By default a recipe's own, or eight usual."),
    ] = None,
    selector: flags.Selectors = None,
    balancing: flags.Balancings = None,
    segment: Annotated[list[str] | None, Option(help="Refit in each value of a column.")] = None,
    holdout: Annotated[list[float] | None, Option(help="A test share. Repeat for several.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Save every figure.")] = None,
    name: Annotated[str | None, Option(help="The name of the MLflow run.")] = None,
    *,
    read: "ReadOptions",
) -> None:
    """Compare learners, selectors and balancing on the same folds. Registers no model."""
    from solvent.lifecycle import comparison
    from solvent.outputs import require_apart
    from solvent.registry.catalogue import Catalogue
    from solvent.tables.queries import table_source
    from solvent.tables.writing import format_of, write_table
    from solvent.training.comparison import Variations
    from solvent.training.options import is_recipe, recipe_from

    if is_recipe(Path(file)):
        path: Path | None = Path(file)
    else:
        source = table_source(file, given.get("query"))
        path = source if isinstance(source, Path) else source.file
        learner = learner or list(_USUAL)
    title = name or f"compare {path.name if path else 'a query'}"
    recipe = recipe_from(file, given | {"name": "comparison"}, read)
    plan = Variations(learner or (), selector or (), balancing or (), segment or (), holdout or ())
    require_apart(output, [path, recipe.data.file])
    if output:
        format_of(output)
    catalogue = Catalogue()
    catalogue.listing()  # like the output's name, found wrong now and not after the fits
    with ending_with_the_command(), progress() as step:
        found = comparison.compare(recipe, plan, step)
    typer.echo("\n".join(found.notes))
    for leaderboard in found.leaderboards:
        typer.echo()
        for show in (print_ranking, print_labels, print_pairs):
            show(leaderboard)
    typer.echo()
    if output:
        write_table(found.table, output)
        typer.echo(f"Every figure is in {output}.")
    comparison.record(catalogue, title, found)
    typer.echo(f"Recorded in MLflow as '{title}', with a child run per candidate.")
    point_to_mlflow(catalogue)
