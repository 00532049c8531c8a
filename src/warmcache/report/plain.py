"""Plain text helpers that several displays share."""

from collections.abc import Sequence
from itertools import zip_longest


def text_table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the rows as lines with aligned columns. A row with one cell spans all columns."""
    columns = zip_longest(*(row for row in rows if len(row) > 1), fillvalue="")
    widths = [max(map(len, column)) for column in columns] or [0]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def printable(line: str) -> str:
    """Escape control characters, so that a name from a file cannot control the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in line)
