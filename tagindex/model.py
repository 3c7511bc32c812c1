"""What training learned. Immutable; it holds no item's id and no word of its content."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tagindex import archive
from tagindex.codes import Codes
from tagindex.errors import InvalidInput
from tagindex.features import DenseFeaturizer, Featurizer, TermFeaturizer
from tagindex.hashing import HashFunction, LinearMap
from tagindex.items import KIND_NAMES, Content, Kind, kind_of
from tagindex.kernels import Floats
from tagindex.scoring.associations import Associations
from tagindex.scoring.blend import Blend
from tagindex.scoring.rescorer import Classifiers, Rescorer, Voters
from tagindex.settings import Settings


class LearnedCodes(NamedTuple):
    """The papers' codes of the training items, under sorted fingerprints of content and tags."""

    fingerprints: NDArray[np.uint64]
    codes: Codes


@dataclass(frozen=True)
class Model:
    settings: Settings
    kind: Kind
    item_count: int
    tags: list[str]  # From the most used down, which is also how ties are broken.
    counts: NDArray[np.int64]
    featurizer: Featurizer
    hash_function: HashFunction
    tag_codes: Codes
    prediction_scores: Floats  # The probability of a tag at each Hamming distance.
    completion_scores: Floats
    threshold: float
    radius: int
    pull: float  # How far known tags draw an item's code, in completion by distance.
    rescorer: Rescorer | None = None  # The papers' methods rank by distance alone.
    hidden_layer: LinearMap | None = None  # Without one, the classifiers read the relaxed code.
    learned_codes: LearnedCodes | None = None

    @property
    def bits(self) -> int:
        return self.settings.bits

    @property
    def dimensions(self) -> int | None:
        return self.featurizer.width if self.kind == "dense" else None

    def check(self, content: Content) -> None:
        """Refuses content of another kind or dimension."""
        if (kind := kind_of(content)) != self.kind:
            raise InvalidInput(
                f"the model was trained on {KIND_NAMES[self.kind]}: "
                f"send that, not {KIND_NAMES[kind]}"
            )
        if isinstance(content, np.ndarray) and content.shape[1] != self.dimensions:
            raise InvalidInput(
                f"vector has {content.shape[1]} dimensions: send {self.dimensions}, as in training"
            )

    def save(self, folder: str | PathLike[str]) -> None:
        archive.save(self, Path(folder))

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Self:
        return archive.load(Path(folder), [cls, *_PARTS])


_PARTS = [
    Settings,
    DenseFeaturizer,
    TermFeaturizer,
    HashFunction,
    LinearMap,
    LearnedCodes,
    Rescorer,
    Classifiers,
    Voters,
    Associations,
    Blend,
]
