"""After any series of edits, a run with the cache prints what one without prints. CACHE_SEEDS=200 tries more series."""

import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest

from lockcheck.cli import main
from lockcheck.store.cache import Cache

EDITS = 25
CHOICE = re.compile(r"«(.*?)»")

# «a|b» is a choice. Its texts are padded to one length, so that changing it keeps the file's size.
# Each file but main.c bears on main.c's findings by another route.
FILES = {
    "include/linux/kernel.h": "#include <linux/depth.h>\n",
    "include/linux/depth.h": "#define DEEP_LOCKING «0|1»\n#define DEEP_FLAGS «GFP_ATOMIC|GFP_KERNEL»\n",
    "include/linux/hub.h": """
        #include <linux/kernel.h>
        struct hub { struct mutex lock; spinlock_t fast; };
        static inline void hub_leave(struct hub *h) { «mutex_unlock(&h->lock)|»; }
    """,
    "drivers/Makefile": "",
    "drivers/pump/Makefile": "ccflags-y += -I$(src)/«one|two»\n",
    "drivers/pump/one/board.h": "#define board_pause() «udelay|msleep»(1)\n",
    "drivers/pump/two/board.h": "#define board_pause() msleep(2)\n",
    "drivers/pump/board.h": "#define board_pause() «udelay|msleep»(3)\n",
    "drivers/pump/pump.h": """
        #include <linux/hub.h>
        #include "board.h"
        struct pump { struct «hub|vat» *hub; struct mutex lock, gate; spinlock_t fast; int strokes; };
        #define pump_enter(p) «mutex_lock|mutex_trylock»(&(p)->lock)
    """,
    "drivers/pump/main.c": """
        #include "pump.h"
        int by_own_text(struct pump *p)
        {
            mutex_lock(&p->lock);
            if (p->strokes) { «mutex_unlock(&p->lock)|»; return -1; }
            mutex_unlock(&p->lock);
            return 0;
        }
        void by_macro(struct pump *p) { pump_enter(p); p->strokes++; mutex_unlock(&p->lock); }
        void by_inline(struct pump *p) { mutex_lock(&p->hub->lock); hub_leave(p->hub); }
        void by_type(struct pump *p)
        {
            mutex_lock(&p->lock);
            mutex_lock(&p->hub->lock);
            mutex_unlock(&p->hub->lock);
            mutex_unlock(&p->lock);
        }
        void by_condition(struct pump *p)
        {
            mutex_lock(&p->lock);
            if (DEEP_LOCKING)
                mutex_lock(&p->lock);
            mutex_unlock(&p->lock);
        }
        void by_constant(struct pump *p) { spin_lock(&p->fast); kmalloc(1, DEEP_FLAGS); spin_unlock(&p->fast); }
        void by_include_path(struct pump *p) { spin_lock(&p->fast); board_pause(); spin_unlock(&p->fast); }
        void by_pack(struct pump *p) { spin_lock(&p->fast); board_poll(p); spin_unlock(&p->fast); }
        void by_sibling(struct pump *p) { pump_claim(p); p->strokes++; mutex_unlock(&p->gate); }
        void by_far_callee(struct pump *p) { spin_lock(&p->fast); pump_rest(p); spin_unlock(&p->fast); }
        void by_search(struct pump *p) { mutex_lock(&p->lock); p->strokes++; tank_finish(p); }
    """,
    "drivers/pump/sibling.c": """
        #include "pump.h"
        void pump_claim(struct pump *p) { «mutex_lock(&p->gate)|»; }
        void pump_rest(struct pump *p) { pump_settle(p); }
        void pump_reverse(struct hub *h, struct pump *p)
        {
            mutex_lock(&h->lock);
            «mutex_lock(&p->lock); mutex_unlock(&p->lock)|»;
            mutex_unlock(&h->lock);
        }
    """,
    "drivers/pump/third.c": """
        #include "pump.h"
        void pump_settle(struct pump *p) { «|msleep(1)»; }
    """,
    "drivers/tank/tank.c": """
        #include "../pump/pump.h"
        void tank_finish(struct pump *p) { «mutex_unlock(&p->lock)|»; }
    """,
    "board.toml": "version = 1\n[calls]\nboard_poll = { sleeps = «false|true» }\n",
}
LASTING = ("drivers/pump/main.c", "board.toml")
PATHS = (["drivers/pump/main.c"], ["drivers/pump"], ["drivers"], ["drivers/pump/main.c", "--context", "drivers/tank"])


