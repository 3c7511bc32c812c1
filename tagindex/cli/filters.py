"""The flags that limit which tags may come back."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from tagindex.cli.parsing import Parser, text
from tagindex.cli.terminal import warn
from tagindex.errors import InvalidInput
from tagindex.options import Filter
from tagindex.wording import counted

if TYPE_CHECKING:
    from tagindex.api import TagApi


def add_filter(command: Parser) -> None:
    group = command.add_argument_group("filters", "They apply before the cut to --top-k.")
    for name, meaning in (("allow", "Only these tags."), ("deny", "Never these tags.")):
        group.add_argument(
            f"--{name}", action="append", type=text, metavar="TAG", help=f"{meaning} Repeats."
        )
        group.add_argument(
            f"--{name}-file", type=Path, metavar="FILE", help="The same, with one tag a line."
        )
    group.add_argument("--prefix", type=text, metavar="TEXT", help="Only tags that start so.")


def tag_filter(args: Namespace, api: "TagApi") -> Filter:
    allow, deny = _listed(args.allow, args.allow_file), _listed(args.deny, args.deny_file)
    if allow or deny:
        _warn_of_unknown([*(allow or []), *(deny or [])], api)
    return {"allow": allow, "deny": deny, "prefix": args.prefix}


def read_lines(path: Path) -> list[str]:
    """The lines that are not blank."""
    try:
        return [line for line in path.read_text("utf-8-sig").split("\n") if line.strip()]
    except UnicodeError:
        raise InvalidInput(f"{path} is not UTF-8 text") from None


def _listed(tags: list[str] | None, path: Path | None) -> list[str] | None:
    return tags if path is None else (tags or []) + read_lines(path)


def _warn_of_unknown(tags: list[str], api: "TagApi") -> None:
    from tagindex.items import clean_tag

    known = {name for info in api.list_tags() for name in (info.tag, *info.aliases)}
    if unknown := [tag for tag in tags if clean_tag(tag) not in known]:
        hint = "; repeat the flag to name several tags" if "," in unknown[0] else ""
        count = counted(len(unknown), "unknown tag")
        warn(f"the filter names {count}, first {unknown[0]!r}{hint}")
