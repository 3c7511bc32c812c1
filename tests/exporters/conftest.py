import shutil

import pytest

from tagindex.collection import Collection
from tagindex.items import Items
from tagindex.settings import Settings
from tests.engines import running_opensearch, running_postgres
from tests.planted import planted

ODD_IDS = [
    'say "hi"',
    "two\nlines",
    "東京/ü?#",
    "007",
    "=1+1",
    "back\\slash",
    "o'; --%s $1",
    "NULL",
]
ODD_TAGS = {"t0": 'qu"ote,{}', "t1": "two\nlines", "t2": "日本語", "t3": "=cmd|x", "t4": "NULL"}


@pytest.fixture(scope="session")
def trained_folder(tmp_path_factory):
    items = planted(count=2_500)
    ids = ODD_IDS + items.ids[len(ODD_IDS) :]
    tags = [[ODD_TAGS.get(tag, tag) for tag in own] for own in items.tags]
    folder = tmp_path_factory.mktemp("exported") / "collection"
    with Collection(folder, create=True) as collection:
        collection.ingest(Items.of(ids, items.content, tags))
        collection.train(Settings(bits=64))
        collection.train(Settings(bits=64, seed=1), force=True)
    return folder


@pytest.fixture
def collection(trained_folder, tmp_path):
    """A copy of its own with awkward ids and tags. Version 2 is active."""
    with Collection(shutil.copytree(trained_folder, tmp_path / "collection")) as collection:
        yield collection


@pytest.fixture(scope="session")
def opensearch():
    with running_opensearch() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server
