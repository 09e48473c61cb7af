"""Which chains `graph` rules out by where a value comes from, and the twin of each that it must keep."""

from pathlib import Path

import pytest

HEADER = """
struct mutex { long word; };
#define container_of(inner, type, member) ((type *)((char *)(inner) - __builtin_offsetof(type, member)))
enum { SOFT = 1, HARD = 2, WET = 4 };
struct guest { int age; };
struct party { struct guest host; };
struct plan { int sort, size; struct guest *guest; };
struct nature { int flags; };
struct tap;
struct tap_ops { void (*describe)(struct nature *); void (*turn)(struct tap *); void (*drip)(void); };
struct tap { const struct tap_ops *ops; struct nature nature; void (*release)(void); };
struct call { void (*rings)(struct call *); int is_recorded; };
extern struct mutex a, b, c;
"""
TAKE = "{ mutex_lock(&b); mutex_unlock(&b); }"


@pytest.fixture
def edges(lockcheck):
    """Each edge with the functions of its witness. Each file gets its own folder."""

    def run(*arguments, **files):
        Path("include/linux").mkdir(parents=True)
        Path("include/linux/kernel.h").write_text(HEADER)
        for name, text in files.items():
            Path("drivers", name).mkdir(parents=True, exist_ok=True)
            Path("drivers", name, "main.c").write_text("#include <linux/kernel.h>\n" + text)
        found = lockcheck("graph", "--format", "json", *(arguments or ["drivers"])).json["edges"]
        return {f"{e['from']}>{e['to']}": [step["function"] for step in e["witness"][1:]] for e in found}

    return run


def callers(cases, parameters):
    """Each piece of code under a lock of its own, which is named for it."""
    return "".join(
        f"struct mutex {name}; void under_{name}({parameters}) "
        f"{{ mutex_lock(&{name}); {code}; mutex_unlock(&{name}); }}\n"
        for name, code in cases.items()
    )


def holders(found):
    return {edge.removesuffix(">b") for edge in found if edge.endswith(">b")}


def test_a_null_argument_is_followed_through_variables_members_and_uses(edges):
    text = f"""static void chosen(struct guest *g) {{ int *age = g ? &g->age : NULL; if (age) {TAKE} }}
    static void first(struct party *p) {{ chosen(&p->host); }}
    static void used(struct guest *g) {{ if (g->age > 3) {TAKE} }}
    """
    cases = {
        "no_guest": "chosen(NULL)",
        "no_party": "first(NULL)",
        "would_crash": "used(NULL)",
        "guest": "chosen(&p->host)",
        "party": "first(p)",
        "user": "used(&p->host)",
    }
    assert holders(edges(hall=text + callers(cases, "struct party *p"))) == {"guest", "party", "user"}


def test_a_member_of_a_local_holds_only_what_is_stored_in_it(edges):
    text = f"""#define INVITE(plan, who) do {{ (plan)->guest = (who); }} while (0)
    #define for_each_plan(plan, all) for (first_plan(plan, all); (plan)->size; next_plan(plan))
    struct draft {{ int sort, size; struct guest *guest; }};
    static void invite(struct plan *p, struct guest *g) {{ p->guest = g; }}
    static void run(struct plan *p) {{ if (p->guest) {TAKE} }}
    """
    cases = {
        "blank": "struct plan p = { .size = 1 }; run(&p)",
        "by_nobody": "struct plan p = {}; invite(&p, NULL); run(&p)",
        "by_a_helper": "struct plan p = {}; invite(&p, g); run(&p)",
        "by_a_macro": "struct plan p = {}; INVITE(&p, g); run(&p)",
        "by_unread_code": "struct plan p = {}; fill(&p); run(&p)",
        "by_a_copy": "struct plan p = {}; p = *other; run(&p)",
        "by_a_loop": "struct plan p = {}; for_each_plan(&p, other) run(&p)",
        "as_another": "struct draft d = { .guest = g }; run((struct plan *)&d)",
        "next_turn": "struct plan p = {}; while (more()) { run(&p); p.guest = g; }",
        "sometimes": "struct plan p = { .guest = g }; if (more()) p.guest = NULL; run(&p)",
    }
    found = holders(edges(hall=text + callers(cases, "struct guest *g, struct plan *other")))
    assert found == cases.keys() - {"blank", "by_nobody"}


def test_a_struct_that_is_passed_by_value_may_hold_anything(edges):
    text = "void fill(struct plan *p) { p->sort = SOFT; }" + callers({"copy": f"if (p.sort) {TAKE}"}, "struct plan p")
    assert holders(edges(hall=text)) == {"copy"}


