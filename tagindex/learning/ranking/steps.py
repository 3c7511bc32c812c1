"""What the layers' gradient steps share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagindex.kernels import Floats, Ints, Offsets, dot, inner_kernel, kernel

_SMALLEST_ERROR = 0.2
_LINE = 64  # Bytes.


@kernel
def aligned_zeros(shape: tuple[int, ...], type_: type) -> NDArray:
    """A matrix that starts on a cache line, so that no vector load or store straddles two."""
    size = shape[0] * shape[1]
    flat: NDArray = np.zeros(size + _LINE, type_)
    skip = (_LINE - np.int64(flat.ctypes.data) % _LINE) // flat.itemsize
    return flat[skip : skip + size].reshape(shape)


@inner_kernel
def inverse_length(vector: Floats) -> np.float32:
    return np.float32(1) / np.sqrt(dot(vector, vector) + np.float32(1e-12))


@inner_kernel
def through_length(gradient: Floats, vector: Floats) -> None:
    """In place: from the gradient by the vector at unit length to that by the vector itself."""
    inverse = inverse_length(vector)
    along = dot(gradient, vector) * inverse * inverse
    for j in range(len(vector)):
        gradient[j] = (gradient[j] - along * vector[j]) * inverse


class Steps(NamedTuple):
    """Scratch for the tags that one item moves.

    Each stage of an update takes all of them, so that the CPU need not wait for one at a time.
    """

    tags: Ints
    errors: Floats
    moves: Floats
    keeps: Floats  # What a tag's own row is multiplied by.


@kernel
def room_for_steps(offsets: Offsets) -> Steps:
    most = np.diff(offsets).max()
    floats = np.empty((3, most), np.float32)
    return Steps(np.empty(most, np.int32), floats[0], floats[1], floats[2])


@inner_kernel
def choose_steps(tags: Ints, errors: Floats, dice: float, steps: Steps) -> int:
    """Lists the tags to move, and counts them. `errors` may be the steps' own.

    A small error becomes a larger one or none, and is right on average. This saves steps.
    """
    size = 0
    for at in range(len(tags)):
        evenly = dice + 0.618034 * at  # Its fraction is spread evenly between 0 and 1.
        error, least = errors[at], np.float32(_SMALLEST_ERROR)
        steps.tags[size], steps.errors[size] = tags[at], np.copysign(max(abs(error), least), error)
        size += (evenly - np.floor(evenly)) * least < abs(error)
    return size
