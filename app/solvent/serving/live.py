"""The models that a running service holds, kept in step with the registry."""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from solvent.errors import NotFoundError, SolventError, UnavailableError, suggestion
from solvent.registry.catalogue import Catalogue
from solvent.registry.listing import CHALLENGER, CHAMPION, Listed, Listing
from solvent.scoring.scorer import Scorer
from solvent.serving.approvals import Approved
from solvent.store import promotions
from solvent.store.approvals import NotApprovedError

log = logging.getLogger(__name__)
Held = dict[str, Scorer]
_OTHERS, _WAITING = 4, 8
"""How many versions without an alias are kept, and how many requests may wait for one."""
_SKEW = 5.0
"""Seconds by which MLflow's clock may be ahead of the clock of whoever promotes."""


@dataclass(frozen=True)
class Backoff:
    pause: float
    until: float


class LiveModels:
    """A swap replaces a whole dict, so a request keeps the version that it began with."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.champions: Held = {}
        self.challengers: Held = {}
        self.refused: dict[str, Backoff] = {}
        """By uid, the versions that an alias points at and that could not be loaded."""
        self.registry_up = True
        self.awaiting: dict[str, int] = {}
        """By model, the champion that is not served because nobody has approved it."""
        self._approved = Approved(catalogue.database)
        self._others: Held = {}
        self._loading, self._waiting = threading.Lock(), threading.BoundedSemaphore(_WAITING)
        self._promoted: set[str] = set()
        self._recorded: dict[tuple[str, str], int | None] = {}

    def champion(self, name: str) -> Scorer:
        if (scorer := self.champions.get(name)) is not None:
            return scorer
        if version := self.awaiting.get(name):
            raise NotApprovedError.of(name, version)
        listed = self.catalogue.known.get(name)
        if (listed and CHAMPION in listed.aliases) or not (self.registry_up or self.champions):
            raise UnavailableError(f"The model '{name}' is not loaded yet. The log says why.")
        raise NotFoundError(f"No model '{name}' is served. {suggestion(name, self.champions)}")

    def version(self, name: str, version: int) -> Scorer:
        """A version to decide with. It may block, so call it off the event loop."""
        uid = self.catalogue.uid(name, version)
        self._approved.require(name, version, uid)
        return self.by_uid(name, version, uid)

    def for_review(self, name: str, version: int) -> Scorer:
        """Any version, approved or not, and so never to decide with. It may block too."""
        return self.by_uid(name, version, self.catalogue.uid(name, version))

    def by_uid(self, name: str, version: int, uid: str) -> Scorer:
        """The same, for the version that a stored decision names."""
        if scorer := self._held(name, uid) or self._others.get(uid):
            return scorer
        if not self._waiting.acquire(blocking=False):
            raise UnavailableError("Too many versions are being loaded. Try again shortly.")
        try:
            with self._loading:  # one at a time, which bounds the memory that loading takes
                scorer = self._others.get(uid) or self.catalogue.load(name, version, uid)
                self._others = dict([*(self._others | {uid: scorer}).items()][-_OTHERS:])
                return scorer
        finally:
            self._waiting.release()

    def was_champion(self, name: str, version: int) -> bool:
        """By the record of promotions. It may block too."""
        if (uid := self.catalogue.uid(name, version)) not in self._promoted:
            # In a registry that was wiped, an earlier promotion was of another model.
            created = self.catalogue.known[name].versions[version].created
            if any(
                (move.alias, move.version) == (CHAMPION, version) and move.time >= created - _SKEW
                for move in promotions.history(self.catalogue.database, name)
            ):
                self._promoted.add(uid)
        return uid in self._promoted

    def refresh(self) -> None:
        """Load, check and swap in each new version. One that fails leaves the old one serving."""
        asked = time.time()
        try:
            listing = self.catalogue.listing()
        except UnavailableError as error:
            if self.registry_up:
                log.error("Serving the models last seen. %s", error)
            self.registry_up, listing = False, self.catalogue.known
        else:
            if not self.registry_up:
                log.info("MLflow answers again.")
                self.registry_up, self.refused = True, {}
            self._record(listing, asked)

        wanted = {
            m.versions[version].uid for m in listing.values() for version in m.aliases.values()
        }
        self.refused = {uid: r for uid, r in self.refused.items() if uid in wanted}
        self.champions = {n: s for n, s in self.champions.items() if _has(listing, n, CHAMPION)}
        self._note_unapproved(listing)
        for name, listed in listing.items():
            scorer = None if name in self.awaiting else self._follow(name, listed, CHAMPION)
            held = self.champions.get(name)
            scorer = scorer or self._in_its_place(name, listed, held)
            if scorer and scorer is not held:
                self.champions = self.champions | {name: scorer}
                self.catalogue.cache.keep_served(name, scorer.uid)
                log.info("Serving version %s of %s.", scorer.version, name)
        self.challengers = {
            name: scorer
            for name in self.champions
            if (scorer := self._follow(name, listing[name], CHALLENGER))
        }

    def _held(self, name: str, uid: str) -> Scorer | None:
        both = self.champions.get(name), self.challengers.get(name)
        return next((held for held in both if held and held.uid == uid), None)

    def _follow(self, name: str, listed: Listed, alias: str) -> Scorer | None:
        version = listed.aliases.get(alias)
        return None if version is None else self._try(name, version, listed.versions[version].uid)

    def _note_unapproved(self, listing: Listing) -> None:
        with suppress(UnavailableError):
            self._approved.refresh()
        awaiting = {
            name: version
            for name, listed in listing.items()
            if (version := listed.aliases.get(CHAMPION))
            and not self._approved.allows(listed.versions[version].uid)
        }
        for name, version in awaiting.items() - self.awaiting.items():
            log.warning("Version %s of %s is not served until it is approved.", version, name)
        self.awaiting = awaiting

    def _in_its_place(self, name: str, listed: Listed, held: Scorer | None) -> Scorer | None:
        """What serves while the champion cannot."""
        if not self._approved.required:
            return held or self._last_served(name, listed)
        if CHAMPION in listed.aliases:
            with suppress(UnavailableError):
                for version in self._approved.champions(name, listed):
                    if scorer := self._try(name, version, listed.versions[version].uid):
                        return scorer
        return held

    def _last_served(self, name: str, listed: Listed) -> Scorer | None:
        """After a restart, what was serving when the champion was refused."""
        uid = self.catalogue.cache.last_served(name) if CHAMPION in listed.aliases else None
        versions = {known.uid: version for version, known in listed.versions.items()}
        return self._try(name, versions[uid], uid) if uid in versions else None

    def _try(self, name: str, version: int, uid: str) -> Scorer | None:
        if held := self._held(name, uid):
            return held
        earlier = self.refused.get(uid)
        if earlier and time.monotonic() < earlier.until:
            return None
        try:
            if not (self.registry_up or self.catalogue.cache.folder(uid).is_dir()):
                raise UnavailableError("It is not in the cache, and MLflow does not answer.")
            scorer = self.catalogue.load(name, version, uid)
        except Exception as error:  # whatever a bundle holds, the other models go on
            cause = error if isinstance(error, SolventError | OSError) else type(error).__name__
            log.error("Version %s of %s was refused. %s", version, name, cause)
            pause = min(2 * earlier.pause, 300) if earlier else 5
            self.refused[uid] = Backoff(pause, time.monotonic() + pause)
            return None
        self.refused.pop(uid, None)
        return scorer

    def _record(self, listing: Listing, asked: float) -> None:
        """Moves that were made in MLflow itself belong in the record too."""
        now: dict[tuple[str, str], int | None] = dict.fromkeys(self._recorded)
        for name, listed in listing.items():
            now |= {(name, a): v for a, v in listed.aliases.items() if a in (CHAMPION, CHALLENGER)}
        for (name, alias), version in now.items():
            if version != self._recorded.get((name, alias)):
                try:
                    promotions.observe(self.catalogue.database, name, alias, version, asked)
                except UnavailableError:
                    return
                self._recorded[name, alias] = version


def _has(listing: Listing, name: str, alias: str) -> bool:
    return name in listing and alias in listing[name].aliases
