"""Typed values come back as they were. Other bytes come back as nothing."""

import json
import marshal
import pickle
import random
import shutil
from pathlib import Path
from typing import Literal, NamedTuple, get_args, get_origin, get_type_hints

import pytest
from msgspec import Struct, structs

from lockcheck.cli import main
from lockcheck.config.request import Request
from lockcheck.frontend.text.index import FileIndex
from lockcheck.ir import ranges
from lockcheck.ir.facts import Unit
from lockcheck.ir.results import Result, Severity
from lockcheck.ir.terms import Term
from lockcheck.packs import loader
from lockcheck.packs.schema import Knowledge
from lockcheck.run.scheduler import Scheduler
from lockcheck.sources import includes
from lockcheck.store import codec, messagepack
from lockcheck.store.cache import Cache
from lockcheck.store.columns import layout

EXAMPLE = Path(__file__).parents[2] / "testdata/example"


class Leaf(NamedTuple):
    name: str
    marks: frozenset[str] = frozenset()


class Chain(NamedTuple):
    leaf: Leaf
    before: "Chain | None" = None


class Box(Struct):
    leaves: list[Leaf] = []


SAMPLES = [
    (ranges.Range, ranges.NONZERO),
    (list[int], [0, -(1 << 63) - 1, 1 << 64, 1 << 20_000]),
    (list[str], ["", "\udce9.c", "\ud83d\ude00", "é\0"]),
    (list[Term], [("op", "+", ("const", 1 << 64, "\udce9"), ("const", None, "")), ("param", 0), ("param", 0)]),
    (Term, ("apply", "wide", *[("load", ("param", n)) for n in range(100)])),
    (list[Term | None], [None, ("param", 1), None]),
    (list[Leaf | Chain | str], ["a", Chain(Leaf("b"), Chain(Leaf("c", frozenset("xy")))), Leaf("d")]),
    (dict[str, tuple[Severity, ...]], {"a": (), "b": (Severity.NOTE, Severity.ERROR)}),
    (tuple[Literal["x", "y"] | None, bool, float, bytes], ("y", True, 0.5, b"\xff")),
    (list[Box], [Box(), Box([Leaf("a")])]),
    (list[tuple[tuple[str, int], ...]], [(), ()]),
    (list[Leaf], []),
]


def spelt(value):
    """With every type, which equality alone would pass over."""
    if isinstance(value, Struct):
        return type(value), list(map(spelt, structs.astuple(value)))
    if isinstance(value, dict):
        return dict, spelt(list(value.items()))
    return type(value), list(map(spelt, value)) if isinstance(value, tuple | list) else value


@pytest.mark.parametrize(("kind", "value"), SAMPLES, ids=range(len(SAMPLES)))
def test_a_value_comes_back(kind, value):
    assert spelt(codec.unpack(codec.pack(value, kind), kind)) == spelt(value)


def test_every_type_in_the_facts_can_be_stored():
    """Also those of fields that no example fills."""
    kinds = [Unit, Result, FileIndex]
    for kind in kinds:
        assert layout(kind)
        if kind != Term and get_origin(kind) is not Literal:
            parts = get_args(kind) or get_type_hints(kind).values()
            kinds += [part for part in parts if part is not ... and part not in kinds]
    assert Term in kinds


@pytest.fixture(scope="module")
def units():
    return list(Scheduler(Request((str(EXAMPLE),))).units(sorted(map(str, EXAMPLE.glob("*.c")))))


def test_the_facts_of_the_example_come_back(units):
    assert spelt(codec.unpack(codec.pack(units, list[Unit]), list[Unit])) == spelt(units)


def test_the_packs_come_back():
    knowledge = Scheduler(Request((str(EXAMPLE),))).knowledge
    assert codec.unpack(codec.pack(knowledge, Knowledge), Knowledge) == knowledge


def test_a_warm_run_decodes_no_unchanged_header_and_parses_no_pack(tmp_path, monkeypatch):
    def run(*words):
        main([str(tmp_path / "example"), "--jobs", "1", "--cache-dir", str(tmp_path / "cache"), *words])

    shutil.copytree(EXAMPLE, tmp_path / "example")
    run()
    calls = []
    monkeypatch.setattr(includes, "normalised", calls.append)
    monkeypatch.setattr(loader, "load_packs", calls.append)
    run("--select", "lock-leak")
    assert not calls


def test_what_was_one_object_stays_one():
    leaf = Leaf("x" * 1000)
    data = codec.pack([Chain(leaf) for _ in range(100)], list[Chain])
    assert len(data) < 2000
    assert len({id(chain.leaf) for chain in codec.unpack(data, list[Chain])}) == 1


def test_a_value_of_another_type_is_nothing():
    for kind, value in [(list[str], ["a"]), (list[Leaf], [Leaf("a")]), (list[Term], [("param", 0)])]:
        assert codec.unpack(codec.pack(value, kind), list[int]) is None
    assert codec.unpack(codec.pack([1], list[int]), list[str]) is None


def test_a_short_value_cannot_ask_for_a_vast_one():
    assert codec.unpack(messagepack.encode([[1 << 40], [[1 << 40, []], None]]), list[Box]) is None


def test_damaged_facts_raise_nothing(units):
    data, dice = codec.pack(units[0], Unit), random.Random(0)
    for _ in range(500):
        damaged = bytearray(data)
        damaged[dice.randrange(len(data))] = dice.randrange(256)
        assert isinstance(codec.unpack(bytes(damaged), Unit), Unit | None)
        assert codec.unpack(data[: dice.randrange(len(data))], Unit) is None


@pytest.mark.parametrize(
    "content",
    [b"junk", b"\x91" * 100_000, b"\xdd\xff\xff\xff\xff", pickle.dumps(Unit("a.c")), marshal.dumps(({}, {}))],
    ids=["junk", "deep", "vast", "pickle", "marshal"],
)
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_cache_full_of_something_else_changes_no_finding(tmp_path, monkeypatch, capsys, content, jobs):
    def findings(*words):
        main([str(tmp_path / "tree/driver"), "--format", "json", "--jobs", jobs, *words])
        return json.loads(capsys.readouterr().out)

    shutil.copytree(EXAMPLE, tmp_path / "tree/driver")
    (tmp_path / "tree/include/linux").mkdir(parents=True)
    (tmp_path / "tree/include/linux/kernel.h").write_text("#define enter(m) mutex_lock(m)\n")
    (tmp_path / "tree/driver/twice.c").write_text("#include <linux/kernel.h>\nvoid f(void) { enter(&m); enter(&m); }")
    clean = findings("--no-cache")
    assert "f" in [finding["function"] for finding in clean["findings"]]
    monkeypatch.setattr(Cache, "get", lambda *_: content)
    assert findings("--cache-dir", str(tmp_path / "cache")) == clean


def test_one_job_without_a_cache_encodes_nothing(monkeypatch, capsys):
    packed = []
    monkeypatch.setattr(codec, "pack", lambda *arguments: packed.append(arguments))
    assert main([str(EXAMPLE), "--no-cache", "--jobs", "1"]) == 1
    assert not packed
