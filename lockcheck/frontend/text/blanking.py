"""Removes comments, strings and directives from source text, keeping every offset."""

import re

# A quote after a backslash starts nothing, or an unclosed string would be read again from each one in it.
_QUOTED = r""""(?<!\\")[^"\\\n]*+(?>\\.[^"\\\n]*+)*+"|'[^'\\\n]{0,8}+(?>\\.[^'\\\n]{0,8}+){0,4}+'"""
_LINE_COMMENT = r"//[^\n\\]*+(?>\\.[^\n\\]*+)*+"
_NOISE = re.compile(rf"/\*[^*]*+(?>\*(?!/)[^*]*+)*+(?:\*/)?|{_LINE_COMMENT}|{_QUOTED}", re.S)
# For half-edited files: a comment that runs into another, or off the end, stops where a function ends or begins.
_CLOSED_COMMENT = r"/\*(?>[^*/]++|\*(?!/)|/(?!\*))*+\*/"
_CODE_RESUMES = r"\}|[^\W\d][\w \t\n*]{0,200}+\([^;{}]{0,500}+\{"
_SHORT_COMMENT = rf"/\*(?>[^*\n]++|\*(?!/)|\n(?!{_CODE_RESUMES}))*+(?:\*/)?"
_SHORT_NOISE = re.compile(rf"{_CLOSED_COMMENT}|{_SHORT_COMMENT}|{_LINE_COMMENT}|{_QUOTED}", re.S)
# The regex engine passes over `[^x]*` several times as fast as over a set, and likewise looks for a first character.
DIRECTIVE_BODY = r"(?>[^\n]*\\[ \t]*+\n)*+[^\n]*+"
_DIRECTIVES = re.compile(rf"#{DIRECTIVE_BODY}(?>\s*+#{DIRECTIVE_BODY})*+")
UNCLOSED = "\1"
"""Left where a comment starts that never ends, or that runs over a function's end into another comment."""


def _blanked(text: str) -> str:
    if text[0] == '"':
        return '""'.ljust(len(text))
    if text[0] == "'":
        return (str(ord(text[1])) if len(text) == 3 else "0" if text == r"'\0'" else "'c'"[: len(text)]).ljust(
            len(text)
        )
    if text[1] == "*" and (not text.endswith("*/", 2) or ("\n}" in text and text.find("/*", 2) > 0)):
        return UNCLOSED.ljust(len(text))
    return " " * len(text)


def spaces(match: re.Match[str]) -> str:
    return " " * (match.end() - match.start())


def without_comments(text: str, half_edited: bool = False) -> str:
    """Comments become spaces, strings empty, and characters numbers."""
    text = _without_noise(text, _SHORT_NOISE if half_edited else _NOISE)
    if not text.isascii():
        # Pasting leaves no-break spaces, and joining files leaves byte order marks.
        text = text.replace("\xa0", " ").replace("\ufeff", " ")
    return text.replace("\f", " ").replace("\v", " ").replace("\x1a", " ")


def _without_noise(text: str, noise: re.Pattern[str]) -> str:
    """As `noise.sub` would, but `find` gets from one place to the next many times as fast."""
    pieces: list[str] = []
    end = len(text)
    padded = text + "/\"'"
    find = padded.find
    done = at = 0
    slash = quote = apostrophe = -1
    while True:
        if slash < at:
            slash = find("/", at)
        if quote < at:
            quote = find('"', at)
        if apostrophe < at:
            apostrophe = find("'", at)
        start = slash if slash < quote else quote
        if apostrophe < start:
            start = apostrophe
        if start >= end:
            return "".join(pieces) + text[done:]
        # Most comments hold no slash but their own two.
        if start == slash and noise is _NOISE and padded[start + 1] == "*":
            at = find("/", start + 2) + 1
            if at > start + 3 and padded[at - 2] == "*" and at <= end:
                pieces += (text[done:start], " " * (at - start))
                done = at
                continue
        if match := noise.match(text, start):
            pieces += (text[done:start], _blanked(match[0]))
            done = at = match.end()
        else:
            at = start + 1


def without_directives(text: str) -> str:
    return _DIRECTIVES.sub(_blank_directives, text) if "#" in text else text


def starts_line(text: str, at: int) -> bool:
    while at and text[at - 1] in " \t":
        at -= 1
    return at == 0 or text[at - 1] == "\n"


def _blank_directives(match: re.Match[str]) -> str:
    start, end = match.span()
    if starts_line(match.string, start):
        return " " * (end - start)
    stray, newline, rest = match[0].partition("\n")
    return stray + newline + without_directives(rest)


def without_ranges(text: str, ranges: list[tuple[int, int]]) -> str:
    """`ranges` are in order, and apart."""
    pieces: list[str] = []
    done = 0
    for start, end in ranges:
        pieces += (text[done:start], " " * (end - start))
        done = end
    return "".join(pieces) + text[done:]
