"""A batch's parts, each stored once however often the batch is sent."""

from collections.abc import Sequence

import numpy as np
import orjson
import sqlalchemy as sa

from solvent.errors import ConflictError
from solvent.store import search, trail
from solvent.store.blocks import Block, decision_id
from solvent.store.database import Database, within
from solvent.store.entries import DECISION, Entry, entries

c = entries.c


class KeyTakenError(ConflictError):
    """Another request with the same `Idempotency-Key` was stored first."""


def add(database: Database, batch: str, rows: range, new: Sequence[Entry]) -> bool:
    """Store the entries of these rows. False if an earlier try has stored the same decisions."""
    first, last = decision_id(batch, rows.start), decision_id(batch, rows.stop - 1)
    earlier = entries.select().where(within(c.subject, first, last), c.kind.concat("") == DECISION)
    keys = [entry.retry for entry in new if entry.retry]
    with database.taking_turns(), trail.held(database) as connection:
        if keys and connection.scalar(sa.select(c.position).where(c.retry.in_(keys))):
            raise KeyTakenError("This Idempotency-Key is in use. Try again.")
        if not (found := search.stored(connection.execute(earlier.order_by(c.subject)))):
            trail.append(database, connection, new)
            return True
    then, now = _decided([one.entry for one in found]), _decided(new)
    if then.shape != now.shape or not np.allclose(then, now, rtol=0, atol=1e-9):
        raise ConflictError(
            "This batch was first scored by another release of Solvent, which read it differently. "
            f"Its decisions have ids that begin {batch}. For new ones, use another Idempotency-Key."
        )
    return False


def _decided(found: Sequence[Entry]) -> np.ndarray:
    """Each decision's row and PD."""
    pairs: list[tuple[float, float]] = []
    for entry in found:
        if entry.block_rows:
            block = Block(entry)
            pairs += zip(block.rows.tolist(), block.values("pd"), strict=True)
        elif entry.kind == DECISION:
            row = int(str(entry.subject).rpartition("-")[2])
            pairs.append((row, orjson.loads(entry.document)["result"]["pd"]))
    return np.array(pairs)
