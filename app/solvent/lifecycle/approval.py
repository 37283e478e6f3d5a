"""Signing a version off from the command line, where nothing else has checked a key."""

from solvent.errors import InputError
from solvent.registry.catalogue import Catalogue
from solvent.store import approvals
from solvent.store.approvals import Approval, SignOff
from solvent.store.keys import authenticate


def approve(catalogue: Catalogue, name: str, version: int, secret: str, said: SignOff) -> Approval:
    key = authenticate(catalogue.database, secret, "approve")
    if key.models is not None and name not in key.models:
        held = ", ".join(sorted(key.models))
        raise InputError(f"The key '{key.name}' is held to these models: {held}.")
    uid = catalogue.load(name, version).uid
    return approvals.record(catalogue.database, name, version, uid, key.name, said)
