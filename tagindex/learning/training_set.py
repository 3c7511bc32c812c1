"""Items as features and tag matrices: shuffled, split, and on disk when they are many."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from io import BufferedRandom
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagindex.errors import InvalidInput
from tagindex.features import DenseFeaturizer, fit_featurizer, has_signal
from tagindex.items import Content, Items, content_blocks, join_content, kind_of, take
from tagindex.kernels import Rows
from tagindex.learning import survey as surveying
from tagindex.learning.survey import Shard, Source, Survey, content_bytes, id_hashes, labelled
from tagindex.progress import Progress
from tagindex.threads import parallel_map


class TrainingSet:
    """Items with no signal are left out. Tags are numbered from the most used down."""

    def __init__(self, source: Source, progress: Progress, scratch: Path | None = None) -> None:
        survey = Survey()
        for items in labelled(source):
            survey.add(items)
            progress("reading", survey.item_count, 0)
        self.item_count = survey.item_count
        self._number_tags(survey)

        progress("featurizing", 0, 0)
        first = survey.pop_first_shard()
        self.kind = kind_of(first.features)
        # The words of the tags' names count as seen twice, which is enough to be kept.
        self.featurizer = fit_featurizer(
            first.features + 2 * self.tags if self.kind == "text" else first.features
        )
        self.dense = isinstance(self.featurizer, DenseFeaturizer)
        held = int(np.clip(self.item_count // 20, 2_000, surveying.MOST_VALIDATION))
        held = min(held, first.size // 5)
        self.validation, kept = self._featurized(first.take(slice(held)))
        self.validation_items = survey.lowest(held)[0].take(kept)
        first = first.take(slice(held, None))
        self._first = self._featurized(first)[0]
        del first
        if not self._first.tags.nnz:
            raise InvalidInput("no tagged item has content to learn from: every one is empty")

        self.size = self._first.size  # Without the validation slice.
        self._files = [_nameless_file(scratch) for _ in range(survey.shard_count - 1)]
        if self._files:
            for items in _gathered(labelled(source), surveying.SHARD_BYTES // 4):
                self._spill(survey, items)
                progress("featurizing", min(self.size, self.item_count), self.item_count)

    def shards(self) -> Iterator[Shard]:
        """Everything but the validation slice."""
        yield self._first
        for file in self._files:
            file.seek(0)
            parts = []
            while file.peek(1):
                parts.append(pickle.load(file))  # Our own file, which has no name.
            if parts:
                shard = Shard.join(parts)
                del parts
                yield shard

    def sample(self, count: int) -> Shard:
        """Up to that many random items from outside the validation slice."""
        return self._first.take(slice(min(count, self._first.size)))

    def featurize(self, content: Content) -> Any:
        def run(rows: slice) -> Any:
            features = self.featurizer(take(content, rows))
            return (
                features.matrix(self.featurizer.width) if isinstance(features, Rows) else features
            )

        return join_content(parallel_map(run, content_blocks(content, 1024) or [slice(0)]))

    def close(self) -> None:
        for file in self._files:
            file.close()

    def _number_tags(self, survey: Survey) -> None:
        counts = dict(zip(survey.numbers, survey.counts.tolist(), strict=True))
        self.tags = sorted(sorted(filter(counts.get, counts)), key=counts.__getitem__, reverse=True)
        if not self.tags:
            raise InvalidInput(
                "no item has a tag, so there is nothing to learn: ingest tagged items"
            )
        self.counts = np.array([counts[tag] for tag in self.tags])
        self._rows = np.full(len(counts) + 1, -1, np.int32)  # The last is for any later tag.
        self._rows[[survey.numbers[tag] for tag in self.tags]] = np.arange(len(self.tags))

    def _featurized(self, raw: Shard) -> tuple[Shard, NDArray[np.intp]]:
        """The items with signal, and their positions."""
        features = self.featurize(raw.features)
        shard = Shard(features, self._renumbered(raw.tags), self._renumbered(raw.rejected))
        kept = np.flatnonzero(has_signal(shard.inputs()))
        return shard if len(kept) == raw.size else shard.take(kept), kept

    def _renumbered(self, tags: sparse.csr_array) -> sparse.csr_array:
        rows = self._rows.take(tags.indices, mode="clip")
        known = (rows >= 0).astype(np.float32)
        matrix = Rows(tags.indptr, rows.clip(0), known).matrix(len(self.tags))
        matrix.eliminate_zeros()
        return matrix

    def _spill(self, survey: Survey, items: Items) -> None:
        """Featurizes the items that the survey did not keep, each into the file of its shard."""
        numbers = survey.shard_numbers(id_hashes(items))
        rest = np.flatnonzero(numbers)
        shard, kept = self._featurized(survey.numbered(items.take(rest)))
        for number, file in enumerate(self._files, 1):
            pickle.dump(shard.take(np.flatnonzero(numbers[rest][kept] == number)), file, 5)
        self.size += shard.size


def _nameless_file(folder: Path | None) -> BufferedRandom:
    """It goes when closed, also if the process is killed."""
    return tempfile.TemporaryFile(dir=folder)


def _gathered(batches: Iterable[Items], size: int) -> Iterator[Items]:
    """Small batches joined into ones of about `size` bytes."""
    waiting: list[Items] = []
    held = 0
    for items in batches:
        waiting.append(items)
        held += content_bytes(items.content)
        if held >= size:
            yield Items.join(waiting)
            waiting, held = [], 0
    if waiting:
        yield Items.join(waiting)
