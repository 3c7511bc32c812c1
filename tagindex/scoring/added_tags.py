"""Tags fitted after training: their stored form, and how they join a model's own tags."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tagindex.codes import Codes
from tagindex.kernels import Floats, Ints
from tagindex.model import Model
from tagindex.scoring.associations import POSTING, Associations
from tagindex.scoring.rescorer import Classifiers, Rescorer


class AddedTag(NamedTuple):
    """A tag's row of each table. Without a rescorer, all but the code are empty."""

    code: Codes
    weights: NDArray[np.int8]
    numbers: Floats
    terms: Ints
    postings: NDArray[np.void]  # One for each term.

    def to_bytes(self) -> bytes:
        return b"".join(array.tobytes() for array in self)

    @classmethod
    def from_bytes(cls, stored: bytes, model: Model) -> Self:
        code, units = model.bits // 8, len((model.hidden_layer or model.hash_function).intercept)
        term_count = max(0, len(stored) - code - units - 16) // (4 + POSTING.itemsize)
        ends = np.cumsum([code, units, 16, 4 * term_count])
        pieces = np.split(np.frombuffer(stored, np.uint8), ends)
        types: list[DTypeLike] = [np.uint8, np.int8, np.float32, np.int32, POSTING]
        return cls(
            *(
                np.frombuffer(piece.tobytes(), type_)
                for piece, type_ in zip(pieces, types, strict=True)
            )
        )


def with_added(model: Model, stored: Sequence[bytes]) -> tuple[Codes, Rescorer | None]:
    """The model's tag codes and rescorer, with further rows for the added tags."""
    if not stored:
        return model.tag_codes, model.rescorer
    added = [AddedTag.from_bytes(tag, model) for tag in stored]
    codes, weights, numbers, terms, postings = zip(*added, strict=True)
    tag_codes, rescorer = np.vstack([model.tag_codes, *codes]), model.rescorer
    if rescorer is None:
        return tag_codes, None
    own = rescorer.classifiers
    classifiers = Classifiers(
        np.vstack([own.weights, *weights]), np.vstack([own.numbers, *numbers])
    )
    all_terms, all_postings = np.concatenate(terms), np.concatenate(postings)
    all_postings["tag"] = np.arange(len(model.tags), len(tag_codes)).repeat(list(map(len, terms)))
    offsets = np.bincount(all_terms + 1, minlength=1).cumsum(dtype=np.int32)
    table = Associations(offsets, all_postings[all_terms.argsort(kind="stable")])
    return tag_codes, rescorer._replace(classifiers=classifiers, added_terms=table)
