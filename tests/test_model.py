import re

import orjson
import pytest

import tagindex
from tagindex.errors import Damaged, InvalidInput, NotFound
from tagindex.model import Model
from tests.planted import planted


@pytest.fixture(scope="module")
def model():
    items = planted()
    return tagindex.train([f"{text} confidential" for text in items.content], items.tags).model


@pytest.fixture
def folder(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


def test_each_damaged_file_is_refused_by_name(folder):
    for path in folder.iterdir():
        whole = path.read_bytes()
        flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in (0, 11, -9)]
        for damaged in (b"", whole[:-1], *flipped):
            path.write_bytes(damaged)
            with pytest.raises(Damaged, match=re.escape(path.name)):
                Model.load(folder)
        path.unlink()
        with pytest.raises(Damaged, match=re.escape(path.name)):
            Model.load(folder)
        path.write_bytes(whole)
    assert Model.load(folder).bits == 256


def test_a_newer_format_is_refused_by_name(folder):
    manifest = orjson.loads((folder / "model.json").read_bytes())
    (folder / "model.json").write_bytes(orjson.dumps(manifest | {"format": 2}))
    with pytest.raises(Damaged, match="format 2"):
        Model.load(folder)


def test_saving_never_overwrites(model, folder):
    with pytest.raises(InvalidInput, match="exists already"):
        model.save(folder)
    assert list(folder.parent.iterdir()) == [folder]
    with pytest.raises(NotFound):
        Model.load(folder / "elsewhere")


def test_no_word_of_the_content_is_saved(folder):
    assert not any(b"confidential" in path.read_bytes() for path in folder.iterdir())
