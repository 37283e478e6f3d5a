"""The one reader of users' files."""

import csv
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from solvent import limits
from solvent.errors import InputError, SolventError
from solvent.fields.names import name_key
from solvent.fields.schema import Schema
from solvent.notes import Note
from solvent.tables.cells import Cells, texts
from solvent.tables.decimals import settler
from solvent.tables.delimited import read_delimited
from solvent.tables.footer import without_footer
from solvent.tables.options import ReadOptions
from solvent.tables.queries import Query
from solvent.tables.sources import ZIP, Source, require_size, unpacked
from solvent.tables.text import TextFile

_PARQUET, _XLS = b"PAR1\x15", b"\xd0\xcf\x11\xe0"
_SAS = (b"\0" * 12 + b"\xc2\xea\x81\x60", b"HEADER RECORD*******")
_STATA = re.compile(rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01\x00")
_ARFF = re.compile(r"(?i)(\s*%.*\n)*+\s*@relation")
_JSON = re.compile(r'((#|//|```).*\n)?\s*+(\[\s*+)?\{\s*+["}]')
_PASSED_OVER = re.compile(r"[.]|~[$]|_[^=]*$")
"""What Spark, macOS and Excel leave beside the data. `_year=2024` is a partition."""
_DAMAGE = (
    *(OSError, EOFError, ValueError, NotImplementedError, csv.Error, zlib.error),
    *(zipfile.BadZipFile, pl.exceptions.PolarsError),
)
_TAIL = 2_000
"""A frame of fewer rows might hold only part of a footer."""


def read_table(
    source: Path | bytes, options: ReadOptions | None = None, schema: Schema | None = None
) -> pl.DataFrame:
    """A file's table. A column is text unless the file types it; `to_numbers` reads either."""
    return Table(source, options, schema).read()


class Table:
    """A file, a folder of files with the same columns, or a query, to be read whole or in parts.

    What a file leaves to be worked out is decided once, for all of it. `schema` helps to find the
    header. With `inputs_only`, no column but the model's inputs and the `amounts` is taken for
    numbers, so the others stay as they are written.
    """

    def __init__(
        self,
        source: Path | bytes | Source | Query,
        options: ReadOptions | None = None,
        schema: Schema | None = None,
        inputs_only: bool = False,
        amounts: Iterable[str] = (),
    ) -> None:
        self._source, self._options, self._schema = source, options or ReadOptions(), schema
        self._inputs_only = inputs_only
        self._numbers = {*map(name_key, (*amounts, *(schema.input_names if schema else ())))}
        self.notes: list[Note] = []
        """What was skipped or assumed. It is complete once the table has been read."""
        self.rows = 0
        """An estimate, for progress. It is there once reading has begun."""

    def read(self) -> pl.DataFrame:
        whole = pl.concat(self.frames(), how="vertical_relaxed")
        return whole[[c.name for c in whole if c.count() or not c.name.startswith("unnamed_")]]

    def frames(self) -> Iterator[pl.DataFrame]:
        """At least one frame. The same file always gives the same ones."""
        source = self._source
        if isinstance(source, Query):
            yield from source.frames()
            return
        if not (isinstance(source, Path) and source.is_dir()):
            with _translated(source):
                yield from self._file(source, 1)
            return
        files, columns = _files(source), None
        for file in files:
            folders = (part.partition("=") for part in file.relative_to(source).parts[:-1])
            keys = {key: _partition_value(value) for key, equals, value in folders if equals}
            with _translated(file, named=True):
                for frame in self._file(file, len(files)):
                    frame = frame.with_columns(**{k: v for k, v in keys.items() if k not in frame})
                    columns = columns or frame.columns
                    if odd := {*columns} ^ {*frame.columns}:
                        raise InputError(f"it differs from {files[0]} in the column '{min(odd)}'.")
                    yield frame[columns]

    def _file(self, file: Path | bytes | Source, files: int) -> Iterator[pl.DataFrame]:
        content = _cells(unpacked(file), self._options, self._schema)
        if isinstance(file, bytes):
            content = replace(content, frames=partial(_within_a_request, content.frames))
        self.rows = content.rows * files
        self._note(content.notes)
        settle = settler(content, self._options.decimal, cache(self._may_be_numbers))

        def settled() -> Iterator[pl.DataFrame]:
            return _joined(settle(_checked(frame)) for frame in content.frames())

        frames = settled()
        last, count = next(frames), 0
        for frame in frames:
            yield last
            last, count = frame, count + 1
        if content.typed_by_hand:
            earlier = lambda: islice(settled(), count)  # noqa: E731
            last, notes = without_footer(last, earlier, self._options.footer, self._schema)
            self._note(notes)
        yield last

    def _may_be_numbers(self, name: str) -> bool:
        if (key := name_key(name)) in self._numbers:
            return True
        schema = self._schema
        labels = ("id", schema.id_column, schema.time_column) if schema else ("id",)
        return not self._inputs_only and key not in map(name_key, filter(None, labels))

    def _note(self, notes: Iterable[Note]) -> None:
        self.notes += [note for note in notes if note not in self.notes]


def is_plain(content: bytes) -> bool:
    """Whether a file is as small as it looks: nothing in it is compressed."""
    return not content.startswith((b"\x1f\x8b", ZIP, _PARQUET, _XLS, *_SAS))


def _cells(source: Source, options: ReadOptions, schema: Schema | None) -> Cells:
    """A file's content says what it is; its name may not. A CSV loads no other reader."""
    start = source.start()
    if start.startswith(_PARQUET):
        from solvent.tables.parquet import read_parquet

        return read_parquet(source)
    if start.startswith((ZIP, _XLS)):
        from solvent.tables.workbooks import read_workbook

        return read_workbook(source.whole(), options, schema)
    if start.startswith(_SAS) or _STATA.match(start):
        from solvent.tables.statistical import read_statistical

        return read_statistical(source.whole(), not start.startswith(_SAS), options.encoding)
    text = TextFile.of(source, options.encoding)
    head = "".join(text.head(1000))
    if _ARFF.match(head):
        from solvent.tables.arff import read_arff

        return read_arff(text)
    if _JSON.match(head):
        from solvent.tables.json_lines import read_json_lines

        return read_json_lines(text, options, schema)
    return read_delimited(text, options, schema)


def _within_a_request(frames: Callable[[], Iterator[pl.DataFrame]]) -> Iterator[pl.DataFrame]:
    cells = size = 0
    for frame in frames():
        cells += frame.height * frame.width
        limits.require(cells, limits.CELLS, "The file has more than {} cells", "Split it.")
        size += int(texts(frame).str.len_bytes().cast(pl.Int64).sum())
        require_size(size, limits.UNPACKED_BYTES)
        yield frame


def _checked(frame: pl.DataFrame) -> pl.DataFrame:
    """Without its empty rows."""
    if not frame.width:
        raise InputError("The file is empty.")
    if (texts(frame).str.len_bytes() > limits.CELL_CHARACTERS).any():
        for longest in frame.select(pl.col(pl.String).str.len_chars().max().fill_null(0)):
            what = f"A cell of '{longest.name}' is over {{}} characters"
            limits.require(longest.item(), limits.CELL_CHARACTERS, what)
    if all(column.has_nulls() for column in frame):
        return frame.filter(pl.any_horizontal(pl.all().is_not_null()))
    return frame


def _joined(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Each short frame joined to the one before, while that is not large."""
    held = next(frames)
    for frame in frames:
        if not held.height:
            held = frame
        elif frame.height < _TAIL and held.height * held.width < 4_000_000:
            held = pl.concat([held, frame])
        else:
            yield held
            held = frame
    yield held


def _files(folder: Path) -> list[Path]:
    """In natural order, so that part.10 follows part.9."""
    if (folder / "_delta_log").is_dir():
        raise InputError(
            f"{folder} is a Delta table, whose files hold deleted rows too. Export it as Parquet."
        )
    files = [
        file
        for file in folder.rglob("*")
        if file.is_file() and not any(map(_PASSED_OVER.match, file.relative_to(folder).parts))
    ]
    if not files:
        raise InputError(f"The folder {folder} holds no files.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))


def _partition_value(written: str) -> pl.Expr:
    """The value in a folder name such as `region=south`."""
    return pl.lit(None if written == "__HIVE_DEFAULT_PARTITION__" else unquote(written), pl.String)


@contextmanager
def _translated(file: object, named: bool = False) -> Iterator[None]:
    try:
        yield
    except SolventError as error:
        if not named:
            raise
        raise type(error)(f"{file!s}: {error}", error.faults) from error
    except _DAMAGE as error:
        name = file if isinstance(file, Path) else "The file"
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be read: {cause}.") from error
