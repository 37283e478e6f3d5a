import pytest

from solvent.lifecycle.systemic import publish
from solvent.registry.catalogue import Catalogue
from solvent.settings import Settings
from solvent.systemic.pipeline import analyse
from tests.systemic.panels import quick_recipe, small_panel


@pytest.fixture(scope="session")
def analysis(tmp_path_factory):
    """A whole run on a small simulated panel."""
    return analyse(quick_recipe(tmp_path_factory.mktemp("panel"), small_panel()))


@pytest.fixture(scope="session")
def published(tmp_path_factory, analysis):
    """A home in which that run is the champion of 'small'."""
    catalogue = Catalogue(Settings(home=tmp_path_factory.mktemp("home"), database_url=None))
    publish(catalogue, analysis)
    return catalogue
