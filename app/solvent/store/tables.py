"""Every table, for whatever treats them all alike."""

from solvent.store.borrowers import borrowers
from solvent.store.entries import entries, head
from solvent.store.jobs import jobs, pieces
from solvent.store.keys import keys

TABLES = (entries, head, borrowers, jobs, pieces, keys)
