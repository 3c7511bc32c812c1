"""Text for people. What came from a file or a user never reaches the terminal as an escape."""

import re
import sys
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

# Control characters, line separators, and the marks that reorder text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_LOGIN = re.compile(r"://?[^\s/\[]\S*@")  # A path keeps only one of the slashes.
_WIDEST_PADDING = 40


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def printable_json(line: str) -> str:
    """The same JSON value, with the control characters that JSON allows escaped too."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", line)


def say(message: str) -> None:
    """One line on standard error, in place of any progress bar and without a URL's password."""
    line = printable(_LOGIN.sub("://***@", message))
    print(("\r\x1b[K" if sys.stderr.isatty() else "") + line, file=sys.stderr)


def warn(message: str) -> None:
    say(f"tagindex: warning: {message}")


class Table:
    """Prints rows as they come, in columns that widen when a later batch needs it."""

    def __init__(self) -> None:
        self._widths: dict[str, int] = {}

    def write(self, rows: Sequence[Mapping[str, Any]]) -> None:
        if not rows:
            return
        lines = [{name: printable(_cell(value)) for name, value in row.items()} for row in rows]
        if not self._widths:
            lines.insert(0, {name: name.upper() for name in rows[0]})
        for name in rows[0]:
            widest = min(max(_width(line[name]) for line in lines), _WIDEST_PADDING)
            self._widths[name] = max(self._widths.get(name, 0), widest)
        print("\n".join(map(self._padded, lines)), flush=True)

    def _padded(self, line: Mapping[str, str]) -> str:
        cells = (cell + " " * (self._widths[name] - _width(cell)) for name, cell in line.items())
        return "  ".join(cells).rstrip(" ")


def _cell(value: Any) -> str:
    if value is None or value == []:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return str(value)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    shown = (letter for letter in text if unicodedata.category(letter) not in ("Mn", "Me", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in shown)