def test_a_result_is_not_trusted_past_a_jump_into_a_loop_or_from_a_stub(edges):
    text = f"""static int tangled(void) {{
        int ok = 0; if (full()) goto put; ok = 1; out: return ok; put: put(); goto out;
    }}
    int __attribute__((weak)) is_odd(void) {{ return 0; }}
    static int never(void) {{ return 0; }}
    static void take(void) {TAKE}
    """
    cases = {"jump": "if (!tangled()) take()", "stub": "if (is_odd()) take()", "dead": "if (never()) take()"}
    assert holders(edges(hall=text + callers(cases, "void"))) == {"jump", "stub"}


def test_others_may_change_a_local_once_they_have_its_address(edges):
    text = f"""struct plan *current_plan;
    void late(struct guest *g) {{ current_plan->guest = g; }}
    static void run(struct plan *p) {{ if (p->guest) {TAKE} }}
    """
    cases = {
        "private": "struct plan p = {}; memcpy(spare, &p, 4); run(&p)",
        "shared": "struct plan p = {}; current_plan = &p; run(&p)",
        "filed": "struct plan p = {}; idr_replace(plans, &p, 1); run(&p)",
    }
    assert holders(edges(hall=text + callers(cases, "void"))) == {"shared", "filed"}


def test_a_result_and_an_output_say_what_the_arguments_were(edges):
    text = f"""static int check(int sort, int *kind) {{ if (!sort) return -1; *kind = sort; return 0; }}
    static void run(int sort) {{ int kind; if (check(sort, &kind)) return; if (kind != SOFT) {TAKE} }}
    """
    cases = {"refused": "run(0)", "soft": "run(SOFT)", "hard": "run(HARD)", "any": "run(sort)"}
    assert holders(edges(hall=text + callers(cases, "int sort"))) == {"hard", "any"}


def test_a_mask_says_whether_a_member_counts(edges):
    text = f"""static void change(struct plan *p, int mask) {{
        int sort = mask & WET ? p->sort : now();
        if (sort == HARD) {TAKE}
    }}"""
    cases = {
        "soft": "struct plan p = { .sort = SOFT }; change(&p, WET)",
        "hard": "struct plan p = { .sort = HARD }; change(&p, WET)",
        "as_it_is": "struct plan p = { .sort = SOFT }; change(&p, SOFT)",
    }
    assert holders(edges(hall=text + callers(cases, "void"))) == {"hard", "as_it_is"}


CUPS = f"""struct cup {{ int sort; }};
struct shelf {{ struct cup *soft, *hard; }};
static struct cup *make(int sort) {{
    struct cup *cup = kzalloc(sizeof(*cup), GFP_KERNEL);
    int error = glaze();
    if (error) return ERR_PTR(error);
    cup->sort = sort;
    return cup;
}}
void fill(struct shelf *s) {{ s->soft = make(SOFT); s->hard = make(HARD); }}
static void drop(struct cup *cup) {{ if (cup->sort == HARD) {TAKE} }}
""" + callers({"soft": "drop(s->soft)", "hard": "drop(s->hard)"}, "struct shelf *s")


@pytest.mark.parametrize(
    ("more", "is_kept"),
    [
        ("", False),
        ("void soften(struct cup *cup) { cup->sort = SOFT; }", False),
        ("void copy(struct cup *cup) { int old = cup->sort; cup->sort = SOFT; cup->sort = old; }", False),
        ("void harden(struct shelf *s) { s->soft->sort = HARD; }", True),
        ("void move(struct shelf *s) { s->soft = s->hard; }", True),
        ("void put(struct shelf *s, struct cup *cup) { s->soft = cup; }", True),
        ("void lend(struct shelf *s) { exchange(&s->soft); }", True),
        ("void send(struct shelf *s) { unread(s->soft); }", True),
        ("void tell(struct shelf *s) { trace_cup(&s->soft->sort); }", False),
    ],
)
def test_a_private_field_holds_only_the_sorts_of_object_that_are_made_for_it(edges, more, is_kept):
    assert holders(edges(kitchen=CUPS + more)) == ({"hard", "soft"} if is_kept else {"hard"})


def test_a_clone_has_the_pointers_of_its_original(edges):
    cases = {"clone": "struct shelf *copy = kzalloc(16, GFP_KERNEL); *copy = *s; drop(copy->hard)"}
    assert holders(edges(kitchen=CUPS + callers(cases, "struct shelf *s"))) == {"hard", "clone"}


