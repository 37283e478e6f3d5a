"""The selectors that a recipe can name. Each keeps or drops whole fields."""

from typing import Any

from solvent.training.selectors import (
    backward_elimination,
    chi_squared,
    forest_elimination,
    l1_svm,
    relief,
)
from solvent.training.selectors.contract import Selector

SELECTORS: dict[str, Selector[Any]] = {
    "forest_elimination": forest_elimination.SELECTOR,
    "chi_squared": chi_squared.SELECTOR,
    "l1_svm": l1_svm.SELECTOR,
    "relief": relief.SELECTOR,
    "backward_elimination": backward_elimination.SELECTOR,
}
