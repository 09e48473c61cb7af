"""Guesses from a call's name what it does to a lock, and drafts the pack that would say so.

A guess is only ever shown to the user. No finding depends on it.
"""

import json
import re
from collections.abc import Container, Iterable
from functools import lru_cache
from typing import NamedTuple

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_a-zA-Z]+")
_LOCK = r"(?:(?:try|timed|r|w|x|s|rd|wr|rw|srw|read|write|spin|mutex|sem)*lock)"
_NOUN = re.compile(rf"{_LOCK}|\w*(?:mutex|mtx|semaphore|rwsem)|mux|sema?|critical|crit|rw|spin|latch|monitor|futex")
_LOCKS, _UNLOCK = re.compile(_LOCK), re.compile(r"\w*unlock")
_TAKES = re.compile(r"(?:try|timed)?(?:enter|take|acquire|obtain|grab|claim)")
_GIVES = re.compile(r"exit|leave|give|release|drop")
# These verbs have so many other uses that the name itself must speak of a lock.
_MAY_TAKE = re.compile(r"(?:try|timed)?(?:get|wait|pend|down|request)")
_MAY_GIVE = re.compile(r"put|post|up|signal")
_DOES_NEITHER = re.compile(
    r"held|owned|owner|is|has|assert\w*|check|init\w*|destroy|create|delete|alloc|free|fini|setup|upgrade|downgrade"
)
_READER = re.compile(r"(?:try)?(?:r|s|rd|read)(?:un)?lock|read|reader|shared")
_BARE_KEY = re.compile(r"[\w-]+", re.A)


class Guess(NamedTuple):
    takes: bool
    stem: tuple[str, ...]
    """The words of the name, less the verb."""
    is_plain: bool
    """The name itself speaks of a lock."""

    def pairs_with(self, other: "Guess") -> bool:
        mine, theirs = set(self.stem), set(other.stem)
        return mine == theirs or bool(mine and theirs and (mine < theirs or theirs < mine))


class DraftCall(NamedTuple):
    name: str
    takes: bool
    lock: int | None
    """The argument; None if the lock is a global one that no argument names."""
    when: str = ""
    success: str = ""
    """A constant of unknown value that callers hold the result against."""


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name))


def speaks_of_a_lock(name: str) -> bool:
    return any(map(_NOUN.fullmatch, words_of(name)))


def is_a_try(name: str) -> bool:
    return any(word.startswith("try") for word in words_of(name))


@lru_cache(maxsize=4096)
def _is_a_verb(word: str) -> bool:
    return any(verb.fullmatch(word) for verb in (_UNLOCK, _GIVES, _TAKES, _MAY_GIVE, _MAY_TAKE, _LOCKS))


def guess(name: str) -> Guess | None:
    words = words_of(name)
    if not any(map(_is_a_verb, words)) or any(map(_DOES_NEITHER.fullmatch, words)):
        return None
    is_plain = speaks_of_a_lock(name)
    verbs = [(_UNLOCK, False), (_GIVES, False), (_TAKES, True)]
    verbs += [(_MAY_GIVE, False), (_MAY_TAKE, True), (_LOCKS, True)] * is_plain
    for verb, takes in verbs:
        for at in reversed(range(len(words))):
            if verb.fullmatch(words[at]):
                stem = tuple(word for word in words[:at] + words[at + 1 :] if word != "try")
                return Guess(takes, stem, is_plain or words[at].endswith("unlock"))
    return None


def draft_pack(families: Iterable[tuple[tuple[str, ...], list[DraftCall]]], taken: Container[str]) -> str:
    """Each family is a stem with its calls. `taken` are the kinds that a pack must not replace."""
    kinds: dict[str, str] = {}
    entries, constants = [], {}
    for stem, calls in families:
        kind = "_".join(stem) or "lock"
        while kind in taken or kind in kinds:
            kind = f"own_{kind}"
        words = {word for call in calls for word in words_of(call.name)}
        has_readers = any(map(_READER.fullmatch, words))
        # Where an argument chooses the mode, a second reader cannot be told from a second writer.
        nests = ("rw" in words and not has_readers) or not words.isdisjoint(("recursive", "critical"))
        spins = any(word.startswith("spin") for word in words)
        sleeps = not spins and not words.isdisjoint(("mutex", "sem", "semaphore"))
        keys = ["atomic = true"] * spins + ["sleeps = true"] * sleeps + ["nests = true"] * nests
        keys += ["owned = false"] * (not words.isdisjoint(("sem", "sema")))
        kinds[kind] = f"{_key(kind)} = {_table(keys)}"
        for call in calls:
            name = call.name
            if call.success and call.when == "nonzero":
                # Unless the result is known to be 0 or 1, one that differs from the constant could mean success too.
                name += "_succeeds"
                passed = "" if call.lock is None else ", ".join(f"${n}" for n in range(call.lock + 1))
                entries.append(f"{_key(call.name)} = {{ expands = {_string(f'({name}({passed}) ? 1 : 0)')} }}")
            entries.append(f"{_key(name)} = {_table(_call_keys(call, kind))}")
            if call.success:
                constants[call.success] = f"{_key(call.success)} = {int(call.when == 'nonzero')}"
    lines = ["version = 1", "[kinds]", *kinds.values(), "[calls]", *entries]
    return "\n".join([*lines, *(["[constants]", *constants.values()] if constants else ())]) + "\n"


def _call_keys(call: DraftCall, kind: str) -> list[str]:
    words = words_of(call.name)
    tries = call.takes and is_a_try(call.name)
    keys = [f"{'acquire' if call.takes else 'release'} = {_string(kind)}"]
    keys.append(f"named = {_string(kind)}" if call.lock is None else f"lock = {call.lock}")
    keys += ["shared = true"] * any(map(_READER.fullmatch, words))
    if call.when or tries:
        keys += [f'when = "{call.when or "nonzero"}"', "waits = false" if tries else "must_check = false"]
    return keys


def _table(keys: list[str]) -> str:
    return f"{{ {', '.join(keys)} }}" if keys else "{}"


def _key(name: str) -> str:
    return name if _BARE_KEY.fullmatch(name) else _string(name)


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
