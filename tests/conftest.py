import os
import shutil
import sys
from typing import NamedTuple

import pytest
from fastapi.testclient import TestClient

from solvent.api.application import create_app
from solvent.cli import main
from solvent.lifecycle.registration import register
from solvent.registry.catalogue import Catalogue
from solvent.resources import resource
from solvent.samples import SAMPLES
from solvent.settings import Settings
from solvent.store.database import Database
from solvent.training.pipeline import train
from solvent.training.recipe import Recipe
from tests.servers import Postgres, mlflow_server
from tests.support import QUICK, train_on

NO_REPORT = {"report.html": "<p>Left out</p>"}


def pytest_addoption(parser):
    parser.addoption("--servers", action="store_true", help="use PostgreSQL and `mlflow server`")


def pytest_configure():
    """A developer's own database, registry and key must never be what the tests change."""
    own = [f"SOLVENT_{name.upper()}" for name in Settings.model_fields]
    for name in (*own, "SOLVENT_KEY", "MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"):
        os.environ.pop(name, None)


@pytest.fixture(scope="session")
def mortgage():
    """The mortgage sample's recipe, trained with a small XGBoost."""
    return train(Recipe.load(resource("models") / "mortgage.toml").updated({"model": QUICK}))


@pytest.fixture(scope="session")
def bank():
    return train(Recipe.load(resource("models") / "bank.toml"))


@pytest.fixture(scope="session")
def _servers(request, tmp_path_factory):
    """The variables that put the shared home's state on real servers, given `--servers`."""
    if not request.config.getoption("--servers"):
        yield {}
        return
    database = request.getfixturevalue("postgres").new_database()
    with mlflow_server(tmp_path_factory.mktemp("mlflow")) as (address, _):
        yield {"SOLVENT_DATABASE_URL": database, "MLFLOW_TRACKING_URI": address}


@pytest.fixture(autouse=True)
def _environment(request, monkeypatch):
    if "catalogue" in request.fixturenames and "home" not in request.fixturenames:
        for name, value in request.getfixturevalue("_servers").items():
            monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def catalogue(tmp_path_factory, mortgage, bank, _servers):
    """A home with both models as champions. Tests share it, so none may change it."""
    settings = Settings(
        home=tmp_path_factory.mktemp("home"),
        database_url=_servers.get("SOLVENT_DATABASE_URL"),
        MLFLOW_TRACKING_URI=_servers.get("MLFLOW_TRACKING_URI"),
        access_log=False,
    )
    shared = Catalogue(settings)
    for trained in (mortgage, bank):
        register(shared, trained, files=NO_REPORT)
    return shared


@pytest.fixture(scope="session")
def client(catalogue):
    with TestClient(create_app(catalogue.settings), base_url="http://127.0.0.1") as client:
        yield client


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home of this test's own."""
    monkeypatch.setenv("SOLVENT_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def postgres():
    """A real PostgreSQL that the tests share."""
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path, monkeypatch):
    """An empty database of each kind in turn, which the `solvent` fixture uses too."""
    if request.param == "sqlite":
        url = f"sqlite:///{tmp_path / 'solvent.db'}"
    else:
        url = request.getfixturevalue("postgres").new_database()
    monkeypatch.setenv("SOLVENT_DATABASE_URL", url)
    return url


@pytest.fixture
def database(database_url, tmp_path):
    opened = Database(Settings(home=tmp_path / "home"))
    yield opened
    opened.close()


@pytest.fixture
def service(catalogue, database_url):
    """A client of the shared models, on an empty database of each kind in turn."""
    app = create_app(Settings(home=catalogue.settings.home, access_log=False))
    with TestClient(app, base_url="http://127.0.0.1") as client:
        yield client


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def solvent(request, monkeypatch, capsys):
    """Run the command in this process: in `home` if the test has one, else in the shared home."""
    if "home" not in request.fixturenames:
        monkeypatch.setenv("SOLVENT_HOME", str(request.getfixturevalue("catalogue").settings.home))

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["solvent", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Ran(ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def rivals():
    """Two small models named `test`, with the same fields and different PDs."""
    frames = (SAMPLES["sme"](rows=1500, seed=seed).frame for seed in (1, 2))
    return [train_on(frame, model={"learners": ["logistic"]}) for frame in frames]


@pytest.fixture(scope="session")
def _rivals_home(tmp_path_factory, rivals):
    home = tmp_path_factory.mktemp("rivals")
    made = Catalogue(Settings(home=home, database_url=None, MLFLOW_TRACKING_URI=None))
    for trained in rivals:
        register(made, trained, files=NO_REPORT)
    made.database.close()
    return home


@pytest.fixture
def versions(_rivals_home, home):
    """A registry of this test's own, with the rivals as versions 1 (the champion) and 2."""
    home.mkdir()
    shutil.copy(_rivals_home / "mlflow.db", home)
    return lambda: Catalogue(Settings())
