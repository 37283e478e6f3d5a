"""A file's text, a block at a time."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TextIO

from solvent import limits
from solvent.errors import InputError
from solvent.notes import Note
from solvent.tables.options import option
from solvent.tables.sources import BLOCK, Source

_UNICODE = ("utf-8", "utf-8-sig", "utf-16")
_CODE_PAGES = {f"cp{page}": f"Windows-{page}" for page in range(1250, 1257)} | {
    "gb18030": "GBK",
    "cp932": "Shift JIS",
    "cp949": "Windows-949",
    "big5hkscs": "Big5",
}
"""Those that Excel writes, and how a note names each."""
_OTHER = f"For another encoding, give it, as in {option('encoding', 'cp1250')}."
_NOT_TEXT = (
    "The file is not a table in a format that Solvent reads, or its text is not all in one "
    f"encoding that Solvent can tell. {_OTHER}"
)
_BETWEEN_WORDS = re.compile(rb"[\s\x1a!-?]+")


@dataclass(frozen=True)
class TextFile:
    source: Source
    encoding: str
    size: int
    """In bytes."""
    quotes: bool
    commas: bool
    notes: tuple[Note, ...]

    @classmethod
    def of(cls, source: Source, encoding: str | None) -> "TextFile":
        sample, size, quotes, commas = b"", 0, False, False
        for block in source.blocks():
            size += len(block)
            quotes, commas = quotes or b'"' in block, commas or b"," in block
            sample = sample or (b"" if block.isascii() else block)
        found = encoding or (_encoding_of(sample) if sample else "utf-8")
        name = None if encoding else _CODE_PAGES.get(found)
        notes = (Note("encoding", f"Read the text as {name}."),) if name else ()
        return cls(source, found, size, quotes, commas, notes)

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


def _encoding_of(block: bytes) -> str:
    import chardet

    # A table is mostly digits and repeats, which would drown its few words.
    words = dict.fromkeys(_BETWEEN_WORDS.split(block))
    found = chardet.detect(
        b" ".join(words),
        include_encodings=[*_UNICODE, *_CODE_PAGES],
        compat_names=False,
        no_match_encoding=None,
    )
    if not found["encoding"]:
        raise InputError(_NOT_TEXT)
    return found["encoding"]


@contextmanager
def naming_the_encoding(notes: Iterable[Note]) -> Iterator[None]:
    """An error about a column may come from a wrong guess at the encoding, so it names that."""
    try:
        yield
    except InputError as error:
        guesses = [note.text for note in notes if note.code == "encoding"]
        if not (guesses and error.faults):
            raise
        message = f"{str(error).rstrip('.')}. {guesses[0]} {_OTHER}"
        raise InputError(message.replace("?. ", "? "), error.faults) from error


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
