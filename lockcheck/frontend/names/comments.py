"""Reads what comments say about locks: which one guards a member, and which a function's caller must hold."""

import re
from collections.abc import Iterator

from lockcheck.frontend.names.scope import Scope

_LOCK = r"[@&`']?(?:\w+(?:->|\.)|->)?(\w+)"
# One pattern with a choice of beginnings is searched for many times more slowly.
_ABOUT_GUARDS = (re.compile(rb"rotect(?:ed|s)\b"), re.compile(rb"uard(?:ed|s)\b"))
_GUARDED_BY = re.compile(rf"\b(?:protected|guarded) (?:by|with) (?:the )?{_LOCK}", re.I)
_GUARDS = re.compile(r"\b(?:protects|guards):? (?:access to )?(?:the )?((?:@?\w+(?:,? and |, ))*@?\w+)", re.I)
_DECLARED = r"(\w+)(?:\[[^\]\n]*\])?;"
_MEMBER_BEFORE = re.compile(rf"{_DECLARED}[ \t]*\Z".encode())
_MEMBER_AFTER = re.compile(rf"[ \t]*\r?\n[\w \t*]*?{_DECLARED}".encode())
_STRUCT = re.compile(rb"\nstruct (\w+) \{")
_DOCUMENTED_STRUCT = re.compile(r"\s*struct (\w+)")
_DOCUMENTED_MEMBER = re.compile(r"(?m)^\s*@(\w+):")
_LONGEST_STRUCT = 50_000

_NAME = r"(?:the |a |an |its )?(?:[\w']+ ){0,1}?[@&`'\"]*(?:\w+(?:->|\.|::))*(\w+)[`'\"]?"
_A_SORT = re.compile("spin ?lock|lock|mutex|semaphore|rwsem", re.I)
_SORT = rf"(?: (?:{_A_SORT.pattern}))?"
_DEMANDS = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"\b(?:must|needs? to|has to|should|expected to|required to) (?:already )?(?:hold|be holding) {_NAME}",
        rf"\bcallers? (?:already )?(?:holds?|is holding) {_NAME}",
        rf"\bcall(?:ed)? (?:under|within|holding|while holding) {_NAME}",
        rf"\b(?:call(?:ed)? with|assumes?(?: that)?|expects|requires) {_NAME}{_SORT} (?:is |to be )?(?:held|locked)",
        rf"\b(?!the )(\w+)[`'\"]?{_SORT} (?:must|needs to|has to|should) be (?:held|locked)",
    )
]
_TWO_WORDS = re.compile(r"[`'\"]? [@&`'\"]*(?:\w+(?:->|\.))*(\w+)")
_HEDGE = re.compile(
    r"\b(?:not|never|no|without|or|either|if|unless|except|may|might|can|could|sometimes|usually|otherwise|whether"
    r"|after|until|while(?! holding| calling)|when(?! call| this| invok)|in case|held for(?! read| writ))\b|n't",
    re.I,
)
_MAY_DEMAND = re.compile(rb"hold|held|alled (?:under|with)|locked")
_SENTENCE_END = re.compile(r"[.;](?:\s|$)|\n\s*(?:\n|(?=@\w+:))")
_MARGIN = re.compile(r"(?m)^[ \t]*(?:/\*+|\*+(?!/)|//+)|\*/")
_LONGEST_COMMENT = 4000


def documented_guards(scope: Scope, data: bytes) -> tuple[tuple[str, str], ...]:
    """Each member with the sibling that protects it, by the comment on either."""
    found = []
    for tag, name, text in _member_comments(data):
        if record := scope.record(f"struct {tag}"):
            for sentence in (s for s in _sentences(text) if not _HEDGE.search(s)):
                pairs = [(name, guard) for guard in _GUARDED_BY.findall(sentence)]
                pairs += [(word, name) for listed in _GUARDS.findall(sentence) for word in re.findall(r"\w+", listed)]
                members = [(record.member(field), record.member(guard)) for field, guard in pairs if field != guard]
                found += [(field.key, guard.key) for field, guard in members if field and guard]
    return tuple(dict.fromkeys(found))


def _member_comments(data: bytes) -> Iterator[tuple[str, str, str]]:
    """The struct, the member and the text of those about guards: beside or above the member, or above the struct."""
    end = 0
    for at, word_end in sorted(word.span() for pattern in _ABOUT_GUARDS for word in pattern.finditer(data)):
        if at < end:
            continue
        line = data.rfind(b"\n", 0, at) + 1
        if (start := data.find(b"//", line, at)) >= 0:
            end = max(data.find(b"\n", at), word_end)
        else:
            start, end = data.rfind(b"/*", max(0, at - _LONGEST_STRUCT), at), word_end
            if start < 0 or (close := data.find(b"*/", start)) < at:
                continue
            end = close + 2
        text = _MARGIN.sub("", data[start:end].decode(errors="replace"))
        if struct := _DOCUMENTED_STRUCT.match(text):
            entries = _DOCUMENTED_MEMBER.split(text)[1:]
            yield from ((struct[1], name, entry) for name, entry in zip(entries[::2], entries[1::2], strict=True))
            continue
        before = data[data.rfind(b"\n", 0, start) + 1 : start]
        member = _MEMBER_BEFORE.search(before[-300:]) if before.strip() else _MEMBER_AFTER.match(data, end)
        opening = _STRUCT.match(data, max(0, data.rfind(b"\nstruct ", max(0, at - _LONGEST_STRUCT), at)))
        if member and opening and data.find(b"\n}", opening.end(), at) < 0:
            yield opening[1].decode(), member[1].decode(), text


def _sentences(text: str) -> list[str]:
    return [" ".join(sentence.split()) for sentence in _SENTENCE_END.split(text)]


def documented_demands(scope: Scope, data: bytes) -> tuple[tuple[str, str], ...]:
    """Each function whose comment says, with no ifs or buts, that a lock is held, with the words that may name it."""
    found: list[tuple[str, str]] = []
    for name, head, offset, _ in scope.index.functions.values():
        comment = _comment_before(data, offset - len(head))
        if _MAY_DEMAND.search(comment):
            for sentence in _sentences(_MARGIN.sub("", comment.decode(errors="replace"))):
                found += [(name + scope.file_mark, word) for word in _demanded_in(sentence)]
    return tuple(dict.fromkeys(found))


def _comment_before(data: bytes, at: int) -> bytes:
    """The one that ends on the line above."""
    if data.endswith((b"*/\n", b"*/\r\n", b"*/\n\n"), 0, at):
        start = data.rfind(b"/*", max(0, at - _LONGEST_COMMENT), at)
        return data[start:at] if start >= 0 and data[start - 1 : start] in b"\n" else b""
    start = at
    while start > 0 and data.startswith(b"//", line := data.rfind(b"\n", 0, start - 1) + 1):
        start = line
    return data[start:at]


def _demanded_in(sentence: str) -> Iterator[str]:
    # What is said of a parameter holds for some of its values only.
    for pattern in _DEMANDS if not (_HEDGE.search(sentence) or _DOCUMENTED_MEMBER.match(sentence)) else ():
        for demand in pattern.finditer(sentence):
            is_a_name = not _A_SORT.fullmatch(demand[1]) or sentence[: demand.start(1)].endswith(tuple(">.:@&`"))
            yield demand[1] if is_a_name else ""
            # As in "the queue's ring_lock". A word for a sort of lock names none.
            following = _TWO_WORDS.match(sentence, demand.end())
            if following and "_" in following[1]:
                yield following[1]
