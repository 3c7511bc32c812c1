"""A dataclass of arrays as a folder: one `.npy` file per array, and a manifest with checksums."""

import dataclasses
import math
import mmap
import os
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import xxhash

from tagindex.errors import Damaged, InvalidInput, NotFound

FORMAT = 1
MANIFEST = "model.json"


def save(root: Any, folder: Path) -> None:
    """Writes a new folder, which appears whole and durable or not at all."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InvalidInput(f"{folder} exists already: save the model to a new folder")
    draft = folder.with_name(f".{folder.name}.{uuid.uuid4().hex}")
    draft.mkdir(parents=True)
    try:
        body = _write(root, draft, "")
        manifest = {"format": FORMAT, "checksum": _body_checksum(body), "model": body}
        (draft / MANIFEST).write_bytes(orjson.dumps(manifest))
        for path in [*draft.iterdir(), draft]:
            sync(path)
        draft.rename(folder)
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        raise
    sync(folder.parent)


def load(folder: Path, classes: Iterable[type]) -> Any:
    """Checks every file, and maps the arrays. Only the given classes are ever built."""
    path = folder / MANIFEST
    if not folder.is_dir():
        raise NotFound(f"there is no model at {folder}")
    try:
        manifest = orjson.loads(path.read_bytes())
        if manifest["format"] > FORMAT:
            raise Damaged(
                f"{path} is in model format {manifest['format']}, and this tagindex reads up to "
                f"format {FORMAT}: upgrade tagindex"
            )
        body = manifest["model"]
        intact = manifest["format"] == FORMAT and manifest["checksum"] == _body_checksum(body)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        intact = False
    if not intact:
        raise _damaged(path)
    return _read(body, folder, {class_.__name__: class_ for class_ in classes})


def _write(value: Any, folder: Path, name: str) -> Any:
    if isinstance(value, np.ndarray):
        path = folder / f"{name}.npy"
        np.save(path, np.ascontiguousarray(value), allow_pickle=False)
        type_ = np.lib.format.dtype_to_descr(value.dtype)
        return {
            "file": path.name,
            "checksum": _file_checksum(path),
            "type": type_,
            "shape": value.shape,
        }
    if dataclasses.is_dataclass(value):
        keys = [field.name for field in dataclasses.fields(value)]
    elif hasattr(value, "_fields"):
        keys = value._fields
    else:
        return value
    fields = {key: _write(getattr(value, key), folder, f"{name}.{key}".strip(".")) for key in keys}
    return {"class": type(value).__name__, "fields": fields}


def _read(value: Any, folder: Path, classes: dict[str, type]) -> Any:
    if not isinstance(value, dict):
        return value
    if "class" in value:
        fields = {key: _read(field, folder, classes) for key, field in value["fields"].items()}
        return classes[value["class"]](**fields)
    path = folder / Path(value["file"]).name
    if not path.is_file() or _file_checksum(path) != value["checksum"]:
        raise _damaged(path)
    # Copy-on-write, since numba would compile every kernel again for read-only arrays.
    # `np.load` is avoided because its parsing of the header is not thread-safe.
    type_, count = np.lib.format.descr_to_dtype(value["type"]), math.prod(value["shape"])
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    header = len(mapped) - count * type_.itemsize
    return np.frombuffer(mapped, type_, count, header).reshape(value["shape"])


def _damaged(path: Path) -> Damaged:
    return Damaged(f"{path} is missing, truncated or altered: restore it, or train again")


def _body_checksum(body: Any) -> str:
    return xxhash.xxh3_128_hexdigest(orjson.dumps(body))


def _file_checksum(path: Path) -> str:
    checksum = xxhash.xxh3_128()
    with path.open("rb", buffering=0) as file:
        while chunk := file.read(1 << 18):
            checksum.update(chunk)
    return checksum.hexdigest()


def sync(path: Path) -> None:
    """Makes a file, or the names in a folder, durable."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
