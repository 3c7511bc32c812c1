"""The classifiers of narrow content: networks that learn apart and are averaged into one.

Each has its own hidden layer. Side by side those are one wider layer, and the mean of the
networks' logits is one classifier on it, so prediction knows nothing of the members.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tagindex.features import Features
from tagindex.hashing import LinearMap
from tagindex.learning.ranking.classifier_layer import ClassifierLayer, averaged, update_classifiers
from tagindex.learning.ranking.draws import Draws
from tagindex.learning.ranking.input_layer import InputLayer
from tagindex.scoring.rescorer import Classifiers

_UNITS, _RATE = 256, 0.6


class Lesson(NamedTuple):
    """A batch that the codes have learned from."""

    items: NDArray[np.intp]
    draws: Draws
    pace: float


class Member(NamedTuple):
    hidden: InputLayer
    classifiers: ClassifierLayer
    random: np.random.Generator

    @classmethod
    def of(
        cls, input_layer: Callable[..., InputLayer], shares: NDArray, random: np.random.Generator
    ) -> Self:
        classifiers = ClassifierLayer.of(shares, _UNITS, False, random)
        return cls(input_layer(_UNITS, _RATE, random), classifiers, random)

    def learn(self, features: Features, lessons: list[Lesson]) -> None:
        """In an order of its own, so that the members do not all lean to the same last items."""
        paces = [lesson.pace for lesson in lessons]
        for place, pace in zip(self.random.permutation(len(lessons)), paces, strict=True):
            items, draws, _ = lessons[place]
            inputs, units = self.hidden.forward(features, items)
            own_draws = draws._replace(dice=self.random.random(len(items)))
            gradients = update_classifiers(self.classifiers, units, own_draws, pace)
            self.hidden.backward(inputs, gradients, pace)


def joined(members: list[Member], counts: NDArray, *, dense: bool) -> tuple[LinearMap, Classifiers]:
    """The hidden layer and the classifiers of the whole committee."""
    layers = [member.hidden.weights_and_intercept() for member in members]
    hidden = LinearMap.of(*map(np.hstack, zip(*layers, strict=True)), dense=dense)
    return hidden, averaged([member.classifiers for member in members], counts)
