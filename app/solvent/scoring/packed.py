"""A scorer as bytes."""

from dataclasses import dataclass
from functools import lru_cache

from solvent.scoring.bundle import Bundle
from solvent.scoring.scorer import Scorer


@dataclass(frozen=True)
class Packed:
    """A scorer on its way to another process, which checks it as it would any bundle."""

    files: tuple[tuple[str, bytes], ...]
    name: str
    version: int
    uid: str

    @staticmethod
    @lru_cache(8)
    def of(scorer: Scorer) -> "Packed":
        files = tuple(scorer.bundle.pack().items())
        return Packed(files, scorer.name, scorer.version, scorer.uid)

    def scorer(self) -> Scorer:
        return _unpacked(self)


@lru_cache(4)
def _unpacked(packed: Packed) -> Scorer:
    scorer = Scorer(Bundle.unpack(dict(packed.files)), packed.name, packed.version, packed.uid)
    scorer.verify()
    return scorer
