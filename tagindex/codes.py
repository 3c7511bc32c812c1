"""Binary codes: rows of bytes, most significant bit first, as `numpy.packbits` packs them."""

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.uint8]  # (rows, bits / 8)


def pack(relaxed: NDArray) -> Codes:
    """The signs of real-valued rows. A positive value is a set bit, so sgn(0) is -1."""
    return np.packbits(relaxed > 0, axis=-1)


def signs(codes: Codes) -> NDArray[np.float32]:
    """Codes as rows of -1 and +1."""
    return np.unpackbits(codes, axis=-1).astype(np.float32) * 2 - 1


def hamming(left: Codes, right: Codes) -> NDArray[np.int32]:
    """The distances between rows, with broadcasting."""
    return np.bitwise_count(left ^ right).sum(axis=-1, dtype=np.int32)


def hex_codes(codes: Codes) -> list[str]:
    """Codes as every interface shows them."""
    return codes.tobytes().hex(" ", codes.shape[1]).split()
