"""The error that users are meant to see."""

from collections.abc import Iterable


class InputError(Exception):
    """Bad usage or input. The message names the file or option, and the cause."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of an error message that offers the nearest choice, or nothing."""
    from difflib import get_close_matches

    near = get_close_matches(word, sorted(choices), n=1)
    return f"; did you mean `{near[0]}`?" if near else ""
