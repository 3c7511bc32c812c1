"""Generated items for the benchmarks of size, and a server on the collection that holds them."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.frame import TAGINDEX
from tagindex.client import Client
from tagindex.collection import Collection
from tagindex.items import Items
from tagindex.owner import connect_to_owner
from tagindex.threads import blocks, thread_count


def generated(count: int, tags: int, dimensions: int, first: int = 0) -> Iterator[Items]:
    """Vectors that are the sum of three tags' random directions, and noise.

    Two of the tags follow a power law. The third goes round them all, so that every tag is used.
    """
    directions = np.random.default_rng(0).standard_normal((tags, dimensions), np.float32)
    names = np.array([f"tag-{tag}" for tag in range(tags)], object)
    for block in blocks(count, 10_000):
        numbers = range(first + block.start, first + block.stop)
        random = np.random.default_rng(numbers.start + 1)
        chosen = (tags ** random.random((len(numbers), 3))).astype(np.int64) - 1
        chosen[:, 0] = np.array(numbers) % tags
        vectors = 3 * (random.random((len(numbers), dimensions), np.float32) - 0.5)
        for column in chosen.T:
            vectors += directions[column]
        yield Items.of([f"item-{number:09}" for number in numbers], vectors, names[chosen].tolist())


def fill(folder: Path | str, count: int, tags: int, dimensions: int) -> None:
    """Ingests generated items, a durable batch at a time, until the collection has `count`."""
    with Collection(folder, create=True) as collection:
        held = collection.describe().items
        for items in generated(count - held, tags, dimensions, held):
            collection.ingest(items)


@contextmanager
def served(folder: Path) -> Iterator[tuple[Client, int]]:
    """A gRPC client of `tagindex serve`, and the server's process id."""
    command = [*TAGINDEX, "serve", str(folder), "--port", "0", "--threads", str(thread_count())]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            while not (client := connect_to_owner(folder)):
                if server.poll() is not None:
                    sys.exit(f"{' '.join(command)} failed")
                time.sleep(0.05)
            with client:
                client.search(id="item-000000000")  # Answered once the server is warm.
                yield client, server.pid
        finally:
            server.terminate()
