"""A new tag from a few examples, with H frozen."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logit

from tagindex.codes import Codes, hamming, pack
from tagindex.errors import InvalidInput
from tagindex.features import has_signal
from tagindex.items import Content, ContentLike, as_content, join_content, row_count, take
from tagindex.kernels import Floats, Ints, Rows, quantize
from tagindex.learning.logistic import fit_line
from tagindex.learning.ranking.associations import AssociationLearner
from tagindex.model import Model
from tagindex.scoring.added_tags import AddedTag
from tagindex.scoring.rescorer import SHIFT, Classifiers
from tagindex.tagger import Tagger
from tagindex.threads import serial_blas
from tagindex.vocabulary import Edits

_MOST_OTHERS = 1_000
_PENALTY = 0.01  # On the classifier's squared weights.
_ITEMS_PER_EXAMPLE = 5  # Users give only some of the items that have the tag.


def fit_tag(model: Model, examples: ContentLike, others: ContentLike = ()) -> bytes:
    """What a tagger needs of the tag under this model. It holds no word of the examples.

    `others` is a sample of items without the tag: what it is told apart from.
    """
    examples, others = _with_signal(model, examples), _with_signal(model, others)
    count = row_count(examples)
    if not count:
        raise InvalidInput(
            "no example has content that the model knows: give others, or train again"
        )
    others = take(others, slice(None, None, row_count(others) // _MOST_OTHERS or 1))
    features = model.featurizer(join_content([examples, others]) if row_count(others) else examples)
    with serial_blas():
        relaxed = model.hash_function(features).relaxed
        truth = np.arange(len(relaxed)) < count
        share = min(_ITEMS_PER_EXAMPLE * count / model.item_count, 0.2)  # Of all items.
        weights = np.where(truth, 1, count * (1 - share) / share / max(row_count(others), 1))
        code = _code(model, relaxed, truth, weights)
        if model.rescorer is None:
            return code.tobytes()
        units = model.hidden_layer.apply(features)[0] if model.hidden_layer else relaxed
        classifier = _classifier(units, truth, weights, share)
        rows = features if isinstance(features, Rows) else Rows.empty(len(truth))
        tag = AddedTag(code, *classifier, *_associations(rows, truth))
        tag.numbers[0, SHIFT] = _shift(model, tag, others, share)
    return tag.to_bytes()


def _with_signal(model: Model, content: ContentLike) -> Content:
    content = as_content(content)
    if not row_count(content):
        return []
    model.check(content)
    return take(content, np.flatnonzero(has_signal(model.featurizer(content))))


def _code(model: Model, relaxed: Floats, truth: NDArray[np.bool_], weights: NDArray) -> Codes:
    """The examples' mean, moved away from the others' as far as best explains who has the tag."""
    if truth.all():
        return pack(relaxed.mean(axis=0))
    away = np.linspace(0, 2, 21)[:, None] * relaxed[~truth].mean(axis=0)
    codes = pack(relaxed[truth].mean(axis=0) - away)
    chances = model.prediction_scores[hamming(codes[:, None], pack(relaxed))].clip(1e-6, 1 - 1e-6)
    return codes[(np.log(np.where(truth, chances, 1 - chances)) @ weights).argmax()]


def _classifier(
    units: Floats, truth: NDArray[np.bool_], weights: NDArray, share: float
) -> Classifiers:
    """Logistic regression, along the line from the others' mean to the examples'."""
    length = np.sqrt(np.mean(np.sum(units**2, axis=1))) + 1e-12  # The prior is for unit length.
    hidden = np.maximum(units, 0) / length
    centre = hidden[~truth].mean(axis=0) if not truth.all() else np.zeros_like(hidden[0])
    spread = hidden - centre
    scatter = spread.T @ spread / len(spread)
    scatter += np.eye(len(scatter), dtype=np.float32) * (5 * scatter.trace() / len(scatter) + 1e-6)
    direction = np.linalg.solve(scatter, spread[truth].mean(axis=0))
    direction /= np.linalg.norm(direction) + 1e-12
    line = fit_line(spread @ direction, weights, weights * truth, (10, logit(share)), _PENALTY)
    vector = (line[0] * direction).astype(np.float32)
    bias = np.array([line[1] - vector @ centre])
    return Classifiers.of(*quantize(vector[None] / length), bias, truth.sum(keepdims=True))


def _associations(rows: Rows, truth: NDArray[np.bool_]) -> tuple[Ints, NDArray]:
    """The terms that point to the tag, and their postings."""
    terms, columns = np.unique(rows.columns, return_inverse=True)
    rows = rows._replace(columns=columns.astype(np.int32))
    tags = sparse.csr_array(truth[:, None].astype(np.float32))
    learner = AssociationLearner(len(terms), truth.sum(keepdims=True), per_term=1)
    learner.count(rows.matrix(len(terms)), tags)
    random = np.random.default_rng(0)
    order = np.concatenate([random.permutation(len(truth)) for _ in range(3)])
    paces = np.linspace(1, 0, len(order), dtype=np.float32)
    learner.learn(rows, Rows.of(tags), Rows.empty(len(truth)), order, paces)
    table = learner.table()
    return terms[np.diff(table.offsets) > 0], table.postings


def _shift(model: Model, tag: AddedTag, others: Content, share: float) -> float:
    """The shift of the tag's logit under which its scores on the others average `share`."""
    if not row_count(others):
        return 0
    name = "\x01"
    tagger = Tagger(model, edits=Edits(added={name: tag.to_bytes()}))
    logits = logit(tagger.predict(others, allow=[name], min_score=0).scores.clip(1e-6, 1 - 1e-6))
    shifts = np.linspace(-8, 1, 37)
    means = expit(logits + shifts[:, None]).sum(axis=1) / row_count(others)
    return float(shifts[means <= share].max(initial=shifts[0]))
