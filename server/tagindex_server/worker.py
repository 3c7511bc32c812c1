"""Where a further worker starts."""

import pickle
import sys

from tagindex.errors import TagindexError
from tagindex_server.process import run_worker

if __name__ == "__main__":
    try:
        run_worker(pickle.load(sys.stdin.buffer))
    except TagindexError as error:
        sys.exit(f"tagindex worker: {error}")