def test_a_list_is_empty_in_the_objects_that_get_no_element(edges):
    text = f"""struct list_head {{ struct list_head *next, *prev; }};
    struct spoon {{ struct list_head link; int size; }};
    struct tray {{ int sort; struct list_head spoons; }};
    struct shelf {{ struct tray *bare, *laid; }};
    static void add(struct list_head *all, struct spoon *s) {{ list_add(&s->link, all); }}
    static struct tray *make(struct spoon *s) {{
        struct tray *t = kzalloc(32, GFP_KERNEL); t->sort = 1; if (s) add(&t->spoons, s); return t;
    }}
    void fill(struct shelf *s, struct spoon *spoon) {{ s->bare = make(NULL); s->laid = make(spoon); }}
    static void wash(struct tray *t) {{ struct spoon *s; list_for_each_entry(s, &t->spoons, link) if (s->size) {TAKE} }}
    """
    cases = {"bare": "wash(s->bare)", "laid": "wash(s->laid)"}
    assert holders(edges(kitchen=text + callers(cases, "struct shelf *s"))) == {"laid"}


@pytest.mark.parametrize(("test", "expected"), [("c->sort == SOFT", {"soft"}), ("more()", {"soft", "hard"})])
def test_a_state_is_only_reached_from_the_one_before_it(edges, test, expected):
    text = f"""struct cup {{ int sort; }};
    struct shelf {{ struct cup *soft, *hard; }};
    static struct cup *make(int sort) {{ struct cup *c = kzalloc(4, GFP_KERNEL); c->sort = sort; keep(c); return c; }}
    void fill(struct shelf *s) {{ s->soft = make(SOFT); s->hard = make(HARD); }}
    void soak(int number) {{ struct cup *c = xa_load(cups, number); if ({test}) c->sort = WET; }}
    static void dry(struct cup *c) {{ if (c->sort == WET) {TAKE} }}
    """.replace("keep(c)", "xa_store(cups, sort, c, GFP_ATOMIC)")
    cases = {"soft": "dry(s->soft)", "hard": "dry(s->hard)"}
    assert holders(edges(kitchen=text + callers(cases, "struct shelf *s"))) == expected


@pytest.mark.parametrize(("more", "is_kept"), [("", False), ("void mend(struct cup *c) { c->whole = 1; }", True)])
def test_a_flag_that_is_only_set_at_first_stays_cleared(edges, more, is_kept):
    text = f"""struct cup {{ int whole; }};
    struct cup *make(void) {{ struct cup *c = kzalloc(4, GFP_KERNEL); c->whole = 1; return c; }}
    static void use(struct cup *c) {{ if (c->whole) {TAKE} }}
    """
    cases = {"broken": "c->whole = 0; use(c)", "any": "use(c)"}
    assert holders(edges(kitchen=text + more + callers(cases, "struct cup *c"))) == {"any", *["broken"] * is_kept}


def test_a_new_object_holds_zero_until_some_code_can_change_it(edges):
    text = f"struct cup {{ int sort; }}; void set(struct cup *c) {{ c->sort = HARD; }} static void take(void) {TAKE}"
    cases = {"early": "if (c->sort) take(); set(c)", "late": "set(c); if (c->sort) take()"}
    cases = {name: "struct cup *c = kzalloc(4, GFP_KERNEL); " + code for name, code in cases.items()}
    assert holders(edges(kitchen=text + callers(cases, "void"))) == {"late"}


def test_what_a_framework_hands_to_one_client_is_not_changed_by_another(edges):
    core = f"""struct call *dial(void (*rings)(struct call *)) {{
        struct call *c = kzalloc(16, GFP_KERNEL); c->rings = rings; return c;
    }}
    static void ring(struct call *c) {{ c->rings(c); }}
    void arrive(int number) {{ struct call *line = xa_load(lines, number); ring(dial(line->rings)); }}
    void record(struct call *c) {{ c->is_recorded = 1; }}
    void hang_up(struct call *c) {{ if (c->is_recorded) {TAKE} }}
    EXPORT_SYMBOL(dial); EXPORT_SYMBOL(record); EXPORT_SYMBOL(hang_up);"""

    def client(name, code):
        return f"""struct mutex {name};
        static void rings(struct call *c) {{ {code}; mutex_lock(&{name}); hang_up(c); mutex_unlock(&{name}); }}
        void start_{name}(void) {{ dial(rings); }}"""

    assert holders(edges(core=core, spy=client("spy", "record(c)"), friend=client("friend", ""))) == {"spy"}


