"""A file's text, a block at a time."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TextIO

from charset_normalizer import from_bytes

from solvent import limits
from solvent.errors import InputError
from solvent.notes import Note
from solvent.tables.options import option
from solvent.tables.sources import BLOCK, Source

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_NOT_TEXT = (
    "The file is not a table in a format that Solvent reads, or its text is not UTF-8, UTF-16 or "
    f"Windows-1252. For another encoding, give it, as in {option('encoding', 'cp1250')}."
)


@dataclass(frozen=True)
class Text:
    source: Source
    encoding: str
    size: int
    """In bytes."""
    quotes: bool
    commas: bool

    @classmethod
    def of(cls, source: Source, encoding: str | None) -> "Text":
        sample, size, quotes, commas = b"", 0, False, False
        for block in source.blocks():
            size += len(block)
            quotes, commas = quotes or b'"' in block, commas or b"," in block
            sample = sample or (b"" if block.isascii() else block)
        # With one character to judge by style, the first encoding that decodes it all is taken.
        found = from_bytes(sample, 1, 1, 9, _ENCODINGS, preemptive_behaviour=False).best()
        if not (encoding := encoding or (found.encoding if found is not None else None)):
            raise InputError(_NOT_TEXT)
        return cls(source, encoding, size, quotes, commas)

    @property
    def notes(self) -> tuple[Note, ...]:
        assumed = Note("encoding", "Read the text as Windows-1252.")
        return (assumed,) if self.encoding == "cp1252" else ()

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """Every kind of line end arrives as `\\n`."""
        try:
            with self.source.open() as stream, io.TextIOWrapper(stream, self.encoding) as text:
                yield text
        except UnicodeError as error:
            raise InputError(_NOT_TEXT) from error

    def head(self, count: int) -> list[str]:
        with self.open() as stream:
            lines = io.StringIO(next_block(stream)).readlines()[:count]
        if lines and lines[0].count("\0") > 1:
            raise InputError(_NOT_TEXT)
        return lines


def next_line(stream: TextIO) -> str:
    line = stream.readline(limits.LINE_CHARACTERS + 1)
    limits.require(len(line), limits.LINE_CHARACTERS, "A line is over {} characters")
    return line.removeprefix("\ufeff")


def lines_of(stream: TextIO) -> Iterator[str]:
    while line := next_line(stream):
        yield line


def next_block(stream: TextIO) -> str:
    """Some whole lines; nothing at the end."""
    return stream.read(BLOCK).removeprefix("\ufeff") + next_line(stream)
