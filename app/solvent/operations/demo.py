"""The sample models, and files to try them with."""

from collections.abc import Iterator
from pathlib import Path

from solvent.operations.catalogue import Catalogue
from solvent.resources import resource
from solvent.samples import SAMPLES
from solvent.samples.economies import economies
from solvent.training.recipe import read_toml


def sample_recipes() -> list[Path]:
    return sorted(resource("models").rglob("*.toml"))


def command_for(recipe: Path) -> list[str]:
    """The arguments of `solvent` that train a recipe of either kind."""
    systemic = not read_toml(recipe).keys().isdisjoint({"firms", "panels"})
    return [*(["systemic", "run"] if systemic else ["train"]), str(recipe)]


def untrained_recipes(catalogue: Catalogue) -> Iterator[Path]:
    known = catalogue.registry.aliases()
    return (path for path in sample_recipes() if path.stem not in known)


def write_sample_files(catalogue: Catalogue) -> Path:
    """New simulated borrowers and economies, which no sample model has seen."""
    folder = catalogue.settings.folder("samples")
    for name, simulate in SAMPLES.items():
        simulate(rows=1200, seed=1).frame.write_csv(folder / f"{name}_simulated.csv")
    firms, macro, _ = economies(seed=1)
    firms.write_csv(folder / "firms_simulated.csv")
    macro.write_csv(folder / "macro_simulated.csv")
    return folder
