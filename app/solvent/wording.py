"""Lists and counts in messages."""

from collections.abc import Sequence


def first_few(items: Sequence[str], most: int) -> str:
    """`a, b, …`"""
    return ", ".join([*items[:most], "…"] if len(items) > most else items)


def counted(count: int, noun: str) -> str:
    """`1 row`, `2,000 rows`"""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
