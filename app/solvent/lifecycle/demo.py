"""The sample models, and files to try them with."""

from collections.abc import Iterator
from pathlib import Path

from solvent.registry.catalogue import Catalogue
from solvent.resources import resource
from solvent.samples import SAMPLES
from solvent.samples.economies import economies
from solvent.samples.history import loan_book
from solvent.training.recipe import is_systemic
from solvent.values import read_toml


def sample_recipes() -> list[Path]:
    """Those that need no download. A plan is for a model, and trains none."""
    return [path for path in _recipes() if path.parent.name not in ("public", "plans")]


def _recipes() -> list[Path]:
    return sorted(resource("models").rglob("*.toml"))


def command_for(recipe: Path) -> list[str]:
    """The arguments of `solvent` that train a recipe of either kind."""
    systemic = is_systemic(read_toml(recipe))
    return [*(["systemic", "run"] if systemic else ["train"]), str(recipe)]


def untrained_recipes(catalogue: Catalogue) -> Iterator[Path]:
    known = catalogue.listing()
    return (path for path in sample_recipes() if path.stem not in known)


def write_samples(folder: Path) -> dict[Path, bool]:
    """The recipes, and simulated files that no sample model has seen.

    Returns whether each was written: one that exists may have been edited, and is kept.
    """
    frames = {name: simulate(rows=1200, seed=1).frame for name, simulate in SAMPLES.items()}
    frames["firms"], frames["macro"], _ = economies(seed=1)
    frames["loan_book"] = loan_book()
    contents = {folder / recipe.name: recipe.read_bytes() for recipe in _recipes()}
    for name, frame in frames.items():
        contents[folder / f"{name}_simulated.csv"] = frame.write_csv().encode()
    folder.mkdir(parents=True, exist_ok=True)
    new = {path: not path.exists() for path in contents}
    for path in filter(new.get, contents):
        path.write_bytes(contents[path])
    return new
