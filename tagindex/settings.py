"""What a user can ask of training. This module is light: the CLI reads its defaults here."""

import math
from dataclasses import dataclass, fields

from tagindex import limits
from tagindex.errors import InvalidInput

METHODS = ("ranking", "hashtcp", "bcefit")
INDEX_TYPES = ("auto", "flat", "hash", "multihash")


@dataclass(frozen=True)
class Settings:
    """The choices for one training run. Only `hashtcp` and `bcefit` read the weights."""

    method: str = "ranking"
    bits: int = 256
    seed: int = 0
    precision: float | None = None  # What the default threshold aims at; None is the best F1.
    index: str = "auto"
    rotation: bool = True

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InvalidInput(f"method must be one of {', '.join(METHODS)}, not {self.method!r}")
        if self.index not in INDEX_TYPES:
            raise InvalidInput(f"index must be one of {', '.join(INDEX_TYPES)}, not {self.index!r}")
        if self.bits % 8 or not 8 <= self.bits <= limits.BITS:
            raise InvalidInput(
                f"bits must be a multiple of 8 from 8 to {limits.BITS}, not {self.bits}"
            )
        if self.precision is not None and not 0 < self.precision < 1:
            raise InvalidInput(f"precision must be above 0 and below 1, not {self.precision}")
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, int | float) and not 0 <= value < math.inf:
                raise InvalidInput(f"{field.name} must be 0 or more, not {value}")
