import pytest

from tagindex.errors import Damaged
from tagindex.storage.tags import Added, EditLog
from tagindex.storage.versions import ACTIVE, Published, Versions

PUBLISHED = Published(
    3, EditLog({"old": "税"}, ["spam"]), {"b": Added(4, b"\0\xff"), "a": Added(1, b"")}
)


@pytest.fixture
def versions(tmp_path):
    versions = Versions(tmp_path)
    versions.publish(PUBLISHED)
    return versions


def test_what_is_published_is_read_back_in_order(versions):
    assert versions.published() == PUBLISHED
    assert list(versions.published().added) == ["b", "a"]


def test_every_flipped_bit_is_noticed(versions):
    path = versions.root / ACTIVE
    whole = path.read_bytes()
    for place in range(len(whole)):
        for bit in range(8):
            path.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << bit]) + whole[place + 1 :])
            with pytest.raises(Damaged, match=ACTIVE):
                versions.published()


def test_a_newer_format_is_refused_by_name(versions):
    (versions.root / ACTIVE).write_text('{"format": 7}')
    with pytest.raises(Damaged, match="format 7"):
        versions.published()
