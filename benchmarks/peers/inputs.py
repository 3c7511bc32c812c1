"""A data set in the forms that the systems take, written once so that all get the same rows.

The peers' environments read these files, so reading needs only NumPy and SciPy.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

if TYPE_CHECKING:
    from benchmarks.frame import Dataset

PARTS = ("train", "test")


@dataclass(frozen=True)
class Inputs:
    folder: Path

    def rows(self, part: str) -> Any:
        """Float32 rows of unit length: an array for dense data, else a CSR matrix."""
        dense = self.folder / f"{part}.rows.npy"
        return np.load(dense) if dense.exists() else sparse.load_npz(dense.with_suffix(".npz"))

    def words(self, part: str) -> list[str]:
        """Each text as lower-case words between spaces."""
        return json.loads((self.folder / f"{part}.words.json").read_text())

    def labels(self, part: str) -> list[list[int]]:
        """Each item's tags as positions in `names`. A tag unseen in training is -1."""
        return json.loads((self.folder / f"{part}.labels.json").read_text())

    def names(self) -> list[str]:
        return json.loads((self.folder / "names.json").read_text())

    @property
    def has_text(self) -> bool:
        return (self.folder / "train.words.json").exists()

    def write(self, dataset: "Dataset") -> None:
        """Text becomes sublinear TF-IDF of the words seen in two or more training items."""
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.preprocessing import normalize

        if (self.folder / "names.json").exists():
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        names = sorted({tag for tags in dataset.train.tags for tag in tags or ()})
        numbers = {name: number for number, name in enumerate(names)}
        tfidf = TfidfVectorizer(min_df=2, sublinear_tf=True, dtype=np.float32)
        width = 0  # That of the training rows.
        for part, items in zip(PARTS, (dataset.train, dataset.test), strict=True):
            rows: Any = items.content
            if isinstance(rows, list):
                split = tfidf.build_analyzer()
                self._dump(f"{part}.words", [" ".join(split(text)) for text in rows])
                rows = tfidf.fit_transform(rows) if part == "train" else tfidf.transform(rows)
            elif sparse.issparse(rows):
                rows = sparse.csr_matrix(rows, copy=True)
                width = width or rows.indices.max() + 1
                rows.resize(len(items), width)
            rows = normalize(rows).astype(np.float32)
            if sparse.issparse(rows):
                rows = sparse.csr_matrix(rows).sorted_indices()
                sparse.save_npz(self.folder / f"{part}.rows.npz", rows, compressed=False)
            else:
                np.save(self.folder / f"{part}.rows.npy", rows)
            labels = [sorted(numbers.get(tag, -1) for tag in tags or ()) for tags in items.tags]
            self._dump(f"{part}.labels", labels)
        self._dump("names", names)

    def _dump(self, name: str, value: object) -> None:
        (self.folder / f"{name}.json").write_text(json.dumps(value))


def label_matrix(labels: list[list[int]], tags: int) -> sparse.csr_matrix:
    """Items by tags, with a one where the item has the tag."""
    offsets = np.cumsum([0, *map(len, labels)])
    columns = [label for own in labels for label in own]
    ones = np.ones(len(columns), np.float32)
    return sparse.csr_matrix((ones, columns, offsets), shape=(len(labels), tags))
