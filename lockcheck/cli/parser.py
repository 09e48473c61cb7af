"""An argument parser whose complaints are short, and suggest what was meant."""

import argparse
from typing import NoReturn

from lockcheck.ir.errors import InputError, suggestion
from lockcheck.version import __version__


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        # argparse makes a formatter for each option, and without a width each would import shutil to find one.
        super().__init__(prog, max_help_position=28, width=100)


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str) -> None:
        # An abbreviation that works today would break when an option is added.
        super().__init__(prog, description=description, formatter_class=_Formatter, allow_abbrev=False)
        self.add_argument("--version", action="version", version=f"lockcheck {__version__}")

    def parse(self, words: list[str]) -> argparse.Namespace:
        # Intermixed parsing lets options stand between paths, but loses track of `--`.
        parse = self.parse_known_args if "--" in words else self.parse_known_intermixed_args
        arguments, unknown = parse(words)
        if unknown:
            word = unknown[0].partition("=")[0]
            if not word.startswith("-"):
                self.error(f"unexpected argument `{unknown[0]}`")
            self.error(f"unknown option `{word}`{suggestion(word, self._option_string_actions)}")
        return arguments

    def takes_value(self, option: str) -> bool | None:
        """None for an option that this parser does not have."""
        action = self._option_string_actions.get(option)
        return None if action is None else action.nargs != 0

    def error(self, message: str) -> NoReturn:
        raise InputError(message if message.endswith("?") else f"{message}; see `{self.prog} --help`")

    def _check_value(self, action: argparse.Action, value: str) -> None:
        if action.choices is not None and value not in action.choices:
            name = action.option_strings[-1] if action.option_strings else action.dest
            choices = list(map(str, action.choices))
            self.error(f"{name} must be one of {', '.join(choices)}, not `{value}`{suggestion(value, choices)}")
