"""Files of every format, read as the same batches of items.

`formats` holds one module per family of files. Each cuts its file into `rows.Chunk`s, and
`reading` turns those into checked items, finds the bad rows and keeps the summary.
"""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tagindex.readers.options import FORMATS, ReadOptions

if TYPE_CHECKING:
    from tagindex.readers.reading import Reading

__all__ = ["FORMATS", "ReadOptions", "read_items"]


def read_items(
    paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    options: ReadOptions | None = None,
    *,
    ignore_tags: bool = False,
) -> "Reading":
    """The items of a file, a folder of Parquet files, `-` (standard input), or several of these.

    Queries pass `ignore_tags`: every item's tags are then None, and no fault in them matters.
    """
    from tagindex.readers.reading import Reading  # Late, so that `--help` imports no NumPy.

    several = [paths] if isinstance(paths, str | os.PathLike) else paths
    return Reading([os.fspath(path) for path in several], options or ReadOptions(), ignore_tags)