@pytest.mark.parametrize("put", ["kref_put(&c->count, release)", "if (refcount_dec_and_test(&c->count)) end(c)"])
def test_a_reference_that_is_dropped_before_a_use_is_not_the_last(edges, put):
    text = f"""struct cup {{ struct kref count; int sort; }};
    static void end(struct cup *c) {{ {TAKE} kfree(c); }}
    static void release(struct kref *k) {{ end(container_of(k, struct cup, count)); }}
    static void wake(struct kref *k) {TAKE}
    static void put(struct cup *c) {{ {put}; }}
    """
    cases = {
        "used": "put(c); c->sort = SOFT",
        "last": "c->sort = SOFT; put(c)",
        "sometimes": "put(c); if (more()) c->sort = SOFT",
        "not_freed": "kref_put(&c->count, wake); c->sort = SOFT",
    }
    assert holders(edges(kitchen=text + callers(cases, "struct cup *c"))) == cases.keys() - {"used"}


@pytest.mark.parametrize(
    ("taking", "is_kept"),
    [("mutex_lock(&a); mutex_unlock(&a);", False), ("if (more()) { mutex_lock(&a); mutex_unlock(&a); }", True)],
)
def test_a_chain_ends_where_it_waits_for_a_lock_that_is_held(edges, taking, is_kept):
    text = f"""static void inner(void) {{ {taking} {TAKE} }}
    void outer(void) {{ mutex_lock(&a); inner(); mutex_unlock(&a); }}"""
    assert ("a>b" in edges(hall=text)) == is_kept


def test_an_object_that_points_to_itself_is_no_alias(edges):
    text = f"""struct cup {{ struct cup *real; }};
    struct shelf {{ struct cup *own, *lent; }};
    static struct cup *make(void) {{ struct cup *c = kzalloc(8, GFP_KERNEL); c->real = c; return c; }}
    static struct cup *alias(struct cup *to) {{ struct cup *c = kzalloc(8, GFP_KERNEL); c->real = to; return c; }}
    void fill(struct shelf *s) {{ s->own = make(); s->lent = alias(s->own); }}
    static void drop(struct cup *cup) {{ if (cup->real != cup) {TAKE} }}
    """
    cases = {"own": "drop(s->own)", "lent": "drop(s->lent)"}
    assert holders(edges(kitchen=text + callers(cases, "struct shelf *s"))) == {"lent"}


def test_nothing_is_concluded_in_a_folder_that_is_read_in_part(edges):
    Path("drivers/kitchen").mkdir(parents=True)
    Path("drivers/kitchen/other.c").write_text("int other;\n")
    assert holders(edges("--exclude", "*other.c", "drivers", kitchen=CUPS)) == {"hard", "soft"}


def test_nothing_is_concluded_past_the_budget(edges, monkeypatch):
    monkeypatch.setattr("lockcheck.run.queries.MOST_GRAPHS", 0)
    assert holders(edges(kitchen=CUPS)) == {"hard", "soft"}


TAPS = """void tap_add(struct tap *t) { t->ops->describe(&t->nature); }
void tap_turn(struct tap *t) { t->ops->turn(t); }
"""


def provider(name, lock, describing):
    return f"""static void describe(struct nature *n) {{ {describing}; }}
    static void turn(struct tap *t) {{ mutex_lock(&{lock}); mutex_unlock(&{lock}); }}
    static const struct tap_ops ops = {{ .describe = describe, .turn = turn }};
    void probe_{name}(struct tap *t) {{ t->ops = &ops; tap_add(t); }}
    """


WET, DRY = provider("wet", "b", "n->flags = SOFT; n->flags |= WET"), provider("dry", "c", "n->flags = SOFT")


@pytest.mark.parametrize(
    ("gate", "more", "expected"),
    [
        ("if (!(t->nature.flags & WET)) return;", "", {"a>b"}),
        ("if (!is_wet(t)) return;", "", {"a>b"}),
        ("if (!(t->nature.flags & SOFT)) return;", "", {"a>b", "a>c"}),
        ("", "", {"a>b", "a>c"}),
        ("if (!is_wet(t)) return;", "void soak(struct tap *t) { t->nature.flags |= WET; }", {"a>b", "a>c"}),
    ],
)
def test_a_client_runs_only_for_the_providers_that_pass_its_test(edges, gate, more, expected):
    client = f"""struct hose {{ struct tap *tap; }};
    static bool is_wet(struct tap *t) {{ if (t->nature.flags & WET) return true; return false; }}
    void attach(struct tap *t) {{ struct hose *h; {gate} h = kzalloc(sizeof(*h), GFP_KERNEL); h->tap = t; keep(h); }}
    void water(struct hose *h) {{ mutex_lock(&a); tap_turn(h->tap); mutex_unlock(&a); }}"""
    assert set(edges(core=TAPS + more, wet=WET, dry=DRY, garden=client)) == expected


