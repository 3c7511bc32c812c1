"""What the layers' gradient steps share."""

import numpy as np
from numpy.typing import NDArray

from tagindex.kernels import Floats, dot, inner_kernel, kernel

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


@inner_kernel
def rolled(dice: float) -> float:
    """The next of a sequence that is spread evenly between 0 and 1."""
    return dice + 0.618034 - (dice >= 0.381966)


@inner_kernel
def rounded(error: np.float32, dice: float) -> np.float32:
    """A small error becomes a larger one or none, and is right on average. This saves steps."""
    if abs(error) >= _SMALLEST_ERROR:
        return error
    return np.float32(np.copysign(_SMALLEST_ERROR, error) * (dice * _SMALLEST_ERROR < abs(error)))
