"""A framework's operation starts without the driver's private locks. That takes a tree with public headers."""

import pytest

import lockcheck

DRIVER = """
#include <linux/kernel.h>

struct inn {{ {kind} lock; struct list_head guests; }};

void arrive(struct inn *i, struct list_head *g) {{ {0}_lock(&i->lock); list_add(g, &i->guests); {0}_unlock(&i->lock); }}
void stay(struct inn *i, struct list_head *g) {{ {0}_lock(&i->lock); list_add(g, &i->guests); {0}_unlock(&i->lock); }}
void move(struct inn *i, struct list_head *g) {{ {0}_lock(&i->lock); list_add(g, &i->guests); {0}_unlock(&i->lock); }}

static void knock(void *data, struct list_head *g)
{{
    struct inn *i = data;

    list_add(g, &i->guests);
}}

const struct door_ops inn_ops = {{ .knock = knock }};
"""
HEADER = """
struct list_head { struct list_head *next, *prev; };
struct mutex { long word; };
typedef struct { long word; } spinlock_t;
struct door_ops { void (*knock)(void *data, struct list_head *guest); };
"""


@pytest.mark.parametrize(
    ("kind", "prefix", "expected"), [("spinlock_t", "spin", ["knock"]), ("struct mutex", "mutex", [])]
)
def test_only_a_mutex_may_have_been_given_to_the_framework(kind, prefix, expected, tmp_path, monkeypatch):
    (tmp_path / "include/linux").mkdir(parents=True)
    (tmp_path / "include/linux/kernel.h").write_text(HEADER)
    (tmp_path / "drivers").mkdir()
    (tmp_path / "drivers/inn.c").write_text(DRIVER.format(prefix, kind=kind))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOCKCHECK_CACHE_DIR", str(tmp_path / "cache"))

    findings = lockcheck.check(["drivers"]).findings

    assert [finding.function for finding in findings if finding.rule == "missing-lock"] == expected
