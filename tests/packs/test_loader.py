"""Reading, merging and rejecting packs."""

import pytest

from lockcheck.ir.errors import InputError
from lockcheck.packs.loader import load_packs
from lockcheck.packs.schema import Guard, Handler, Kind, Knowledge, Primitive

LOCKS = """
[kinds.latch]
sleeps = true

[calls]
latch_take = { acquire = "latch", lock = 0, member = ["door.latch"], when = "zero" }
latch_give = { release = "latch", lock = 0 }
"""


def load(*bodies: str) -> Knowledge:
    return load_packs([(f"{n}.toml", f"version = 1\n{body}".encode()) for n, body in enumerate(bodies)])


def test_tables_become_the_schemas_types() -> None:
    knowledge = load(LOCKS + 'later = { registers = [{ function = 1, context = "softirq" }] }\n[constants]\nNO = -1')
    assert knowledge.kinds == {"latch": Kind(sleeps=True)}
    assert knowledge.calls["latch_take"] == Primitive(acquire="latch", lock=0, member=("door.latch",), when="zero")
    assert knowledge.calls["later"].registers == (Handler(1, "softirq"),)
    assert knowledge.constants == {"NO": -1}


def test_a_later_entry_replaces_the_whole_earlier_one() -> None:
    calls = load(LOCKS, "[calls]\nlatch_take = { sleeps = true }").calls
    assert calls["latch_take"] == Primitive(sleeps=True)
    assert calls["latch_give"].release == "latch"


def test_a_constant_may_have_any_size() -> None:
    assert load(f"constants.VAST = {1 << 80}").constants == {"VAST": 1 << 80}


def test_lists_add_up() -> None:
    assert load('names.inert = ["a"]', 'names.inert = ["b*"]').names.inert == ("a", "b*")


def test_a_sleeping_name_makes_a_call_or_marks_one() -> None:
    calls = load(LOCKS, 'names.sleeps = ["nap", "latch_give"]').calls
    assert calls["nap"] == Primitive(sleeps=True)
    assert calls["latch_give"] == Primitive(release="latch", lock=0, sleeps=True)


def test_a_later_pack_can_take_sleeping_back() -> None:
    assert not load('names.sleeps = ["nap"]', "calls.nap = {}").calls["nap"].sleeps


def test_a_pack_may_use_what_a_later_one_defines() -> None:
    knowledge = load('guards.latch = { enter = "latch_take", exit = "latch_give" }', LOCKS)
    assert knowledge.guards == {"latch": Guard("latch_take", "latch_give")}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_pack_saved_on_windows_loads(encoding: str) -> None:
    content = "version = 1\r\n[constants]\r\nONE = 1\r\n".encode(encoding)
    assert load_packs([("p.toml", content)]).constants == {"ONE": 1}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("[call]", "`call`: unknown table; did you mean `calls`?"),
        ("calls = 3", "`calls`: expected a table, found an integer"),
        ("calls.f = { aquire = 'latch' }", "`calls.f.aquire`: unknown key; did you mean `acquire`?"),
        ("calls.f = { frees = true }", "`calls.f.frees`: expected an integer, found true or false"),
        ("calls.f = { sleeps = 'yes' }", "`calls.f.sleeps`: expected true or false, found a string"),
        ("calls.f = { reads = 0 }", "`calls.f.reads`: expected a list, found an integer"),
        ("calls.f = { reads = [0, []] }", "`calls.f.reads[1]`: expected an integer, found a list"),
        ("calls.f = { returns = 'frsh' }", "found 'frsh'; did you mean `fresh`?"),
        ("calls.f = { registers = [{ function = 0 }] }", "`calls.f.registers[0]`: `context` is missing"),
        ("calls.f = { registers = [{ function = -1, context = 'atomic' }] }", "arguments count from 0"),
        ("calls.f = { frees = -1 }", "`calls.f.frees`: arguments count from 0"),
        ("calls.f = { calls = 0, passes = [-2] }", "`calls.f.passes[0]`: arguments count from 0, and -1"),
        ("calls.f = { registers = [{ functon = 0 }] }", "`calls.f.registers[0].functon`: unknown key; did you mean"),
        ("calls.f = { 'a` - at `$.b' = 1 }", "`calls.f"),
        ("iterators.each = { cursor = 1979-05-27 }", "`iterators.each.cursor`: expected an integer, found a date"),
        ("calls.f = { acquire = 'latch' }", "`calls.f`: `acquire` needs `lock` or `named`"),
        ("calls.f = { asserts = true, lock = 0, named = 'g' }", "give `lock` or `named`, not both"),
        ("calls.f = { lock = 0 }", "`lock` needs `acquire`, `release`,"),
        ("calls.f = { release = 'latch', lock = 0, when = 'zero' }", "`when` needs `acquire`"),
        ("calls.f = { acquire = 'latch', lock = 0, must_check = false }", "`must_check` needs `when`"),
        ("calls.f = { tests = true, lock = 0, member = ['latch'] }", 'expected "struct.field"'),
        ("calls.f = { acquire = 'lach', lock = 0 }", "no pack defines the kind `lach`; did you mean `latch`?"),
        ("guards.g = { enter = 'latch_take', exit = 'latch_giv' }", "`guards.g.exit`: no pack defines the call"),
        ("slots.'ops.run' = { under = 'bolt' }", "no pack defines the kind `bolt`"),
        ("slots.ops.run = { context = 'atomic' }", 'a slot is named "struct.field", in quotes'),
        ("constants.ONE = 1.0", "`constants.ONE`: expected an integer, found a fraction"),
        ("names.sleep = []", "did you mean `sleeps`?"),
        ("[calls\n", "not valid TOML"),
        pytest.param("x = " + "[" * 5000, "not valid TOML", id="deep nesting"),
    ],
)
def test_a_mistake_is_named_with_its_file(body: str, message: str) -> None:
    with pytest.raises(InputError, match=r"^1\.toml: ") as raised:
        load(LOCKS, body, "")
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "a pack begins with `version = 1`"),
        (b"version = true", "`version`: expected 1"),
        (b"version = 2\n[novelties]", "has format 2, and this lockcheck reads 1; upgrade"),
    ],
)
def test_the_version_is_checked_first(content: bytes, message: str) -> None:
    with pytest.raises(InputError, match=message):
        load_packs([("p.toml", content)])
