"""How to read a file. Each field is also a flag of the commands that take files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tagindex.errors import InvalidInput

# Each format, and the file name endings that give it.
FORMATS = {
    "jsonl": (".jsonl", ".ndjson"),
    "json": (".json",),
    "csv": (".csv",),
    "tsv": (".tsv", ".tab"),
    "parquet": (".parquet", ".pq"),
    "xc": (".txt",),
    "libsvm": (".libsvm", ".svm"),
    "fasttext": (".fasttext", ".ft"),
    "annif": (),
    "npy": (".npy",),
    "npz": (".npz",),
}


def _option(meaning: str, metavar: str | None = None, default: Any = None, **more: Any) -> Any:
    return field(default=default, metadata={"help": meaning, "metavar": metavar, **more})


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = _option(
        "the file's format (default: from its name; jsonl on standard input)",
        choices=tuple(FORMATS),
    )
    encoding: str | None = _option("the text encoding, such as cp1252 (default: utf-8)", "NAME")
    id_column: str | None = _option("the column of ids", "NAME")
    text_column: Sequence[str] = _option("a column of text; repeat to join several", "NAME", ())
    vector_column: str | None = _option("the column of dense vectors", "NAME")
    sparse_column: str | None = _option("the column of sparse vectors", "NAME")
    tags_column: str | None = _option("the column of tags", "NAME")
    tag_separator: str | None = _option("what stands between the tags in one cell", "TEXT")
    tag_names: str | None = _option(
        "names for numbered tags, one a line, or an Annif vocabulary", "FILE"
    )
    tags_file: str | None = _option(
        "the tags of a .npy or .npz matrix: a line for each row, or a 0/1 matrix", "FILE"
    )
    skip_bad: bool = _option("load the good rows and write the bad ones to a file", default=False)
    rejects: str | None = _option(
        "where --skip-bad writes (default: NAME.rejects.jsonl in the current folder)", "FILE"
    )

    def __post_init__(self) -> None:
        if isinstance(self.text_column, str):
            object.__setattr__(self, "text_column", (self.text_column,))
        if self.format not in (None, *FORMATS):
            raise InvalidInput(f"--format must be one of {', '.join(FORMATS)}, not {self.format!r}")
        if sum(map(bool, (self.text_column, self.vector_column, self.sparse_column))) > 1:
            raise InvalidInput("pass only one of --text-column, --vector-column, --sparse-column")
        if self.tag_separator == "":
            raise InvalidInput("--tag-separator is empty")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InvalidInput(f"--encoding {self.encoding} is not a known encoding") from None
