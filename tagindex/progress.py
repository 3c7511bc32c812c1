"""How long work reports its progress."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

# Called with the stage's name, the steps done and the steps in all (0 if unknown).
# Raising from it cancels the work.
Progress = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """Reports nothing."""


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error, shown on a terminal once the work has taken a second."""
    with tqdm(disable=None, leave=False, delay=1, unit="") as bar:

        def report(stage: str, done: int, total: int) -> None:
            bar.set_description_str(stage, refresh=False)
            bar.total = total or None
            bar.update(done - bar.n)

        yield report
