"""Algorithm 1 of BCE-FIT, which is also HashTCP's: relax, alternate, rotate, fit H."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy import sparse

from tagindex.codes import Codes, pack
from tagindex.kernels import Floats
from tagindex.learning.papers.lbfgs import minimize
from tagindex.learning.papers.neighbours import neighbour_graph
from tagindex.learning.papers.objective import Objective
from tagindex.learning.papers.ridge import Features, ridge
from tagindex.learning.papers.rotation import best_rotation
from tagindex.learning.papers.terms import Moments
from tagindex.progress import Progress, silent
from tagindex.settings import Settings
from tagindex.threads import blocks, serial_blas

BLOCK_UNKNOWNS = 1 << 18  # Items are solved a block at a time, within the cache.
STEPS = 4  # Of L-BFGS, for each side in each round.
WARM_ROUNDS = 2
POWER_STEPS = 4
TOLERANCE = 1e-5  # Converged once a round adds less than this share to the gain so far.


@dataclass(frozen=True)
class PaperFit:
    """An item's code is sgn(features @ projection + intercept), a tag's is sgn(tag_vectors)."""

    projection: Floats  # (d, C)
    intercept: Floats  # (C,)
    tag_vectors: Floats  # (m, C), relaxed and rotated
    item_codes: Codes  # (n, C / 8), as learned
    # For a warm start:
    relaxed: tuple[Floats, Floats]  # Items and tags before the rotation.
    rotation: Floats
    graph: sparse.csr_array


def fit(
    features: Features,
    tags: sparse.csr_array,
    settings: Settings,
    progress: Progress = silent,
    start: PaperFit | None = None,
) -> PaperFit:
    """Learns from `features` (n, d), with rows of about unit length, and the binary `tags` (n, m).

    `start` is a fit to the first rows, with the same columns. It saves most of the work.
    """
    random = np.random.default_rng(settings.seed)
    with serial_blas():
        graph = neighbour_graph(
            features, settings.neighbours, random, progress, start.graph if start else None
        )
        objective = Objective(tags, graph, settings)
        relaxed = warm_start(tags, start) if start else spectral_start(tags, settings.bits, random)
        rounds = WARM_ROUNDS if start else settings.rounds
        for done, _ in enumerate(islice(alternate(objective, *relaxed), rounds), 1):
            progress("learning codes", done, rounds)
        rotation = start.rotation if start else _rotation(relaxed, settings, random)
        items, tag_vectors = (codes @ rotation for codes in relaxed)
        guess = start.projection if start else None
        tagged = np.flatnonzero(np.diff(tags.indptr)) if tags.nnz else slice(None)
        projection, intercept = ridge(
            features[tagged], items[tagged], settings.ridge, progress, guess
        )
    return PaperFit(projection, intercept, tag_vectors, pack(items), relaxed, rotation, graph)


def spectral_start(
    tags: sparse.csr_array, bits: int, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """Items and tags along the principal directions of T, spread evenly over the bits."""
    directions = random.standard_normal((tags.shape[1], min(bits, tags.shape[1])), np.float32)
    for _ in range(POWER_STEPS):
        directions = np.linalg.qr(tags.T @ _centred(tags @ directions))[0]
    mixing = np.linalg.qr(random.standard_normal((bits, bits), np.float32))[0]
    directions = directions @ mixing[: directions.shape[1]]
    return _fill_box(_centred(tags @ directions)), _fill_box(directions)


def warm_start(tags: sparse.csr_array, start: PaperFit) -> tuple[Floats, Floats]:
    """As `start` left them, and each further item at the sum of its tags."""
    items, tag_vectors = start.relaxed
    return np.vstack([items, np.clip(tags[len(items) :] @ tag_vectors, -1, 1)]), tag_vectors.copy()


def _rotation(
    relaxed: tuple[Floats, Floats], settings: Settings, random: np.random.Generator
) -> Floats:
    if settings.rotation:
        return best_rotation(np.vstack(relaxed), random)
    return np.eye(settings.bits, dtype=np.float32)


def _centred(rows: Floats) -> Floats:
    rows -= rows.mean(axis=0)
    return rows


def _fill_box(rows: Floats) -> Floats:
    return np.clip(rows / (rows.std() or 1), -1, 1)


def alternate(objective: Objective, items: Floats, tags: Floats) -> Iterator[None]:
    """Updates `tags`, then `items`, in place. Yields after each round, until they converge."""
    tag_sizes, item_sizes = (objective.step_sizes(axis, items.shape[1]) for axis in (0, 1))
    gained = 0.0
    while True:
        gain = minimize(objective.in_tags(items), tags, tag_sizes, STEPS)
        moments = Moments.of(items)
        for block in blocks(len(items), BLOCK_UNKNOWNS // items.shape[1]):
            rest = moments - Moments.of(items[block])
            loss = objective.in_items(items, block, rest, tags)
            gain += minimize(loss, items[block], item_sizes[block], STEPS)
            moments = rest + Moments.of(items[block])
        yield
        gained += gain
        if gain <= TOLERANCE * gained:
            return
