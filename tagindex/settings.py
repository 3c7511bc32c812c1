"""What a user can ask of training. This module is light: the CLI reads its defaults here."""

from dataclasses import dataclass, field, fields
from numbers import Integral

from tagindex import limits
from tagindex.errors import InvalidInput

METHODS = ("ranking", "hashtcp", "bcefit")
INDEX_TYPES = ("auto", "flat", "hash", "multihash")
_RANGES = {
    "seed": (0, 2**64 - 1),
    "neighbours": (1, limits.NEIGHBOURS),
    "rounds": (1, 10**6),
    **dict.fromkeys(("present_weight", "ridge", "bandwidth"), (1e-6, 10**6)),
}


@dataclass(frozen=True)
class Settings:
    """The choices for one training run. Only `hashtcp` and `bcefit` read the weights."""

    method: str = field(
        default="ranking", metadata={"help": "How codes are learned.", "choices": METHODS}
    )
    bits: int = field(default=256, metadata={"help": "The code length, a multiple of 8."})
    seed: int = field(
        default=0, metadata={"help": "The same data, seed and threads give one model."}
    )
    precision: float | None = field(
        default=None,
        metadata={"help": "Aim the default threshold at this precision, not at the best F1."},
    )
    index: str = field(
        default="auto", metadata={"help": "The type of FAISS index.", "choices": INDEX_TYPES}
    )
    rotation: bool = field(
        default=True, metadata={"help": "Papers: rotate the relaxed codes before taking signs."}
    )

    present_weight: float = field(
        default=1.0, metadata={"help": "Papers: the weight of a tag that an item has (a)."}
    )
    absent_weight: float = field(
        default=0.01, metadata={"help": "Papers: the weight of a tag that an item lacks (b)."}
    )
    item_similarity: float = field(
        default=0.05, metadata={"help": "Papers: how strongly similar items share a code (alpha)."}
    )
    tag_similarity: float = field(
        default=0.15,
        metadata={"help": "bcefit: how strongly tags used together share a code (beta)."},
    )
    balance: float = field(
        default=0.25,
        metadata={"help": "Papers: the penalty on bits that are mostly on or off (gamma)."},
    )
    ridge: float = field(
        default=2.0,
        metadata={"help": "Papers: the penalty on the size of the hash function (lambda)."},
    )
    neighbours: int = field(
        default=10, metadata={"help": "Papers: how many nearest items count as similar."}
    )
    bandwidth: float = field(
        default=4.0,
        metadata={"help": "bcefit: sigma squared, in mean squared distances between neighbours."},
    )
    rounds: int = field(
        default=8, metadata={"help": "Papers: the most rounds of updating tags, then items."}
    )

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
        for setting in fields(self):
            name, value = setting.name, getattr(self, setting.name)
            if setting.type is int and not isinstance(value, Integral):
                raise InvalidInput(f"{name} must be a whole number, not {value!r}")
            least, most = _RANGES.get(name, (0, 10**6))
            if setting.type in (int, float) and not least <= value <= most:
                raise InvalidInput(f"{name} must be from {least} to {most:,}, not {value}")
            if hasattr(value, "item"):  # One of NumPy's numbers, which could not be saved.
                object.__setattr__(self, name, value.item())
