"""H, the tag codes and the per-tag classifiers, trained together by stochastic gradients."""

import numpy as np
from numpy.typing import NDArray

from tagindex.codes import Codes, pack
from tagindex.kernels import Floats, Rows, quantize
from tagindex.learning.ranking.input_layer import InputLayer
from tagindex.learning.ranking.output_layer import (
    LANES,
    NOISE_SHIFTS,
    OutputLayer,
    Step,
    learn_batch,
)
from tagindex.learning.training_set import Shard, TrainingSet
from tagindex.scoring.rescorer import TagWeights
from tagindex.threads import blocks

BATCH = 64
INPUT_RATE = 0.04
CODE_RATE = 0.04
WEIGHT_RATE = 0.05
BIAS_RATE = 0.1
HIDDEN_DROPOUT = 0.3
SHARPNESS = 11.0
AB=.5
JIT=0
VI=.03
COM=0
DAMP=0
SP=.3
SCAN=32768
GAIN=1.
EPS=.2
HC=0.5
HW=1
NORM=.25


class Embedding:
    def __init__(self, data: TrainingSet, bits: int, random: np.random.Generator) -> None:
        self._random = random
        dense = isinstance(data.validation.features, np.ndarray)
        self.input = InputLayer(data.featurizer.width, bits, dense, random)
        self.gain = bits**0.5 * GAIN  # On the classifiers' input.
        self._sharpness = SHARPNESS * min(1, bits / 256) ** SP
        count = len(data.tags)
        relaxed = random.standard_normal((count, bits), np.float32) * np.float32(VI)
        padded = np.zeros((-(-count // LANES) * LANES, -(-bits // 256) * 32), np.uint8)
        padded[:count, : bits // 8] = np.packbits(relaxed > 0, axis=1, bitorder="little")
        gumbel = random.gumbel(size=len(padded) + NOISE_SHIFTS).clip(max=12)
        kept = random.random(bits + NOISE_SHIFTS) > HIDDEN_DROPOUT
        self.output = OutputLayer(
            relaxed=relaxed,
            words=padded.view(np.uint64).T.copy(),
            weights=np.zeros((count, bits), np.float32),
            biases=np.log((data.counts + 0.5) / (data.item_count - data.counts + 0.5), dtype="f4"),
            squares=np.tile(np.array([1e-4, 1e-3, 1], np.float32), (count, 1)),
            noise=(-gumbel / np.log(2) * 2**23).astype(np.int32),
            bar=np.full(1,-6,np.float32),
            normal=random.standard_normal(bits+NOISE_SHIFTS,np.float32),
            means=np.zeros(bits,np.float32),
            dropout=kept * np.float32(self.gain / (1 - HIDDEN_DROPOUT)),
        )

    def learn(self, shard: Shard, order: NDArray[np.intp], paces: Floats) -> None:
        """One step for each item of `order`, at the full rates times its pace."""
        features, tags, rejected = shard.inputs(), Rows.of(shard.tags), Rows.of(shard.rejected)
        batches = blocks(len(order), BATCH)
        seeds = self._random.integers(2**31, size=len(batches)).tolist()
        for batch, seed, pace in zip(batches, seeds, paces[::BATCH].tolist(), strict=True):
            items = order[batch]
            step = Step(self._sharpness, CODE_RATE * pace, WEIGHT_RATE * pace, BIAS_RATE * pace, SCAN, float(EPS), float(HC), float(HW), float(NORM), float(AB), float(JIT), float(COM), float(DAMP))
            projected = self.input.forward(features, items)
            gradients = learn_batch(self.output, projected, items, tags, rejected, step, seed)
            self.input.backward(gradients, INPUT_RATE * pace)

    def tag_codes(self) -> Codes:
        return pack(self.output.relaxed)

    def classifiers(self, counts: NDArray) -> TagWeights:
        weights, scales = quantize(self.output.weights)
        frequencies = np.log1p(counts).astype(np.float32)
        return TagWeights(weights, scales * self.gain, self.output.biases.copy(), frequencies)
