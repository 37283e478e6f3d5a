"""The sample models, and files to try them with."""

from collections.abc import Iterator
from pathlib import Path

from solvent.operations.catalogue import Catalogue
from solvent.resources import resource
from solvent.samples import SAMPLES


def untrained_recipes(catalogue: Catalogue) -> Iterator[Path]:
    known = catalogue.registry.aliases()
    return (path for path in sorted(resource("models").glob("*.toml")) if path.stem not in known)


def write_sample_files(catalogue: Catalogue) -> Path:
    """New simulated borrowers, whom no sample model has seen."""
    folder = catalogue.settings.folder("samples")
    for name, simulate in SAMPLES.items():
        simulate(rows=1200, seed=1).frame.write_csv(folder / f"{name}_simulated.csv")
    return folder
