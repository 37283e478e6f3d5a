"""The models that a running service holds."""

import logging
from functools import lru_cache

from solvent.errors import NotFoundError, SolventError, suggestion
from solvent.operations.catalogue import Catalogue
from solvent.scoring.scorer import Scorer

log = logging.getLogger(__name__)


class LiveModels:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.champions: dict[str, Scorer] = {}
        self.version = lru_cache(4)(catalogue.load)
        """Any version of a model. It may block, so call it off the event loop."""

    def refresh(self) -> None:
        """Load each new champion. One that fails its checks leaves the old one serving."""
        for name, aliases in self.catalogue.registry.aliases().items():
            wanted, serving = aliases.get("champion"), self.champions.get(name)
            if wanted is not None and (serving is None or serving.version != wanted):
                try:
                    self.champions = self.champions | {name: self.catalogue.load(name, wanted)}
                except SolventError as error:
                    log.error("Version %s of %s was refused: %s", wanted, name, error)

    def champion(self, name: str) -> Scorer:
        if (scorer := self.champions.get(name)) is None:
            raise NotFoundError(f"No model '{name}' is served. {suggestion(name, self.champions)}")
        return scorer
