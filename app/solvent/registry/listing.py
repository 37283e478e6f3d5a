"""Which versions and aliases the registry holds, asked without importing MLflow.

That import takes seconds and much memory, and a service asks all day. So a server is asked over
its REST API and a database by two queries. Anything else goes through MLflow's own client.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import orjson

from solvent.errors import UnavailableError
from solvent.settings import Settings
from solvent.values import Frozen

CHAMPION, CHALLENGER = "champion", "challenger"
_SECONDS = 3
_CLIENT_OPTIONS = ("MLFLOW_TRACKING_", "MLFLOW_WORKSPACE")
_ALIASES = "SELECT name, alias, version FROM registered_model_aliases WHERE workspace = 'default'"
_VERSIONS = """SELECT name, version, creation_time, run_id FROM model_versions
    WHERE workspace = 'default' AND current_stage != 'Deleted_Internal'"""


class Listed(Frozen):
    aliases: dict[str, int]
    uids: dict[int, str]
    """By version. See `uid`."""


Listing = dict[str, Listed]


def uid(name: str, version: int | str, created: int | str, run_id: str | None) -> str:
    """A version's identity. In a registry that was wiped or swapped, its number means another."""
    return hashlib.sha256(f"{name}\n{version}\n{created}\n{run_id or ''}".encode()).hexdigest()[:16]


def listing_of(aliases: Iterable[Any], versions: Iterable[Any]) -> Listing:
    """From rows of (name, alias, version), and of the arguments of `uid`."""
    listing: Listing = {}
    for row in versions:
        if row[0] not in listing:
            listing[row[0]] = Listed(aliases={}, uids={})
        listing[row[0]].uids[int(row[1])] = uid(*row)
    for name, alias, version in aliases:
        if name in listing and int(version) in listing[name].uids:
            listing[name].aliases[alias] = int(version)
    return listing


def ask(settings: Settings) -> Listing | None:
    """The listing, or None where it takes MLflow's client to get it."""
    uri = settings.tracking_uri
    if uri.startswith(("sqlite:", "postgresql")):
        return None if os.environ.get("MLFLOW_WORKSPACE") else _from_database(uri)
    options = {key for key in os.environ if key.startswith(_CLIENT_OPTIONS)}
    if uri.startswith(("http:", "https:")) and "@" not in uri:
        return None if options - {"MLFLOW_TRACKING_URI"} else _from_server(uri)
    return None


def _from_server(uri: str) -> Listing | None:
    import requests

    def pages(session: requests.Session, kind: str) -> Iterator[Any]:
        query: dict[str, Any] = {"max_results": 1000}
        while True:
            address = f"{uri.rstrip('/')}/api/2.0/mlflow/{kind}/search?{urlencode(query)}"
            response = session.get(address, timeout=_SECONDS)
            response.raise_for_status()
            page = orjson.loads(response.content)
            yield from page.get(kind.replace("-", "_"), [])
            if not (token := page.get("next_page_token")):
                return
            query["page_token"] = token

    try:
        with requests.Session() as session:
            aliases = [
                (model["name"], alias["alias"], alias["version"])
                for model in pages(session, "registered-models")
                for alias in model.get("aliases", [])
            ]
            versions = [
                (v["name"], v["version"], v["creation_timestamp"], v.get("run_id"))
                for v in pages(session, "model-versions")
            ]
    except requests.HTTPError as error:
        status = getattr(error.response, "status_code", None)
        if status == 401:  # the client knows where credentials are kept
            return None
        raise UnavailableError(f"MLflow at {uri} answers {status}.") from error
    except (OSError, ValueError) as error:
        cause = type(error).__name__
        raise UnavailableError(f"MLflow at {uri} does not answer ({cause}).") from error
    return listing_of(aliases, versions)


def _from_database(uri: str) -> Listing | None:
    import sqlalchemy as sa

    url = sa.make_url(uri)
    local = url.get_backend_name() == "sqlite"
    if local and not Path(url.database or "").is_file():
        return {}
    waiting = {"timeout" if local else "connect_timeout": _SECONDS}
    engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args=waiting)
    try:
        with engine.connect() as connection:
            inspector = sa.inspect(connection)
            if not inspector.has_table("registered_model_aliases"):
                return {}
            if "workspace" not in [c["name"] for c in inspector.get_columns("model_versions")]:
                return None
            aliases = connection.execute(sa.text(_ALIASES)).all()
            return listing_of(aliases, connection.execute(sa.text(_VERSIONS)))
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        raise UnavailableError(f"MLflow's database failed: {cause}") from error
