import shutil

import pytest

from tagindex.collection import Collection
from tests.collection.helpers import SETTINGS, jobs_in_this_process
from tests.planted import planted


@pytest.fixture
def inline():
    with jobs_in_this_process():
        yield


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    """A closed collection of 300 planted texts, with version 1 active."""
    folder = tmp_path_factory.mktemp("template")
    with jobs_in_this_process(), Collection(folder, create=True) as collection:
        collection.ingest(planted())
        collection.train(SETTINGS)
    return folder


@pytest.fixture
def folder(template, tmp_path):
    return shutil.copytree(template, tmp_path / "trained")


@pytest.fixture
def trained(folder, inline):
    with Collection(folder) as collection:
        yield collection


@pytest.fixture
def empty(tmp_path, inline):
    with Collection(tmp_path / "empty", create=True) as collection:
        yield collection
