"""argparse with one-line errors, and flags derived from the fields of a dataclass."""

import argparse
import dataclasses
import difflib
import os
import types
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, Literal, NoReturn, Union, get_args, get_origin, get_type_hints

from tagindex.cli.terminal import say

Run = Callable[[argparse.Namespace], None]

_METAVARS = {int: "N", float: "X", Path: "FILE"}


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        self._commands: Any = None
        self.set_defaults(parser=self)

    def group(self, name: str, summary: str) -> "Parser":
        if self._commands is None:
            self._commands = self.add_subparsers(title="commands", metavar="COMMAND", required=True)
        return self._commands.add_parser(name, help=summary, description=summary)

    def command(
        self, name: str, run: Run, *, prints: bool = True, computes: bool = False
    ) -> "Parser":
        """A command on a collection. The docstring of `run` is its help."""
        description = run.__doc__ or ""
        command = self.group(name, description.partition("\n")[0])
        command.description = description
        command.set_defaults(run=run)
        command.add_argument("folder", metavar="DIR", type=_folder, help="The collection.")
        if prints:
            style = command.add_mutually_exclusive_group()
            style.add_argument("--json", action="store_true", help="JSON, even on a terminal.")
            style.add_argument("--table", action="store_true", help="A table, even on a pipe.")
        if computes:
            command.add_argument("--threads", type=int, metavar="N", help="Default: every core.")
        return command

    def parse_command(self, words: Sequence[str]) -> argparse.Namespace:
        args, left_over = self.parse_known_args(words or ["--help"])
        if left_over:  # Flags may stand between the arguments, which only this call allows.
            args = args.parser.parse_intermixed_args(words[args.parser.prog.count(" ") :])
        return args

    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized arguments: --"):
            flag = message.split()[2].partition("=")[0]
            for known in difflib.get_close_matches(flag, self._option_string_actions, 1):
                message += f"; did you mean {known}?"
        say(f"tagindex: error: {message} (see `{self.prog} --help`)")
        self.exit(2)


def add_fields(parser: Parser, title: str, options: type, skip: Collection[str] = ()) -> None:
    """One flag for each field of the dataclass `options`, described by the field's metadata."""
    group, hints = parser.add_argument_group(title), get_type_hints(options)
    for field in dataclasses.fields(options):
        if field.name in skip:
            continue
        flag = {"default": argparse.SUPPRESS, **_flag_for(hints[field.name])}
        flag |= {key: value for key, value in field.metadata.items() if value is not None}
        flag["help"] = _help(field)
        if "choices" in flag:
            flag.pop("metavar", None)
        if field.default is False and flag["action"] is argparse.BooleanOptionalAction:
            flag["action"] = "store_true"
        group.add_argument(f"--{field.name.replace('_', '-')}", dest=field.name, **flag)


def given_fields(args: argparse.Namespace, options: type) -> dict[str, Any]:
    """The fields of `options` that the command line set."""
    names = {field.name for field in dataclasses.fields(options)}
    given = {name: value for name, value in vars(args).items() if name in names}
    return {name: tuple(v) if isinstance(v, list) else v for name, v in given.items()}


def text(word: str) -> str:
    """An argument that is stored or sent, so that bytes in another encoding are refused."""
    try:
        word.encode()
    except UnicodeEncodeError:
        raise argparse.ArgumentTypeError("is not valid UTF-8") from None
    return word


def _folder(word: str) -> Path:
    if not word:  # As from an unset variable. Path would take it for the current folder.
        raise argparse.ArgumentTypeError("is empty")
    if os.path.isfile(word):  # noqa: PTH113  Unlike Path.is_file, it never raises.
        raise argparse.ArgumentTypeError(f"{word} is a file; the collection's folder comes first")
    return Path(word)


def _flag_for(hint: Any) -> dict[str, Any]:
    if get_origin(hint) in (Union, types.UnionType):
        kinds = get_args(hint)
        hint = Path if Path in kinds else kinds[0]
    if hint is bool:
        return {"action": argparse.BooleanOptionalAction}
    if get_origin(hint) is Literal:
        return {"choices": get_args(hint)}
    if get_origin(hint) in (tuple, Sequence):
        return _flag_for(get_args(hint)[0]) | {"action": "append"}
    return {"type": text if hint is str else hint, "metavar": _METAVARS.get(hint, "NAME")}


def _help(field: dataclasses.Field) -> str:
    meaning = field.metadata.get("help", "").rstrip(".").replace("%", "%%")
    has_default = field.default not in (None, ()) and field.default is not False
    return f"{meaning[:1].upper()}{meaning[1:]}." + f" Default: {field.default}." * has_default
