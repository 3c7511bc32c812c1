"""How each system is trained and asked: default settings, and its fastest documented calls.

Only the functions that `trainer` and `predictors` return are timed. Each class imports its
library late, because an environment holds only one of them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from benchmarks.peers.inputs import Inputs, label_matrix

TOP_K = 5
Predictor = Callable[[Any], Any]


@dataclass
class System(ABC):
    package: ClassVar[str]
    title: ClassVar[str]
    from_text: ClassVar[bool] = False

    source: Path  # The data set's own folder.
    inputs: Inputs
    folder: Path  # Where the model goes.
    threads: int

    @abstractmethod
    def trainer(self) -> Callable[[], Any]:
        """Gets the training data ready, and returns the call that learns a model from it."""

    def save(self, model: Any) -> None:
        model.save(str(self.folder))

    @abstractmethod
    def predictors(self) -> Iterator[Predictor]:
        """The saved model, loaded in each way that might be the fastest."""

    def queries(self) -> Any:
        """The test items in the form that a predictor takes. Any slice of them is a batch."""
        return self.inputs.words("test") if self.from_text else self.inputs.rows("test")

    @abstractmethod
    def ranked(self, answer: Any) -> list[list[int]]:
        """A predictor's answer as each item's tag numbers, best first."""


class Tagindex(System):
    """The rows of the data set's file, or for text the peers' TF-IDF rows."""

    package = title = "tagindex"

    def trainer(self) -> Callable[[], Any]:
        import tagindex

        content, names = self._content("train"), self.inputs.names()
        tags = [[names[label] for label in own] for own in self.inputs.labels("train")]
        tagindex.train(content[:500], tags[:500])  # Loads the compiled kernels.
        return partial(tagindex.train, content, tags)

    def save(self, model: Any) -> None:
        model.save(self.folder)

    def predictors(self) -> Iterator[Predictor]:
        from tagindex.tagger import Tagger

        yield partial(Tagger.load(self.folder).predict, top_k=TOP_K)

    def queries(self) -> Any:
        return self._content("test")

    def ranked(self, answer: Any) -> list[list[int]]:
        numbers = {name: number for number, name in enumerate(self.inputs.names())}
        return [[numbers[hit.tag] for hit in hits] for hits in answer]

    def _content(self, part: str) -> Any:
        from benchmarks.frame import Dataset, use_threads

        use_threads(self.threads)
        if self.inputs.has_text and not self.from_text:
            return self.inputs.rows(part)
        return getattr(Dataset(self.source), part).content


class TagindexText(Tagindex):
    title, from_text = "tagindex from text", True


class Omikuji(System):
    """It trains only from a file, and has no batch call."""

    package, title = "omikuji", "Omikuji"

    def trainer(self) -> Callable[[], Any]:
        from omikuji import Model

        rows, file = self.inputs.rows("train"), self.folder.with_suffix(".txt")
        with file.open("w") as out:
            print(*rows.shape, len(self.inputs.names()), file=out)
            for labels, pairs in zip(self.inputs.labels("train"), self._pairs(rows), strict=True):
                print(",".join(map(str, labels)), *(f"{i}:{v:.7g}" for i, v in pairs), file=out)
        return partial(Model.train_on_data, str(file), n_threads=self.threads)

    def predictors(self) -> Iterator[Predictor]:
        from omikuji import Model

        model = Model.load(str(self.folder))
        model.init_prediction_thread_pool(self.threads)
        model.densify_weights()
        predict, pool = partial(model.predict, top_k=TOP_K), ThreadPoolExecutor(self.threads)
        yield lambda batch: list(map(predict, batch))
        if self.threads > 1:
            yield lambda batch: list(pool.map(predict, batch))

    def queries(self) -> Any:
        return list(self._pairs(self.inputs.rows("test")))

    def ranked(self, answer: Any) -> list[list[int]]:
        return [[label for label, _ in hits] for hits in answer]

    def _pairs(self, rows: Any) -> Iterator[list[tuple[int, float]]]:
        rows = sparse.csr_matrix(rows)
        for start, stop in zip(rows.indptr, rows.indptr[1:], strict=False):
            indices, values = rows.indices[start:stop], rows.data[start:stop]
            yield list(zip(indices.tolist(), values.tolist(), strict=True))


class NapkinXC(System):
    """A probabilistic label tree."""

    package, title = "napkinxc", "napkinXC"

    def trainer(self) -> Callable[[], Any]:
        rows, labels = self.inputs.rows("train"), self.inputs.labels("train")
        return lambda: self._model().fit(rows, labels)

    def save(self, model: Any) -> None:
        """Training has written the model already."""

    def predictors(self) -> Iterator[Predictor]:
        model = self._model()
        model.load()
        yield partial(model.predict_proba, top_k=TOP_K)

    def ranked(self, answer: Any) -> list[list[int]]:
        return [[label for label, _ in hits] for hits in answer]

    def _model(self) -> Any:
        from napkinxc.models import PLT

        return PLT(str(self.folder), threads=self.threads, seed=0)


class Pecos(System):
    """XR-Linear."""

    package, title = "pecos", "PECOS"

    def trainer(self) -> Callable[[], Any]:
        labels = label_matrix(self.inputs.labels("train"), len(self.inputs.names()))
        return partial(self._learner(), self.inputs.rows("train"), labels)

    def predictors(self) -> Iterator[Predictor]:
        from pecos.xmc.xlinear.model import XLinearModel

        dense = isinstance(self.queries(), np.ndarray)
        for layout in ["BINARY_SEARCH_CHUNKED", "CSC" if dense else "HASH_CHUNKED"]:
            model = XLinearModel.load(str(self.folder), True, weight_matrix_type=layout)
            yield partial(model.predict, only_topk=TOP_K, threads=self.threads)

    def ranked(self, answer: Any) -> list[list[int]]:
        ends = answer.indptr[1:-1]
        rows = zip(np.split(answer.indices, ends), np.split(answer.data, ends), strict=True)
        return [labels[np.argsort(-scores, kind="stable")].tolist() for labels, scores in rows]

    def _learner(self) -> Callable[[Any, Any], Any]:
        from pecos.xmc import Indexer, LabelEmbeddingFactory
        from pecos.xmc.xlinear.model import XLinearModel

        def learn(rows: Any, labels: Any) -> Any:
            vectors = LabelEmbeddingFactory.create(labels, rows, "pifa", threads=self.threads)
            tree = Indexer.gen(vectors, threads=self.threads)
            return XLinearModel.train(rows, labels, C=tree, threads=self.threads)

        return learn


class PecosText(Pecos):
    """XR-Linear behind PECOS's own TF-IDF."""

    title, from_text = "PECOS from text", True

    def trainer(self) -> Callable[[], Any]:
        from pecos.utils.featurization.text.vectorizers import Tfidf

        texts, learn = self.inputs.words("train"), self._learner()
        labels = label_matrix(self.inputs.labels("train"), len(self.inputs.names()))

        def train() -> Any:
            config = {"min_df_cnt": 2, "sublinear_tf": True, "threads": self.threads}
            tfidf = Tfidf.train(texts, config)
            return tfidf, learn(tfidf.predict(texts, threads=self.threads), labels)

        return train

    def save(self, model: Any) -> None:
        model[0].save(str(self.folder / "tfidf"))
        model[1].save(str(self.folder))

    def predictors(self) -> Iterator[Predictor]:
        from pecos.utils.featurization.text.vectorizers import Tfidf

        tfidf = Tfidf.load(str(self.folder / "tfidf"))

        def from_text(predict: Predictor, texts: list[str]) -> Any:
            return predict(tfidf.predict(texts, threads=self.threads))

        return (partial(from_text, predict) for predict in super().predictors())


