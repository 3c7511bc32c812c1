"""Each reader on generated items, at the usual size and ten times it: time and peak memory."""

import csv
import gzip
import shutil
import sys
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse

from benchmarks.frame import Row, Run, main, run_process

# The clock starts after the imports, which would flatter the ratio.
READ = """
import sys, time
from tagindex.readers import ReadOptions, read_items
import tagindex.readers.reading, pyarrow.compute, pyarrow.parquet
path, format, tags = sys.argv[1:]
reading = read_items(path, ReadOptions(format=format, tags_file=tags or None))
start = time.process_time()
print(reading.dry_run().items, time.process_time() - start)
"""
DIMENSIONS, WORDS, TAGS_PER_ITEM = 64, 40, 4


class Sample:
    """A thousand items that repeat under new ids, so that large files are quick to write."""

    def __init__(self, count: int) -> None:
        random = np.random.default_rng(0)
        self.count = count
        self.words = np.sort([random.choice(20_000, WORDS, replace=False) for _ in range(1_000)])
        self.texts = [" ".join(f"w{word}" for word in own) for own in self.words]
        self.tags = random.integers(2_000, size=(1_000, TAGS_PER_ITEM)).astype(str).tolist()
        self.vectors = random.normal(size=(1_000, DIMENSIONS)).astype(np.float32)

    def each(self, values: list) -> Iterator:
        return (values[row % 1_000] for row in range(self.count))

    def records(self, field: str) -> Iterator[bytes]:
        content = self.each(self.texts if field == "text" else list(self.vectors))
        for id_, (own, tags) in enumerate(zip(content, self.each(self.tags), strict=True)):
            record = {"id": str(id_), field: own, "tags": tags}
            yield orjson.dumps(record, option=orjson.OPT_SERIALIZE_NUMPY)

    def lines(self, line: Callable[[str, list[str]], str]) -> Iterator[bytes]:
        return self.each([line(*item).encode() for item in zip(self.texts, self.tags, strict=True)])

    def matrix(self) -> np.ndarray:
        return np.resize(self.vectors, (self.count, DIMENSIONS))


def _lines(path: Path, lines: Iterator[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(line + b"\n" for line in lines)


def _json(path: Path, sample: Sample) -> None:
    records = sample.records("text")
    _lines(path, chain([b"[", next(records)], (b"," + record for record in records), [b"]"]))


def _gzipped(path: Path, sample: Sample) -> None:
    with gzip.open(path, "wb", compresslevel=1) as file:
        file.write(b"\n".join(sample.records("text")))


def _delimited(path: Path, sample: Sample) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",")
        writer.writerow(["id", "text", "tags"])
        tags = map("|".join, sample.each(sample.tags))
        writer.writerows(zip(range(sample.count), sample.each(sample.texts), tags, strict=True))


def _parquet(path: Path, sample: Sample) -> None:
    columns = {"id": np.arange(sample.count).astype(str), "tags": list(sample.each(sample.tags))}
    if path.stem == "text":
        columns["text"] = list(sample.each(sample.texts))
    else:
        columns["vector"] = pa.FixedSizeListArray.from_arrays(sample.matrix().ravel(), DIMENSIONS)
    pq.write_table(pa.table(columns), path, use_dictionary=False)


def _sparse_text(path: Path, sample: Sample) -> None:
    def line(text: str, tags: list[str]) -> str:
        return " ".join([",".join(tags), *(f"{word[1:]}:0.25" for word in text.split())])

    header = [b"%d 20000 2000" % sample.count] * (path.suffix == ".xc")
    _lines(path, chain(header, sample.lines(line)))


def _labelled(path: Path, sample: Sample) -> None:
    def line(text: str, tags: list[str]) -> str:
        if path.suffix == ".annif":
            return text + "\t" + " ".join(f"<http://example.org/{tag}>" for tag in tags)
        return " ".join([*(f"__label__{tag}" for tag in tags), text])

    _lines(path, sample.lines(line))


def _matrix(path: Path, sample: Sample) -> None:
    _lines(path.with_name("tags"), sample.lines(lambda _, tags: ",".join(tags)))
    if path.suffix == ".npy":
        return np.save(path, sample.matrix())
    indices = np.resize(sample.words.astype(np.int32), sample.count * WORDS)
    parts = np.ones(len(indices), np.float32), indices, np.arange(sample.count + 1) * WORDS
    sparse.save_npz(path, sparse.csr_array(parts), compressed=False)


# Each file's name is its content, then its format.
WRITERS: dict[str, Callable[[Path, Sample], None]] = {
    "text.jsonl": lambda path, sample: _lines(path, sample.records("text")),
    "text.jsonl.gz": _gzipped,
    "vectors.jsonl": lambda path, sample: _lines(path, sample.records("vector")),
    "text.json": _json,
    "text.csv": _delimited,
    "text.tsv": _delimited,
    "text.parquet": _parquet,
    "vectors.parquet": _parquet,
    "sparse.xc": _sparse_text,
    "sparse.libsvm": _sparse_text,
    "text.fasttext": _labelled,
    "text.annif": _labelled,
    "vectors.npy": _matrix,
    "sparse.npz": _matrix,
}


def measure(
    run: Run, *, items: int = 50_000, runs: int = 3, files: tuple[str, ...] = tuple(WRITERS)
) -> Iterator[Row]:
    items, runs = (2_000, 1) if run.quick else (items, runs)
    for name in files:
        paths = {count: run.scratch / str(count) / name for count in (items, 10 * items)}
        for count, path in paths.items():
            path.parent.mkdir()
            WRITERS[name](path, Sample(count))
        rounds = [[_read(path, count) for count, path in paths.items()] for _ in range(runs)]
        (small_time, small_peak), (large_time, large_peak) = np.median(rounds, axis=0)
        for path in paths.values():
            shutil.rmtree(path.parent)
        what, against = f"loading {10 * items:,} generated items, {name}", "a tenth as many"
        detail = f"{1e6 * large_time / (10 * items):.1f} us of CPU an item"
        yield Row(f"{what}: time", against, large_time / small_time, 12, True, detail=detail)
        detail = f"{large_peak / 1e6:.0f} MB against {small_peak / 1e6:.0f} MB"
        yield Row(
            f"{what}: peak memory", against, large_peak / small_peak, 1.25, True, detail=detail
        )


def _read(path: Path, count: int) -> tuple[float, float]:
    """CPU seconds and peak bytes, in a new process."""
    format = path.name.split(".")[1]
    tags = path.with_name("tags") if format in ("npy", "npz") else ""
    done = run_process([sys.executable, "-c", READ, path, format, tags])
    found, seconds = done.output.split()
    assert int(found) == count
    return float(seconds), done.peak_bytes


if __name__ == "__main__":
    main(measure)
