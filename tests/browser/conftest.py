"""One service and one Chromium for all of these tests. Screenshots stay in each test's tmp_path."""

from types import SimpleNamespace

import httpx2
import pytest

from solvent.lifecycle.registration import register
from solvent.lifecycle.systemic import publish
from solvent.lifecycle.training import register_lifetime
from solvent.lifetime.training import train_lifetime
from solvent.registry.catalogue import Catalogue
from solvent.resources import resource
from solvent.samples import SAMPLES
from solvent.scoring.policy import PolicyTerms
from solvent.settings import Settings
from solvent.store import keys
from solvent.systemic.pipeline import analyse
from solvent.training.pipeline import train
from solvent.training.recipe import Recipe
from tests.browser.looking import DESKTOP
from tests.conftest import NO_REPORT
from tests.support import QUICK, browser_page, serving
from tests.systemic.panels import quick_recipe, small_panel

RULE = {"code": "R01", "when": "arrears >= 3", "action": "decline", "reason": "<i>Arrears</i>"}


@pytest.fixture(scope="package")
def analysis(tmp_path_factory):
    """Of a small simulated panel of economies. Its model is `small`."""
    return analyse(quick_recipe(tmp_path_factory.mktemp("panel"), small_panel()))


@pytest.fixture(scope="package")
def site(tmp_path_factory, analysis):
    """Its address, a key, and a client with that key. `mortgage` has a policy, `bank` lags."""
    home = tmp_path_factory.mktemp("site")
    catalogue = Catalogue(Settings(home=home, database_url=None, MLFLOW_TRACKING_URI=None))
    recipe = Recipe.load(resource("models") / "mortgage.toml").updated({"model": QUICK})
    policy = PolicyTerms(approve=0.04, refer=0.1, rules=[RULE])
    register(catalogue, train(recipe.replace(policy=policy)))
    lagged = Recipe.load(resource("models") / "bank.toml").updated({"history": {"lags": 1}})
    register(catalogue, train(lagged), files=NO_REPORT)
    register_lifetime(catalogue, train_lifetime(Recipe.load(resource("models") / "loans.toml")))
    publish(catalogue, analysis)
    key = keys.create(
        catalogue.database, "analyst", ["score", "read", "audit", "approve", "override"]
    )
    catalogue.database.close()
    headers = {"authorization": f"Bearer {key}"}
    with (
        serving(home, env={"SOLVENT_ACCESS_LOG": "false"}) as (address, _),
        httpx2.Client(base_url=address, headers=headers, timeout=300, trust_env=False) as client,
    ):
        yield SimpleNamespace(address=address, key=key, client=client)


@pytest.fixture(scope="package")
def _browser():
    with browser_page() as (page, outside):
        page.set_default_timeout(45_000)
        errors = []
        page.on("pageerror", errors.append)
        page.on("console", lambda said: "Content Security" in said.text and errors.append(said))
        yield page, outside, errors


@pytest.fixture
def stranger(_browser):
    """A page that is not signed in. No script may fail in it, and nothing come from elsewhere."""
    page, outside, errors = _browser
    page.goto("about:blank")
    page.context.clear_cookies()
    page.set_viewport_size(DESKTOP)
    page.emulate_media(media="screen")
    outside.clear()
    errors.clear()
    yield page
    assert (outside, errors) == ([], [])


@pytest.fixture
def page(stranger, site):
    stranger.goto(f"{site.address}/sign-in?then=/decisions")
    stranger.get_by_label("Your key").fill(site.key)
    stranger.get_by_role("button", name="Sign in").click()
    stranger.wait_for_url("**/decisions")
    return stranger


@pytest.fixture(scope="package")
def book(tmp_path_factory):
    """A file of simulated mortgages."""
    path = tmp_path_factory.mktemp("book") / "book.csv"
    SAMPLES["mortgage"](rows=3000, seed=5).frame.write_csv(path)
    return path
