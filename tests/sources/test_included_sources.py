"""A C file that is compiled only as a part of another."""

import lockcheck

FILES = {
    "queue.h": "struct queue { struct mutex lock; };\n"
    "static inline void enter(struct queue *q) { mutex_lock(&q->lock); }\n",
    "build.c": '#include "queue.h"\n#include "policy.c"\n',
    "policy.h": "#define LONGEST 9\n",
    "policy.c": '#include "policy.h"\nvoid shorten(struct queue *q)\n{\nenter(q);\nmutex_unlock(&q->lock);\n}\n',
}


def test_it_sees_the_headers_of_its_includer(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    assert not lockcheck.check(tmp_path / "policy.c", cache=False).findings
    (tmp_path / "build.c").write_text('#include "queue.h"\n')
    assert [f.rule for f in lockcheck.check(tmp_path / "policy.c", cache=False).findings] == ["unbalanced-unlock"]
