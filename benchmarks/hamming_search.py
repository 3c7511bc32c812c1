"""Hamming search: top 10 of a million tags, radius lookup in ten million items, batch prediction.

The items are generated, each a real text with two words from others added, and are encoded by a
64-bit model trained on the real ones. The queries are further items made in the same way.
"""

import time
from collections.abc import Iterator

import faiss
import numpy as np

import tagindex
from benchmarks.frame import Dataset, Row, Run, main, median_seconds
from tagindex.codes import Codes, pack, signs
from tagindex.index import HammingIndex
from tagindex.threads import blocks, parallel_map, thread_count

QUERIES = 200


def measure(run: Run, *, tags: int = 1_000_000, items: int = 10_000_000) -> Iterator[Row]:
    if run.quick:
        tags, items = 20_000, 100_000
    yield from _batch_prediction(run, run.dataset("debtags_minilm"))
    yield from _top_ten(run, tags)
    texts = next(run.datasets("debtags" if run.quick else "yso_finna_en"))
    codes = _learned_codes(texts, items + QUERIES)
    yield from _lookup(codes[QUERIES:], codes[:QUERIES], texts.name)


def _batch_prediction(run: Run, dataset: Dataset) -> Iterator[Row]:
    vectors = np.asarray(dataset.test.content)
    for bits in (32, 256):
        tagger = tagindex.train(
            dataset.train.content, dataset.train.tags, method="hashtcp", bits=bits
        )
        for threads in run.each_thread_count():
            ours, bare = _beside_bare(tagger, vectors)
            what = f"batch Hamming prediction from vectors, {bits} bits, {dataset.name}"
            detail = f"{1e6 * ours:.2f} us an item against {1e6 * bare:.2f}"
            against = "a bare matmul and FAISS search"
            yield Row(what, against, ours / bare, 1.3, at_most=True, threads=threads, detail=detail)


def _beside_bare(tagger: tagindex.Tagger, vectors: np.ndarray) -> tuple[float, float]:
    """Seconds an item. The bare way splits the batch over threads, since two pools would fight."""
    weights = np.array(tagger.model.hash_function.weights)
    flat = _flat(tagger.model.tag_codes)

    def bare(rows: slice) -> object:
        faiss.omp_set_num_threads(1)
        return flat.search(pack(vectors[rows] @ weights), 10)

    parts = blocks(len(vectors), -(-len(vectors) // thread_count()))
    ours = median_seconds(lambda: tagger.predict(vectors, top_k=10, hamming_only=True), 15)
    return ours / len(vectors), median_seconds(lambda: parallel_map(bare, parts), 15) / len(vectors)


def _top_ten(run: Run, count: int) -> Iterator[Row]:
    codes = np.random.default_rng(0).integers(0, 256, (count + 1, 32), np.uint8)
    index, vectors, query = HammingIndex(codes[1:]), signs(codes[1:]), signs(codes[0])
    for threads in run.each_thread_count():
        ours = median_seconds(lambda: index.nearest(codes[:1], 10), 51)
        theirs = median_seconds(lambda: np.argpartition(vectors @ query, -10)[-10:], 15)
        what = f"Hamming top 10 over {count:,} random 256-bit tag codes, one query"
        detail = f"{1e3 * ours:.2f} ms against {1e3 * theirs:.1f} ms"
        against = "float32 matmul and top 10"
        yield Row(what, against, theirs / ours, 25, threads=threads, detail=detail)


def _learned_codes(dataset: Dataset, count: int) -> Codes:
    texts = dataset.train.content
    tagger = tagindex.train(texts, dataset.train.tags, bits=64)
    words = " ".join(texts[:100_000]).split()
    random = np.random.default_rng(0)
    parts = []
    for block in blocks(count, 100_000):
        picks = random.integers([len(texts), len(words), len(words)], size=(100_000, 3))
        made = [f"{texts[text]} {words[one]} {words[two]}" for text, one, two in picks.tolist()]
        parts.append(tagger.encode(made[: block.stop - block.start]))
    return np.concatenate(parts)


def _lookup(codes: Codes, queries: Codes, name: str) -> Iterator[Row]:
    """One query a call, on one thread: FAISS's flat index does not split a single query."""
    index, flat = HammingIndex(codes), _flat(codes)
    start = time.perf_counter()
    chosen = index.tune()
    yield Row(
        f"choosing and building an index ({chosen})", "", time.perf_counter() - start, unit=" s"
    )
    faiss.omp_set_num_threads(1)
    for radius in range(4):
        ours, theirs, hits = _beside_flat(index, flat, queries, radius)
        what = (
            f"radius {radius} lookup in {len(codes):,} 64-bit codes of items generated from {name}"
        )
        detail = (
            f"{1e3 * ours:.3f} ms against {1e3 * theirs:.2f} ms; the same {hits:,.0f} hits a query"
        )
        yield Row(what, "`IndexBinaryFlat`", theirs / ours, 10, threads=1, detail=detail)


def _beside_flat(
    index: HammingIndex, flat: faiss.IndexBinaryFlat, queries: Codes, radius: int
) -> tuple[float, float, float]:
    """Our seconds, FAISS's seconds and the hits, each as the mean over the queries."""
    each = queries[:, None]
    found = [index.within(query, radius)[1] for query in each]
    for rows, query in zip(found, each, strict=True):
        if not np.array_equal(np.sort(rows), np.sort(flat.range_search(query, radius + 1)[2])):
            raise AssertionError(f"lookup at radius {radius} differs from the flat index")
    ours = median_seconds(lambda: [index.within(query, radius) for query in each], 3)
    theirs = median_seconds(
        lambda: [flat.range_search(query, radius + 1) for query in each], 3, warm=False
    )
    return ours / len(each), theirs / len(each), sum(map(len, found)) / len(each)


def _flat(codes: Codes) -> faiss.IndexBinaryFlat:
    flat = faiss.IndexBinaryFlat(8 * codes.shape[1])
    flat.add(codes)
    return flat


if __name__ == "__main__":
    main(measure)
