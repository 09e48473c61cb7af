"""Answers claim no more than the code shows, and spell names as it does."""

from pathlib import Path

import pytest

LOOM = "struct loom { struct mutex lock; int rows, state; };\nenum { IDLE, BUSY, TORN, MENDED };\n"
CALLER = "void run(struct loom *l) { mutex_lock(&l->lock); step(l); mutex_unlock(&l->lock); }\n"
INNER = "static void count(struct loom *l) { l->rows++; }\n"


@pytest.mark.parametrize(
    ("step", "is_certain"),
    [
        ("static void step(struct loom *l) { count(l); }\n", True),
        ("void step(struct loom *l) { count(l); }\n", False),
        ("void step(struct loom *l) { count(l); }\nEXPORT_SYMBOL(step);\n", False),
        ("static void step(struct loom *l) { count(l); }\nvoid offer(void) { subscribe(step); }\n", False),
        ("static void step(struct loom *l) { count(l); }\nconst struct bus_ops ops = { .step = step };\n", False),
    ],
)
def test_a_lock_is_a_must_only_if_every_caller_was_read(lockcheck, step, is_certain):
    Path("loom.c").write_text(LOOM + INNER + step + CALLER)
    answer = lockcheck("locks", "--format", "json", "loom.c:3").json
    assert (len(answer["must"]), len(answer["may"])) == (is_certain, not is_certain)


@pytest.mark.parametrize(
    ("body", "states"),
    [
        ("int next = TORN; if (n) next = MENDED; l->state = next;", {"TORN", "MENDED"}),
        ("l->state = n ? TORN : n > 1 ? IDLE : MENDED;", {"TORN", "IDLE", "MENDED"}),
        ("int next = TORN; while (n--) if (l->rows) next = pick(); l->state = next;", {"TORN", "*"}),
        ("l->state = n;", {"*"}),
    ],
)
def test_a_state_that_is_chosen_in_a_variable_is_listed(lockcheck, body, states):
    cycle = "void cycle(struct loom *l) { l->state = BUSY; l->state = IDLE; }\n"
    Path("loom.c").write_text(f"{LOOM}{cycle}void choose(struct loom *l, int n) {{ {body} }}\n")
    (machine,) = lockcheck("states", "--format", "json", "loom.c").json["machines"]
    assert {move["to"] for move in machine["transitions"] if move["function"] == "choose"} == states


@pytest.mark.parametrize("names", [("größe", "schloß", "tür"), ("änderung", "é", "ü"), ("計る", "錠", "扉")])
def test_names_beyond_ascii_are_read_and_spelt_whole(lockcheck, names):
    function, lock, door = names
    line = f"\tif ({door}->n) return 1; /* ß */\n"
    Path("door.c").write_text(
        f"struct {door} {{ struct mutex {lock}; int n; }};\n"
        f"#define {lock}_zu(x) mutex_lock(&(x)->{lock})\n"
        f"static void {function}1(struct {door} *{door}) {{ mutex_unlock(&{door}->{lock}); }}\n"
        f"int {function}(struct {door} *{door})\n{{\n\t{lock}_zu({door});\n{line}"
        f"\t{function}1({door});\n\treturn 0;\n}}\n",
        "utf-8",
    )
    result = lockcheck("--format", "json", "door.c").json
    (finding,) = result["findings"]
    assert (result["stats"]["functions"], finding["function"], finding["locks"]) == (2, function, [f"{door}.{lock}"])
    assert (finding["line"], finding["column"]) == (7, line.index("return") + 1)
    assert f"`{door}->{lock}`" in finding["message"]
