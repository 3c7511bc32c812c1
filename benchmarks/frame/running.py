"""The command line that all benchmarks share, and where their results are kept."""

import argparse
import inspect
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.frame.datasets import Dataset
from benchmarks.frame.meters import use_threads
from benchmarks.frame.rows import HEADER, Row

WORK = Path.home() / ".cache" / "tagindex-benchmarks"
# These hold OpenBLAS to slower kernels than the processor has.
BLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


@dataclass(frozen=True)
class Run:
    data: Path
    sets: list[str] | None
    threads: list[int]
    quick: bool  # Small sizes and single runs: checks that the benchmark works.
    work: Path  # Kept between runs: peers, results, plots.
    scratch: Path  # Empty at the start and removed at the end.

    def dataset(self, name: str) -> Dataset:
        if not any((self.data / name).glob("train.*")):
            sys.exit(f"{self.data / name} has no train file")
        return Dataset(self.data / name)

    def datasets(self, *usual: str) -> Iterator[Dataset]:
        """Those of `--sets`, else the `usual` ones, else the whole folder from small to large."""
        files = sorted(self.data.glob("*/train.*"), key=lambda file: file.stat().st_size)
        return map(self.dataset, self.sets or usual or [file.parent.name for file in files])

    def each_thread_count(self) -> Iterator[int]:
        """Puts each count of `--threads` in force in turn."""
        for count in self.threads:
            use_threads(count)
            yield count


def main(measure: Callable[..., Iterable[Row]]) -> None:
    """Runs `measure(run)`, printing and saving rows as they come. It starts on one thread.

    Each keyword-only parameter of `measure` becomes a flag with the type of its default.
    """
    if any([os.environ.pop(name, None) for name in BLAS_OVERRIDES]):  # noqa: C419
        os.execv(sys.executable, sys.orig_argv)  # OpenBLAS has read them already.
    module = sys.modules[measure.__module__]
    parser = shared_parser(module.__doc__)
    own = inspect.getfullargspec(measure).kwonlydefaults or {}
    for name, default in own.items():
        many = isinstance(default, tuple)
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            type=type(default[0] if many else default),
            nargs="+" if many else None,
            default=default,
            help="default: %(default)s",
        )
    given = parser.parse_args()
    results = results_file(given.work, Path(inspect.getfile(module)))
    results.parent.mkdir(parents=True, exist_ok=True)
    use_threads(1)
    print(HEADER, flush=True)
    with TemporaryDirectory(dir=given.work) as scratch, results.open("w", buffering=1) as saved:
        run = Run(given.data, given.sets, given.threads, given.quick, given.work, Path(scratch))
        for row in measure(run, **{name: getattr(given, name) for name in own}):
            print(row, flush=True)
            print(json.dumps(asdict(row), default=float), file=saved)


def shared_parser(description: str | None) -> argparse.ArgumentParser:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=path, help="a folder with one folder for each data set")
    parser.add_argument("--sets", nargs="+", metavar="NAME", help="the data sets to use")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2], help="default: 1 2")
    parser.add_argument("--quick", action="store_true", help="a short run, to check the set-up")
    parser.add_argument("--work", type=path, default=WORK, help="default: %(default)s")
    return parser


def results_file(work: Path, source: Path) -> Path:
    """Where the rows of the benchmark in the file `source` are saved."""
    name = source.parent.name if source.stem == "__main__" else source.stem
    return work / "results" / f"{name}.jsonl"


def saved_rows(results: Path) -> list[Row]:
    return [Row(**json.loads(line)) for line in results.read_text().splitlines()]
