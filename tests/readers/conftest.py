import pytest

from tagindex.errors import InvalidInput
from tagindex.items import Items
from tagindex.readers import ReadOptions, read_items


class Files:
    """Writes files in a scratch folder, which is also the current one, and reads them back."""

    def __init__(self, folder):
        self.folder = folder
        self.summary = None

    def write(self, name, data):
        (self.folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return name

    def items(self, name, data=None, *, ignore_tags=False, **options):
        if data is not None:
            self.write(name, data)
        reading = read_items(name, ReadOptions(**options), ignore_tags=ignore_tags)
        batches = list(reading)
        self.summary = reading.summary
        return Items.join(batches) if batches else Items.of([], [])

    def rows(self, *file, **options):
        items = self.items(*file, **options)
        return list(zip(items.ids, items.content, items.tags, strict=True))

    def refusal(self, *file, **options):
        with pytest.raises(InvalidInput) as caught:
            self.items(*file, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    @property
    def notices(self):
        return "\n".join(self.summary.notices)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Files(tmp_path)


@pytest.fixture(params=[7, 1 << 21], ids=["tiny blocks", "one block"])
def any_block_size(request, monkeypatch):
    """Rows, line ends and characters must survive being cut anywhere."""
    monkeypatch.setattr("tagindex.readers.source.BLOCK_BYTES", request.param)
