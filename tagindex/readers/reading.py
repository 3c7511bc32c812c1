"""From the chunks of any format to checked items, with each bad row named or set aside."""

import gc
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import orjson

from tagindex.errors import InvalidInput, InvalidItem
from tagindex.items import Items, kind_of
from tagindex.readers.options import ReadOptions
from tagindex.readers.repeats import Tally, derived_ids
from tagindex.readers.rows import CHUNK_ROWS, Chunk, Parsed
from tagindex.readers.source import FileFault, Source, Unclear, unreadable
from tagindex.readers.summary import Summary
from tagindex.readers.tags import TagReader
from tagindex.threads import blocks

# The module in `formats` that has `read_NAME`. Each is imported only when a file needs it.
_MODULES = {
    "jsonl": "json_records",
    "json": "json_records",
    "csv": "delimited",
    "tsv": "delimited",
    "parquet": "parquet",
    "xc": "sparse_text",
    "libsvm": "sparse_text",
    "fasttext": "labelled_text",
    "annif": "labelled_text",
    "npy": "matrices",
    "npz": "matrices",
}


class Reading:
    """Batches of items in file order. Each pass reads the files anew and starts a new summary."""

    def __init__(self, paths: list[str], options: ReadOptions, ignore_tags: bool) -> None:
        self.paths = paths
        self.options = options
        self.ignore_tags = ignore_tags
        self.summary = Summary()

    def __iter__(self) -> Iterator[Items]:
        self.summary = Summary(
            [Source(path, self.options, self.ignore_tags) for path in self.paths]
        )
        for source in self.summary.sources:  # A mistyped last name fails before any work.
            source.understood["format"] = source.format()
        rejects = _Rejects(self.options, self.summary)
        for source in self.summary.sources:
            yield from _FileReading(source, self.summary, rejects)

    def dry_run(self) -> Summary:
        """Reads everything and keeps nothing."""
        for _ in self:
            pass
        return self.summary


class _FileReading:
    def __init__(self, source: Source, summary: Summary, rejects: "_Rejects") -> None:
        self.source = source
        self.summary = summary
        self.rejects = rejects
        self.ignore_tags = source.ignore_tags
        self.tags = TagReader(source)
        self.has_ids = False
        self.contents_seen = Tally()

    def __iter__(self) -> Iterator[Items]:
        source, summary = self.source, self.summary
        name = source.understood["format"]
        if source.options.tags_file and _MODULES[name] != "matrices":
            raise source.fault("--tags-file goes only with a .npy or .npz matrix")
        module = import_module(f"tagindex.readers.formats.{_MODULES[name]}")
        items_before, rejected_before = summary.items, summary.rejected
        batches = self._batches(getattr(module, f"read_{name}")(source))
        while batch := _next_without_gc(batches):
            yield batch
        source.understood["items"] = summary.items - items_before
        if summary.items == items_before:
            if summary.rejected > rejected_before:
                raise source.fault(f"every row is bad; the first is {summary.first_rejected}")
            source.notice("empty", "holds no items")
        if not self.ignore_tags:
            self.tags.report()

    def _batches(self, chunks: Iterator[Chunk]) -> Iterator[Items]:
        for chunk in chunks:
            for rows in blocks(len(chunk.numbers), CHUNK_ROWS):
                parts = list(self._good_parts(chunk, rows.start, rows.stop))
                self.rejects.flush()
                if parts:
                    yield self._finished(parts[0] if len(parts) == 1 else Items.join(parts))

    def _good_parts(self, chunk: Chunk, start: int, stop: int) -> Iterator[Items]:
        """Parses the rows at once, or, if one is bad, each half in turn."""
        try:
            items = self._checked(chunk.parse(chunk.rows[start:stop]))
        except FileFault:
            raise
        except (InvalidInput, UnicodeError) as error:
            if stop - start == 1:
                self.rejects.add(self.source, chunk, start, error)
                return
        else:
            yield items
            return
        middle = (start + stop) // 2
        yield from self._good_parts(chunk, start, middle)
        yield from self._good_parts(chunk, middle, stop)

    def _checked(self, parsed: Parsed) -> Items:
        ids, content, read_tags = parsed
        self.has_ids = self.has_ids or ids is not None
        if self.has_ids and (ids is None or None in ids):
            raise InvalidInput("the id is missing, though other rows have one")
        count = len(content) if isinstance(content, list) else content.shape[0]
        items = Items.of(ids or ["?"] * count, content)
        self._check_same_content(items)
        if read_tags and not self.ignore_tags:
            items = replace(items, tags=self.tags.lists(read_tags()))
        elif read_tags and not ids:  # They are part of the derived id, if they can be read.
            with suppress(InvalidInput, UnicodeError):
                items = replace(items, tags=self.tags.lists(read_tags()))
        if not ids:
            items = replace(items, ids=derived_ids(items.content, items.tags, self.contents_seen))
        return items

    def _check_same_content(self, items: Items) -> None:
        summary, kind = self.summary, kind_of(items.content)
        dimensions = items.content.shape[1] if isinstance(items.content, np.ndarray) else None
        if summary.kind is None:
            summary.kind, summary.dimensions = kind, dimensions
        if kind != summary.kind:
            raise InvalidInput(f"the content is {kind}, but that of earlier rows is {summary.kind}")
        if dimensions != summary.dimensions:
            raise InvalidInput(
                f"the vector has {dimensions} numbers, but earlier ones have {summary.dimensions}"
            )

    def _finished(self, items: Items) -> Items:
        if self.ignore_tags:
            items = replace(items, tags=[None] * len(items))
        elif self.has_ids:
            self.summary.count_repeats(items.ids)
        self.summary.count(items)
        return items


def _next_without_gc(batches: Iterator[Items]) -> Items | None:
    """Parsing makes many containers and no cycles, so the collector would only slow it."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        return next(batches, None)
    finally:
        if was_on:
            gc.enable()


class _Rejects:
    """Stops at a bad row or, with `skip_bad`, writes it to the rejects file."""

    def __init__(self, options: ReadOptions, summary: Summary) -> None:
        self.options = options
        self.summary = summary
        self.waiting: list[bytes] = []

    def add(self, source: Source, chunk: Chunk, row: int, error: Exception) -> None:
        raw = chunk.show(chunk.rows[row : row + 1])
        reason = unreadable(raw) or (error.reason if isinstance(error, InvalidItem) else str(error))
        file, number = chunk.file or source.name, chunk.numbers[row]
        message = f"{file}, {chunk.unit} {number}: {reason}"
        if isinstance(error, Unclear) or not self.options.skip_bad:
            raise FileFault(message) from None
        self.summary.rejected += 1
        self.summary.first_rejected = self.summary.first_rejected or message
        text = raw.decode(errors="backslashreplace")
        record = {"file": file, "line": number, "reason": reason, "row": text}
        self.waiting.append(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))

    def flush(self) -> None:
        if not self.waiting:
            return
        inputs = [source.path for source in self.summary.sources]
        stem = "stdin" if inputs[0] == "-" else Path(inputs[0]).absolute().name
        path = Path(self.options.rejects or f"{stem}.rejects.jsonl")
        if path.exists() and any(name != "-" and path.samefile(name) for name in inputs):
            raise FileFault(f"{path} is being read; pass another file as --rejects")
        try:
            with path.open("ab" if self.summary.rejects_file else "wb") as file:
                file.writelines(self.waiting)
        except OSError as error:
            raise FileFault(f"cannot write {path}: {error.strerror}; pass --rejects") from None
        self.summary.rejects_file = str(path)
        self.waiting.clear()
