"""P@1 by Hamming distance alone: the default method against the better of the papers' two."""

from collections.abc import Iterator
from statistics import fmean

import tagindex
from benchmarks.frame import Dataset, Row, Run, main
from tagindex.items import Items
from tagindex.settings import METHODS


def measure(run: Run, *, bits: tuple[int, ...] = (32, 64, 256)) -> Iterator[Row]:
    against, leads = "the better of hashtcp and bcefit", []
    for dataset in run.datasets("bibtex", "corel5k", "delicious", "debtags"):
        for length in bits[:1] if run.quick else bits:
            figures = {method: _precision(dataset, method, length) for method in METHODS}
            leads.append(figures["ranking"] - max(figures["hashtcp"], figures["bcefit"]))
            detail = ", ".join(f"{method} {figure:.1f}" for method, figure in figures.items())
            what = f"lead in Hamming-only P@1, {dataset.name}, {length} bits"
            yield Row(what, against, leads[-1], 0, unit=" points", detail=detail)
    yield Row("mean lead in Hamming-only P@1", against, fmean(leads), 5, unit=" points")


def _precision(dataset: Dataset, method: str, bits: int) -> float:
    tagger = tagindex.train(dataset.train.content, dataset.train.tags, method=method, bits=bits)
    return hamming_precision(tagger, dataset.test)


def hamming_precision(tagger: tagindex.Tagger, test: Items) -> float:
    hits = tagger.predict(test.content, top_k=1, hamming_only=True)
    pairs = zip(hits, test.tags, strict=True)
    return 100 * fmean(bool(own) and own[0].tag in (tags or ()) for own, tags in pairs)


if __name__ == "__main__":
    main(measure)
