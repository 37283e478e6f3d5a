"""Scoring on Dask. Parts travel to the workers, which need no files and no registry."""

from collections.abc import Iterable
from concurrent.futures import CancelledError
from typing import Any

from solvent.batch.files import Pieces, ahead
from solvent.batch.parts import Part, ScoreOptions
from solvent.batch.scored import RowCounts, encoded_part
from solvent.errors import InputError, UnavailableError
from solvent.scoring.packed import Packed
from solvent.scoring.scorer import Scorer
from solvent.tables.writing import Format

PATIENCE = 60
"""Seconds to wait while the cluster has no worker."""


def on_cluster(
    address: str, scorer: Scorer, options: ScoreOptions, kind: Format, parts: Iterable[Part]
) -> Pieces:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError(
            "--cluster needs Dask. Install Solvent with its `cluster` extra."
        ) from error
    try:
        with Client(address, timeout=10, set_as_default=False) as client:
            client.wait_for_workers(1, PATIENCE)
            # A task, not scattered data, so that the scheduler can make it again for a lost worker.
            model = client.submit(_held, Packed.of(scorer), pure=False)
            started = (client.submit(_step, model, options, kind, p, pure=False) for p in parts)
            for future in ahead(started, 2 * sum(client.nthreads().values()) + 2):
                yield _result(client, future)
    except (OSError, ValueError, ImportError, CancelledError, KilledWorker) as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise UnavailableError(f"The cluster at {address} failed: {cause}") from error


def _result(client: Any, future: Any) -> tuple[bytes, RowCounts]:
    while True:
        try:
            result: tuple[bytes, RowCounts] = future.result(timeout=5)
        except TimeoutError:
            client.wait_for_workers(1, PATIENCE)
        else:
            return result


def _held(packed: Packed) -> Packed:
    return packed


def _step(
    packed: Packed, options: ScoreOptions, kind: Format, part: Part
) -> tuple[bytes, RowCounts]:
    return encoded_part(packed.scorer(), options, kind, part)
