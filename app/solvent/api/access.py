"""Who may call what. A route states its scope with `allow`; one that does not is for admins."""

import binascii
import time
from base64 import b64decode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from ipaddress import ip_address
from math import inf
from typing import Any, Literal, TypeVar

from starlette.types import Scope as Connection

from solvent.api.sessions import Sessions, is_from_another_site
from solvent.errors import InputError, SolventError, UnavailableError
from solvent.limits import RECORD_BYTES
from solvent.store import keys
from solvent.store.database import Database

F = TypeVar("F", bound=Callable[..., Any])
_PROXIED = (b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-real-ip")
_MAKE_ONE = "Make one with `solvent keys create NAME`, or set SOLVENT_API_KEY."


class UnknownCallerError(SolventError):
    status = 401


class ForbiddenError(SolventError):
    status = 403


@dataclass(frozen=True)
class Access:
    """What one caller may do. The gate puts it in each request's scope."""

    name: str
    scopes: frozenset[str]
    models: frozenset[str] | None = None
    """None for all of them."""

    def has(self, scope: str) -> bool:
        """Whoever runs the service does not thereby sign its models off."""
        return scope in self.scopes or ("admin" in self.scopes and scope != "approve")

    def has_any(self, *scopes: str) -> bool:
        return any(map(self.has, scopes))

    def reaches(self, model: str) -> bool:
        return self.models is None or model in self.models


_LOCAL = Access(keys.LOCAL, frozenset(keys.SCOPES))
ANONYMOUS = Access("", frozenset(), frozenset())


@dataclass(frozen=True)
class RouteRule:
    scopes: frozenset[str] = frozenset({"admin"})
    """Any of these will do."""
    body: int = RECORD_BYTES

    @property
    def public(self) -> bool:
        return "public" in self.scopes


def allow(*scopes: keys.Scope | Literal["public"], body: int = RECORD_BYTES) -> Callable[[F], F]:
    """State the scopes that may call a route, and the most bytes that it takes."""

    def state(endpoint: F) -> F:
        endpoint.rule = RouteRule(frozenset(scopes), body)  # type: ignore[attr-defined]
        return endpoint

    return state


def rule_of(endpoint: object) -> RouteRule:
    return getattr(endpoint, "rule", RouteRule())


class Keyring:
    """The keys, in memory. While the database is down, the last that were read stay in force."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._valid: dict[str, tuple[Access, float]] = {}
        """By the hash of a secret: what it gives, and until when."""
        self.locked = False
        """Once a key has been made, revoking them all does not open the service again."""
        if secret := database.settings.api_key:
            keys.adopt(database, secret.get_secret_value())
        self.refresh()

    def refresh(self) -> None:
        try:
            found = keys.every(self._database)
        except UnavailableError:
            self._read = -inf
            raise
        self._read = time.monotonic()
        self._valid = {
            hashed: (Access(key.name, key.scopes, key.models), until)
            for key in found
            for hashed, until in key.hashes().items()
        }
        self.locked = self.locked or bool(found)

    @property
    def is_current(self) -> bool:
        """Whether the database is answering."""
        return time.monotonic() - self._read < 15

    def check_address(self, host: str) -> None:
        if not self.locked and not is_loopback(host):
            raise InputError(f"Listening on {host or 'every address'} needs a key. {_MAKE_ONE}")

    @cached_property
    def sessions(self) -> Sessions:
        return Sessions(self._database.secret)

    def in_force(self, key_hash: str) -> Access | None:
        access, until = self._valid.get(key_hash, (None, 0.0))
        return access if time.time() < until else None

    def access(
        self, connection: Connection, headers: Mapping[bytes, bytes], rule: RouteRule
    ) -> Access:
        """Of whoever makes this request, if they may."""
        if not self.locked:
            _require_local(connection, headers)
            return _LOCAL
        method, key_hash = connection["method"], ""
        if secret := _secret(method, headers):
            key_hash = keys.hashed(secret)
        elif b"cookie" in headers and (key_hash := self.sessions.key_hash(headers)):
            require_own_site(method, headers)
        access = self.in_force(key_hash)
        if rule.public:
            return access or ANONYMOUS
        if not key_hash:
            raise UnknownCallerError("Send a key, as `Authorization: Bearer KEY`.")
        if access is None:
            raise UnknownCallerError(keys.UNKNOWN_KEY)
        connection["caller"] = access.name  # the log names those who are refused, too
        if not any(map(access.has, rule.scopes)):
            needed = " or ".join(sorted(rule.scopes))
            raise ForbiddenError(f"The key '{access.name}' does not have the scope {needed}.")
        if access.models is not None:
            _require_model(access, connection.get("path_params", {}).get("name"))
        return access


def require_own_site(method: str, headers: Mapping[bytes, bytes]) -> None:
    if is_from_another_site(method, headers):
        raise ForbiddenError(
            "A sign-in serves only this service's own pages. From elsewhere, send a key as "
            "`Authorization: Bearer KEY`. A proxy must pass on the Host header."
        )


def _require_model(access: Access, name: str | None) -> None:
    """The answer is the same whether or not there is such a model."""
    if name is not None and not access.reaches(name):
        held = ", ".join(sorted(access.models or ()))
        raise ForbiddenError(f"The key '{access.name}' is held to these models: {held}.")


def _secret(method: str, headers: Mapping[bytes, bytes]) -> bytes:
    scheme, _, value = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"bearer":
        return value.strip()
    # A browser would send a password with a form on another site, so one serves for reading only.
    if scheme.lower() == b"basic" and method == "GET":
        try:
            return b64decode(value).partition(b":")[2]
        except binascii.Error:
            pass
    return b""


def _require_local(connection: Connection, headers: Mapping[bytes, bytes]) -> None:
    """Without keys, refuse other machines, and other sites' pages in a browser on this one."""
    address = (connection.get("server") or ("",))[0]
    if not is_loopback(address) or not headers.keys().isdisjoint(_PROXIED):
        raise ForbiddenError(f"Without a key, only this machine is served. {_MAKE_ONE}")
    host = headers.get(b"host", b"").decode("latin-1")
    if not is_loopback(host if host.endswith("]") else host.rsplit(":", 1)[0]):
        raise ForbiddenError(f"Without a key, the Host must be localhost. {_MAKE_ONE}")
    origin = headers.get(b"origin")
    if origin is not None and origin.decode("latin-1").partition("://")[2] != host:
        raise ForbiddenError(f"Without a key, requests from other sites are refused. {_MAKE_ONE}")


@lru_cache(64)
def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]").removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
