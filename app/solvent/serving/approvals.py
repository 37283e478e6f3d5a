"""Which versions a service may decide with. Without `require_approval`, that is all of them."""

from collections.abc import Iterator
from itertools import zip_longest

from solvent.registry.listing import CHAMPION, Listed
from solvent.store import approvals, promotions
from solvent.store.approvals import NotApprovedError
from solvent.store.database import Database


class Approved:
    """An approval is never taken back, so those last read stay true while the database is down."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.required = database.settings.require_approval
        self._since: dict[str, float] = {}
        """By uid, the time of the first approval."""

    def allows(self, uid: str) -> bool:
        return not self.required or uid in self._since

    def refresh(self) -> None:
        if self.required:
            found = reversed(approvals.history(self._database))
            self._since = self._since | {one.uid: one.time.timestamp() for one in found}

    def require(self, name: str, version: int, uid: str) -> None:
        """It may block: the approval may be a moment old."""
        if not self.allows(uid):
            self.refresh()
        if not self.allows(uid):
            raise NotApprovedError.of(name, version)

    def champions(self, name: str, listed: Listed) -> Iterator[int]:
        """Those that were approved and the champion at once, back to when there was none.

        It goes by the trail, so that a new replica serves what the others do.
        """
        moves = [m for m in promotions.history(self._database, name) if m.alias == CHAMPION]
        for move, following in reversed([*zip_longest(moves, moves[1:])]):
            if move.version is None:
                return
            version = listed.versions.get(move.version)
            since = self._since.get(version.uid) if version else None
            if since is not None and (following is None or since <= following.time):
                yield move.version
