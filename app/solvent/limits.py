"""How much Solvent takes at once. Past a limit, the answer is a `TooLargeError` (HTTP 413)."""

from solvent.errors import TooLargeError

MB, GB = 1 << 20, 1 << 30

RECORD_BYTES = 1 * MB
"""The body of a request for one borrower."""
BODY_BYTES = 64 * MB
"""The body of a request with a file or a batch."""
JOB_BYTES = 8 * GB

UNPACKED_BYTES = 1 * GB
"""A request's file, or any file that is not streamed, once it is decompressed."""
STREAMED_BYTES = 64 * GB
"""Text on disk, once it is decompressed."""

BATCH_ROWS = 250_000
JOB_ROWS = 200_000_000
CELLS = 30_000_000
"""Of a sheet, and of a table in a request."""
COLUMNS = 5_000
CELL_CHARACTERS = 32_767
"""As in Excel."""
LINE_CHARACTERS = 4 * MB
JSON_DEPTH = 200
"""The JSON parser's own."""


def require(count: int, limit: int, what: str, advice: str = "") -> None:
    """`what` has a `{}` for the limit, as in "The file has more than {} rows"."""
    if count > limit:
        raise TooLargeError(f"{what.replace('{}', f'{limit:,}')}, the limit. {advice}".strip())