class FastText(System):
    """The settings of its tutorial on multi-label text. It predicts on one thread only."""

    package, title, from_text = "fasttext", "fastText", True

    def trainer(self) -> Callable[[], Any]:
        from fasttext import train_supervised

        file = self.folder.with_suffix(".txt")
        items = zip(self.inputs.labels("train"), self.inputs.words("train"), strict=True)
        with file.open("w", encoding="utf-8") as out:
            for labels, words in items:
                print(*(f"__label__{label}" for label in labels), words, file=out)
        tutorial = {"lr": 0.5, "epoch": 25, "wordNgrams": 2, "bucket": 200_000, "dim": 50}
        return partial(
            train_supervised, str(file), loss="ova", thread=self.threads, verbose=0, **tutorial
        )

    def save(self, model: Any) -> None:
        self.folder.mkdir()
        model.save_model(str(self.folder / "model.bin"))

    def predictors(self) -> Iterator[Predictor]:
        from fasttext import load_model

        yield partial(load_model(str(self.folder / "model.bin")).predict, k=TOP_K)

    def ranked(self, answer: Any) -> list[list[int]]:
        return [[int(label.removeprefix("__label__")) for label in own] for own in answer[0]]


SYSTEMS: dict[str, type[System]] = {
    "tagindex": Tagindex,
    "pecos": Pecos,
    "napkinxc": NapkinXC,
    "omikuji": Omikuji,
    "tagindex-text": TagindexText,
    "pecos-text": PecosText,
    "fasttext": FastText,
}
