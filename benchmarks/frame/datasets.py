"""A data set is a folder with a `train.*` and a `test.*` file, in any format tagindex reads."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tagindex.items import Items


@dataclass(frozen=True)
class Dataset:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    def file(self, part: str) -> Path:
        """The file of the part "train" or "test"."""
        return next(self.folder.glob(f"{part}.*"))

    @cached_property
    def train(self) -> Items:
        return self._read("train")

    @cached_property
    def test(self) -> Items:
        return self._read("test")

    def _read(self, part: str) -> Items:
        from tagindex.readers import read_items

        return Items.join(list(read_items(self.file(part))))
