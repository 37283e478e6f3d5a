import pytest

from solvent.lifetime.training import train_lifetime
from solvent.resources import resource
from solvent.training.recipe import Recipe


@pytest.fixture(scope="session")
def loans():
    """The simulated history's recipe, trained."""
    return train_lifetime(Recipe.load(resource("models") / "loans.toml"))
