"""Universal Binary JSON, as XGBoost writes it.

XGBoost's own reader trusts the lengths in a file, so it is given none that has not been read here.
"""

from typing import Any

import numpy as np

_NUMBERS = {b"i": "i1", b"U": "u1", b"I": ">i2", b"l": ">i4", b"L": ">i8", b"d": ">f4", b"D": ">f8"}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}


def loads(content: bytes) -> Any:
    """Raises `ValueError` for content that is cut short or is something else."""
    return _Reader(content).value()


class _Reader:
    def __init__(self, content: bytes) -> None:
        self._content, self._at = content, 0

    def value(self) -> Any:
        marker = self._take(1)
        if marker in _NUMBERS:
            return self._numbers(marker, 1)[0]
        if marker == b"S":
            return self._text()
        if marker == b"[":
            return self._array()
        if marker == b"{":
            members = {}
            while not self._skip(b"}"):
                key = self._text()
                members[key] = self.value()
            return members
        if marker not in _CONSTANTS:
            raise ValueError("it is not UBJSON")
        return _CONSTANTS[marker]

    def _array(self) -> list[Any]:
        marker = self._take(1) if self._skip(b"$") else None
        if self._skip(b"#"):
            count = self.value()
            return self._numbers(marker, count) if marker else [self.value() for _ in range(count)]
        items = []
        while not self._skip(b"]"):
            items.append(self.value())
        return items

    def _numbers(self, marker: bytes, count: int) -> list[Any]:
        kind = np.dtype(_NUMBERS[marker])
        return list(np.frombuffer(self._take(count * kind.itemsize), kind).tolist())

    def _text(self) -> str:
        return self._take(self.value()).decode()

    def _skip(self, marker: bytes) -> bool:
        if found := self._content.startswith(marker, self._at):
            self._at += 1
        return found

    def _take(self, count: int) -> bytes:
        if not 0 <= count <= len(self._content) - self._at:
            raise ValueError("it ends too soon")
        self._at += count
        return self._content[self._at - count : self._at]
