"""Remembers how far the exports to one target got, so that the next sends only what is owed."""

from dataclasses import dataclass
from pathlib import Path

import orjson

from tagindex.errors import InvalidInput
from tagindex.exporters.whole_file import whole_file


@dataclass(frozen=True)
class ExportState:
    """The cursor in the file at `path`. With no path, every export is a full one."""

    path: Path | None
    target: str
    codes: bool

    def load(self) -> str | None:
        if self.path is None:
            return None
        if not self.path.exists():
            if not self.path.parent.is_dir():
                raise InvalidInput(f"cannot write {self.path}: its folder does not exist")
            return None
        try:
            state = orjson.loads(self.path.read_bytes())
            target, codes, cursor = state["target"], state["codes"], str(state["cursor"])
        except (ValueError, KeyError, TypeError):
            raise InvalidInput(f"{self.path} is not the state file of an export") from None
        if (target, codes) != (self.target, self.codes):
            raise InvalidInput(
                f"{self.path} follows the export to {target} {'with' if codes else 'without'} "
                "codes; give each export its own state file"
            )
        return cursor

    def save(self, cursor: str) -> None:
        if self.path is not None:
            state = {"target": self.target, "codes": self.codes, "cursor": cursor}
            with whole_file(self.path) as file:
                file.write(orjson.dumps(state, option=orjson.OPT_APPEND_NEWLINE))
