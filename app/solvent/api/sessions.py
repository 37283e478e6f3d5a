"""A browser's sign-in: a signed cookie that names a key, and that any worker can check.

It holds the key's hash, never the key, so it ends when the key does and follows its scopes.
"""

import hmac
import time
from collections.abc import Mapping
from hashlib import sha256

from starlette.requests import cookie_parser

from solvent.store.seals import Secret

SECONDS = 12 * 3600


class Sessions:
    def __init__(self, secret: Secret) -> None:
        """Replicas share the trail's secret, and whoever reads only the database lacks it."""
        self._key = secret.link(b"sessions")
        self.cookie = f"solvent_{secret.id:06x}"
        """Browsers do not keep cookies apart by port, so each service has a name of its own."""

    def issue(self, key_hash: str) -> str:
        claim = f"{key_hash}.{int(time.time()) + SECONDS}"
        return f"{claim}.{self._signature(claim)}"

    def key_hash(self, headers: Mapping[bytes, bytes]) -> str:
        """Of the key that the request's browser signed in with, or else empty."""
        cookie = cookie_parser(headers.get(b"cookie", b"").decode("latin-1")).get(self.cookie, "")
        claim, _, signature = cookie.rpartition(".")
        if not hmac.compare_digest(signature.encode(), self._signature(claim).encode()):
            return ""
        key_hash, _, until = claim.partition(".")
        return key_hash if time.time() < int(until) else ""

    def _signature(self, claim: str) -> str:
        return hmac.new(self._key, claim.encode(), sha256).hexdigest()


def is_from_another_site(method: str, headers: Mapping[bytes, bytes]) -> bool:
    """Another site may link to a page, and do nothing else with its visitor's sign-in.

    Over plain HTTP browsers send no `Sec-Fetch-Site`, but each POST of theirs has an `Origin`.
    """
    site, reads = headers.get(b"sec-fetch-site"), method in ("GET", "HEAD")
    if site is not None:
        follows_link = reads and headers.get(b"sec-fetch-dest") == b"document"
        return site not in (b"same-origin", b"none") and not follows_link
    if (origin := headers.get(b"origin")) is None:
        return not reads
    return origin.partition(b"://")[2] not in (
        headers.get(b"host"),
        headers.get(b"x-forwarded-host"),
    )
