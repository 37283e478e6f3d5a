"""Credit-risk scoring: calibrated PDs, exact SHAP values and SVM stress scores.

    model = solvent.train(frame, target="default", name="loans")
    model.score(applicants)

Names are imported when they are first used, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from solvent.errors import (
        BundleError,
        ConflictError,
        InputError,
        NotFoundError,
        OpenQuestionsError,
        Question,
        SolventError,
        UnavailableError,
    )
    from solvent.interface.imports import import_model
    from solvent.interface.model import Model, load
    from solvent.interface.page import Page
    from solvent.interface.training import train
    from solvent.notes import Note

    __version__: str

__all__ = [
    "BundleError",
    "ConflictError",
    "InputError",
    "Model",
    "NotFoundError",
    "Note",
    "OpenQuestionsError",
    "Page",
    "Question",
    "SolventError",
    "UnavailableError",
    "import_model",
    "load",
    "train",
]
_HOMES = {
    "Model": "interface.model",
    "Note": "notes",
    "Page": "interface.page",
    "import_model": "interface.imports",
    "load": "interface.model",
    "train": "interface.training",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("solvent")
    if name not in __all__:
        raise AttributeError(f"module 'solvent' has no attribute '{name}'")
    return getattr(import_module(f"solvent.{_HOMES.get(name, 'errors')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
