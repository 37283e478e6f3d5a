import pytest

from solvent.store import keys


@pytest.fixture
def stores(service):
    return service.app.state.services.database


@pytest.fixture
def key(service, stores):
    """Makes a key, and gives the headers that send it."""

    def made(name, *scopes, **limits):
        secret = keys.create(stores, name, scopes, **limits)
        service.app.state.services.keyring.refresh()
        return {"authorization": f"Bearer {secret}"}

    return made