class Tree:
    def __init__(self, root):
        self.root = root
        self.choices = {name: [0] * len(CHOICE.findall(text)) for name, text in FILES.items()}
        self.blank_lines = dict.fromkeys(FILES, 0)
        for name in FILES:
            self.write(name)

    def write(self, name):
        picks = iter(self.choices[name])

        def chosen(match):
            texts = match[1].split("|")
            return texts[next(picks)].ljust(max(map(len, texts)))

        text = re.sub(r"(?m)^ {8}", "", CHOICE.sub(chosen, FILES[name]))
        file = self.root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("\n" * self.blank_lines[name] + text)
        # No time stamp ever tells that a file has changed.
        os.utime(file, (1e9, 1e9))

    def flip(self, name, index):
        self.choices[name][index] ^= 1
        self.write(name)

    def add_or_delete(self, name):
        if (self.root / name).exists():
            (self.root / name).unlink()
        else:
            self.write(name)

    def edit_at_random(self, dice):
        name, roll = dice.choice(sorted(FILES)), dice.random()
        if roll < 0.6 and self.choices[name]:
            self.flip(name, dice.randrange(len(self.choices[name])))
            return f"change {name}"
        if roll < 0.85 and name not in LASTING:
            self.add_or_delete(name)
            return f"add or delete {name}"
        self.blank_lines[name] += 1
        self.write(name)
        return f"move the lines of {name}"


@pytest.fixture
def tree(tmp_path, monkeypatch):
    root = tmp_path / "tree"
    (root / ".git").mkdir(parents=True)
    monkeypatch.chdir(root)
    return Tree(root)


@pytest.fixture
def compare(tmp_path, capsys, monkeypatch):
    """Runs warm and cold, and gives the findings on which they agree."""
    hits, get = [], Cache.get

    def counting_get(cache, key):
        hits.append((value := get(cache, key)) is not None)
        return value

    monkeypatch.setattr(Cache, "get", counting_get)

    def run(*words):
        status = main([*words, "--format", "json", "--jobs", "1", "--pack", "board.toml"])
        return status, *capsys.readouterr()

    def both(paths, history=()):
        warm, cold = run(*paths, "--cache-dir", str(tmp_path / "cache")), run(*paths, "--no-cache")
        assert warm == cold, "\n".join(history)
        assert cold[0] in (0, 1), cold[2]
        return json.loads(cold[1])["findings"]

    yield both
    assert any(hits), "the cache was never used"


@pytest.mark.parametrize("name", [name for name, text in FILES.items() if CHOICE.search(text)])
def test_an_edit_that_keeps_size_and_time_is_seen(name, tree, compare):
    if name.endswith(("Makefile", "one/board.h")):
        tree.add_or_delete("drivers/pump/board.h")
    before = compare(PATHS[0])
    for index in range(len(tree.choices[name])):
        earlier = os.stat(name)
        tree.flip(name, index)
        assert (os.stat(name).st_size, os.stat(name).st_mtime_ns) == (earlier.st_size, earlier.st_mtime_ns)
        assert compare(PATHS[0]) != before, f"choice {index} changes nothing, so it tests nothing"
        tree.flip(name, index)
        assert compare(PATHS[0]) == before


@pytest.mark.parametrize("seed", range(int(os.environ.get("CACHE_SEEDS", 4))))
def test_random_edits(seed, tree, compare):
    dice, history, outputs = random.Random(seed), [], set()
    for _ in range(EDITS):
        history += [tree.edit_at_random(dice) for _ in range(dice.choice((1, 1, 2)))]
        paths = PATHS[seed % len(PATHS)] if dice.random() < 0.8 else dice.choice(PATHS)
        history.append(f"check {' '.join(paths)}")
        outputs.add(repr(compare(paths, history)))
    assert len(outputs) > 3


def test_random_damage_to_the_example(tree, compare):
    """The example brings in the facts of every rule, and code that no longer parses."""
    shutil.copytree(Path(__file__).parents[2] / "testdata/example", "example")
    originals = {file: file.read_text() for file in sorted(Path("example").iterdir())}
    dice, outputs = random.Random(0), set()
    for _ in range(EDITS):
        file = dice.choice(list(originals))
        lines = originals[file].splitlines(keepends=True)
        number = dice.choice([number for number, line in enumerate(lines) if line.strip()])
        file.write_text("".join(lines[:number] + lines[number + 1 :]))
        outputs.add(repr(compare(["example"], [f"{file} without line {number + 1}"])))
    assert len(outputs) > 3