@pytest.mark.parametrize(
    ("gate", "expected"),
    [
        ("if (!t->ops->drip) return", {"a>b"}),
        ("t->ops->drip()", {"a>b"}),
        ("if (check(t)) return", {"a>b"}),
        ("if (t->ops->drip) t->ops->drip()", {"a>b", "a>c"}),
    ],
)
def test_code_that_needs_an_operation_runs_only_for_the_providers_that_have_it(edges, gate, expected):
    wet = "static void drip(void) {}" + WET.replace(".turn = turn", ".turn = turn, .drip = drip")
    client = f"""static int check(struct tap *t) {{ if (!t->ops->drip) return -1; return prime(); }}
    void water(struct tap *t) {{ {gate}; mutex_lock(&a); tap_turn(t); mutex_unlock(&a); }}"""
    assert set(edges(core=TAPS, wet=wet, dry=DRY, garden=client)) == expected


def test_a_pointer_that_is_only_set_past_such_a_test_stands_for_it(edges):
    client = """struct hose { struct tap *tap; struct guest *meter; };
    void attach(struct hose *h, struct guest *g) { if (h->tap->nature.flags & WET) h->meter = g; }
    void water(struct hose *h) { if (h->meter) mutex_lock(&a); tap_turn(h->tap); if (h->meter) mutex_unlock(&a); }"""
    assert set(edges(core=TAPS, wet=WET, dry=DRY, garden=client)) == {"a>b"}


def test_a_chain_does_not_go_on_in_a_rival_through_another_pointer(edges):
    core = """int is_wet(struct tap *t) { if (t->nature.flags & WET) return 1; return 0; }
    void tap_remove(struct tap *t) { t->release(); }"""
    hook = "static void gone(void) " + TAKE + " void hook(struct tap *t) { t->release = gone; }"
    wet, dry = (callers({name: "tap_remove(t)"}, "struct tap *t") for name in ("own", "rival"))
    assert holders(edges(core=TAPS + core, wet=WET + hook + wet, dry=DRY + dry)) == {"own"}


def test_the_witness_avoids_the_undoing_of_a_failed_step(edges):
    text = f"""static void undo(void) {TAKE}
    static void start(void) {{ int error = begin(); if (error) undo(); }}
    static void finish(void) {{ undo(); }}
    static void stop(void) {{ finish(); }}"""
    assert edges(hall=text + callers({"outer": "start(); stop()"}, "void")) == {
        "outer>b": ["under_outer", "stop", "finish", "undo"]
    }


def test_a_lock_that_is_lost_later_is_held_until_then(edges):
    text = f"""static void inner(void) {TAKE}
    int run(int early) {{ mutex_lock(&a); inner(); if (more()) return -1; mutex_unlock(&a); return 0; }}"""
    assert set(edges(hall=text)) == {"a>b"}


def test_chains_past_the_budget_for_one_acquisition_are_merged_and_not_lost(edges, monkeypatch):
    monkeypatch.setattr("lockcheck.link.full_order._MOST_WAYS", 1)
    text = f"""static void inner(void) {TAKE}
    static void run(struct plan *p) {{ if (p->sort == SOFT) inner(); if (p->size == HARD) inner(); }}
    """
    cases = {
        "first": "struct plan p = { .sort = SOFT }; run(&p)",
        "second": "struct plan p = { .size = HARD }; run(&p)",
    }
    assert holders(edges(hall=text + callers(cases, "void"))) == {"first", "second"}


def test_a_long_way_back_leaves_the_stack_alone(edges):
    steps = "".join(f"static int step{n}(int x) {{ log(); return step{n - 1}(x); }}\n" for n in range(1, 200))
    text = f"""static int step0(int x) {{ log(); return x; }} {steps}
    static void put(int x, int *out) {{ *out = x; }}
    static void run(int x) {{ int kind; put(step199(x), &kind); {"log();" * 600} if (kind) {TAKE} }}
    """
    assert holders(edges(hall=text + callers({"zero": "run(0)", "one": "run(1)"}, "void"))) == {"one"}


def test_a_block_in_the_argument_of_a_macro_is_no_function(edges):
    event = "TRACE_EVENT(pour, TP_fast_assign(entry->size = 1; if (full) { entry->sort = HARD; }));\n"
    assert holders(edges(kitchen=event + CUPS)) == {"hard"}
