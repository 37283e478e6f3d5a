"""What a user can say about a file's form, where it cannot be worked out."""

from solvent.values import Frozen


class ReadOptions(Frozen):
    separator: str | None = None
