import shutil
from contextlib import ExitStack
from functools import cache

import pytest

from tagindex.collection import Collection
from tagindex.settings import Settings
from tests.planted import planted
from tests.server.running import Server


@pytest.fixture(scope="session")
def copy_of(tmp_path_factory):
    """Gives a fresh copy of a trained collection of some kind."""

    @cache
    def trained(kind):
        folder = tmp_path_factory.mktemp("trained") / kind
        with Collection(folder, create=True) as collection:
            collection.ingest(planted(kind))
            collection.train(Settings(bits=64))
        return folder

    return lambda kind="text": shutil.copytree(trained(kind), tmp_path_factory.mktemp(kind) / "c")


@pytest.fixture(scope="session")
def served(copy_of):
    """Gives a shared server of some kind, and a reader of its folder. Tests must not retrain it."""
    with ExitStack() as stack:

        @cache
        def serve(kind="text"):
            server = stack.enter_context(Server(copy_of(kind)))
            return server, stack.enter_context(Collection(server.folder, mode="read"))

        yield serve
