"""A bulk job: its parts, the output folder that it claims, and the mark that it finished."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import orjson
from xxhash import xxh3_128_hexdigest

from tagindex.bulk.parts import Done, Part, Request, tag_part
from tagindex.errors import InvalidInput, TagindexError
from tagindex.exporters.whole_file import whole_file
from tagindex.progress import Progress, silent
from tagindex.readers.formats.parquet import parquet_files
from tagindex.tagger import Tagger

_CLAIM = "_JOB"
_FINISHED = "_SUCCESS"


class Report(NamedTuple):
    version: int
    files: int
    files_resumed: int  # Finished by an earlier run.
    items: int
    rejected: int
    notices: list[str]


def tag_folder(
    tagger: Tagger,
    source: str | PathLike[str],
    target: str | PathLike[str],
    request: Request | None = None,
    *,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Report:
    """Writes a file in `target` for each in `source`. The same call resumes a job that stopped."""
    request, folder = request or Request(), Path(target).resolve()
    tagger.predict([], **request.ranking)  # Bad options fail before anything is written.
    parts = _parts(Path(source).resolve(), folder)
    _claim(folder, _fingerprint(tagger, request), parts)
    if scheduler:
        results = _on_cluster(scheduler, tagger, request, parts)
    else:
        results = (tag_part(tagger, request, part) for part in parts)
    done: list[Done] = []
    progress("tagging files", 0, len(parts))
    with closing(results):
        for result in results:
            done.append(result)
            progress("tagging files", len(done), len(parts))
    for draft in folder.rglob(".*.part"):  # Left by workers that were killed.
        draft.unlink(missing_ok=True)
    with whole_file(folder / _FINISHED):
        pass
    items, rejected, resumed, notices = zip(*done, strict=True)
    counts = len(parts), sum(resumed), sum(items), sum(rejected)
    return Report(tagger.version, *counts, sorted(chain.from_iterable(notices)))


def _parts(source: Path, target: Path) -> list[Part]:
    if not source.exists():
        raise InvalidInput(f"{source}: no such file or folder")
    if target.is_relative_to(source):
        raise InvalidInput(f"{target} is part of the input: write to a folder outside it")
    root, files = (source, parquet_files(source)) if source.is_dir() else (source.parent, [source])
    return [Part(file, target / file.relative_to(root)) for file in files]


def _fingerprint(tagger: Tagger, request: Request) -> str:
    """Changes with anything but the input that would change a finished part."""
    model, codes = tagger.model, xxh3_128_hexdigest(tagger.model.tag_codes.tobytes())
    request = replace(request, reading=replace(request.reading, skip_bad=False))
    facts = [tagger.version, codes, model.tags, float(model.threshold), tagger.edits, request]
    return xxh3_128_hexdigest(orjson.dumps(facts, default=sorted, option=orjson.OPT_SORT_KEYS))


def _claim(folder: Path, job: str, parts: list[Part]) -> None:
    """One folder holds one job's output, so that it never mixes the codes of two versions."""
    claim, advice = folder / _CLAIM, "remove it, or write to a new folder"
    if not claim.is_file() and folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InvalidInput(f"{folder} exists already: write to a new folder")
    written = {path for path in folder.rglob("[!_.]*") if path.is_file()}
    if written and claim.read_text() != job:
        raise InvalidInput(f"{folder} is from another version, edit or set of options: {advice}")
    if strays := written - {part.target for part in parts}:
        raise InvalidInput(f"{min(strays)} comes from no file of the input: {advice}")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _FINISHED).unlink(missing_ok=True)
    with whole_file(claim) as file:
        file.write(job.encode())
    for part in parts:
        part.target.parent.mkdir(parents=True, exist_ok=True)


def _on_cluster(
    address: str, tagger: Tagger, request: Request, parts: list[Part]
) -> Generator[Done, None, None]:
    try:
        from tagindex.bulk.cluster import tag_parts
    except ModuleNotFoundError as error:
        raise TagindexError("--scheduler needs Dask: pip install 'tagindex[dask]'") from error
    return tag_parts(address, tagger, request, parts)
