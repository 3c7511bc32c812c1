"""One text on each line with its tags beside it: fastText's files and Annif's corpora."""

import re
from collections.abc import Iterator

from tagindex import limits
from tagindex.errors import InvalidInput
from tagindex.readers.rows import Chunk, Parsed, line_chunks, longest_line
from tagindex.readers.source import Source

_LABEL = re.compile(r"__label__(?<!\S__label__)(\S*)\s*")
_URI = re.compile(r"[^\s<>]+")


def read_fasttext(source: Source) -> Iterator[Chunk]:
    """A word that starts with `__label__` is a tag, wherever in the line it stands."""
    return line_chunks(source, _parse_fasttext)


def read_annif(source: Source) -> Iterator[Chunk]:
    """The text, a tab, and `<URI> <URI> ...`."""
    return line_chunks(source, _parse_annif)


def _parse_fasttext(lines: list[bytes]) -> Parsed:
    pieces = [_LABEL.split(line, limits.TAGS_PER_ITEM + 1) for line in _decoded(lines)]
    texts = ["".join(own[::2]).strip() for own in pieces]
    return Parsed(None, texts, lambda: [own[1::2] for own in pieces])


def _parse_annif(lines: list[bytes]) -> Parsed:
    rows = [line.rstrip().partition("\t") for line in _decoded(lines)]

    def tags() -> list[list[str]]:
        cells = [cell for _, _, cell in rows]
        if any(cell and not cell.lstrip().startswith(("<", "http")) for cell in cells):
            raise InvalidInput("expected the text, a tab, and subjects as <URI> <URI>")
        return [_URI.findall(cell[: limits.TEXT_CHARACTERS]) for cell in cells]

    return Parsed(None, [text.strip() for text, _, _ in rows], tags)


def _decoded(lines: list[bytes]) -> list[str]:
    longest_line(lines)
    text = b"\n".join(lines).decode()
    if "\0" in text:  # UTF-16 would otherwise pass for text with no tags.
        raise InvalidInput("the line holds a NUL character")
    return text.split("\n")
