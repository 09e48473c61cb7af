import os
import random
import resource
import signal
import sqlite3
import time
from collections.abc import Callable
from multiprocessing import get_context
from pathlib import Path

import pytest

from lockcheck.ir.errors import InputError
from lockcheck.store import cache as store
from lockcheck.store.cache import Cache, default_cache_dir, size_limit


def key(number: int) -> bytes:
    return b"key %d" % number


def value(number: int) -> bytes:
    return random.Random(number).randbytes(20_000)


def fill(folder: Path, numbers: range) -> None:
    cache = Cache(str(folder))
    for number in numbers:
        cache.put(key(number), value(number))
        cache.flush()
    cache.close()


def held(folder: Path, numbers: range) -> list[int]:
    """The numbers that the cache has. It may lack any, but must never give a wrong value."""
    cache = Cache(str(folder))
    found = {number: cache.get(key(number)) for number in numbers}
    cache.close()
    assert all(got in (None, value(number)) for number, got in found.items())
    return [number for number, got in found.items() if got is not None]


def in_children(*jobs: Callable[[], None]) -> list[int | None]:
    children = [get_context("fork").Process(target=job) for job in jobs]
    for child in children:
        child.start()
    for child in children:
        child.join()
    return [child.exitcode for child in children]


def test_values_outlive_a_run_and_can_be_replaced(tmp_path: Path) -> None:
    for content in (b"first", b"", b"third"):
        cache = Cache(str(tmp_path / "new" / "folder"))
        cache.put(b"k", content)
        assert cache.get(b"k") == content
        cache.close()
        assert Cache(str(tmp_path / "new" / "folder")).get(b"k") == content


def test_no_folder_keeps_nothing() -> None:
    cache = Cache(None)
    cache.put(b"k", b"v")
    assert cache.get(b"k") is None
    cache.close()


def test_forked_workers_share_a_new_store_with_their_parent(tmp_path: Path) -> None:
    parent = Cache(str(tmp_path))
    assert parent.get(key(0)) is None
    assert in_children(*(lambda n=n: fill(tmp_path, range(n, 80, 4)) for n in range(4))) == [0] * 4
    assert parent.get(key(0)) == value(0)
    assert held(tmp_path, range(80)) == list(range(80))


def test_parallel_runs_create_the_store_at_once(tmp_path: Path) -> None:
    assert in_children(*(lambda n=n: fill(tmp_path, range(n, n + 1)) for n in range(8))) == [0] * 8
    assert held(tmp_path, range(8)) == list(range(8))


def test_a_run_killed_while_writing_loses_only_its_last_values(tmp_path: Path) -> None:
    def die_in_a_transaction() -> None:
        cache = Cache(str(tmp_path))
        cache.put(key(0), value(0))
        cache.flush()
        cache.put(key(1), value(1))
        store._checksum = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
        cache.flush()

    assert in_children(die_in_a_transaction) == [-signal.SIGKILL]
    fill(tmp_path, range(2, 3))
    assert held(tmp_path, range(3)) == [0, 2]


@pytest.mark.parametrize("seed", range(20))
def test_damage_gives_misses_and_heals(tmp_path: Path, seed: int) -> None:
    fill(tmp_path, range(10))
    (file,) = tmp_path.iterdir()
    dice = random.Random(seed)
    data = bytearray(file.read_bytes())
    for _ in range(dice.choice((3, 30, 300))):
        # The structure of a page lies at its two ends.
        data[dice.randrange(0, len(data), 16384) + dice.randrange(-400, 100)] = dice.randrange(256)
    file.write_bytes(data[: dice.choice((len(data), len(data), dice.randrange(len(data))))])
    for _ in range(2):
        held(tmp_path, range(10))
        fill(tmp_path, range(10))
    assert held(tmp_path, range(10)) == list(range(10))


def test_a_folder_that_cannot_be_made_is_no_error(tmp_path: Path) -> None:
    (tmp_path / "file").touch()
    fill(tmp_path / "file" / "cache", range(2))
    assert held(tmp_path / "file" / "cache", range(2)) == []


def test_a_read_only_cache_is_still_read(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    folder = tmp_path / "odd?name #1"
    fill(folder, range(2))
    # Permissions would not stop root.
    monkeypatch.setattr(os, "access", lambda *_: False)
    fill(folder, range(2, 4))
    assert held(folder, range(4)) == [0, 1]


def test_a_full_disk_keeps_what_was_there(tmp_path: Path) -> None:
    def overfill() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
        fill(tmp_path, range(2, 60))

    fill(tmp_path, range(2))
    assert in_children(overfill) == [0]
    kept = held(tmp_path, range(60))
    assert kept[:2] == [0, 1] and len(kept) < 60


def test_a_stuck_writer_holds_up_nobody(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(store, "_PATIENCE_SECONDS", 0.01)
    fill(tmp_path, range(1))
    writer = sqlite3.connect(next(tmp_path.iterdir()), isolation_level=None)
    writer.execute("BEGIN IMMEDIATE")
    fill(tmp_path, range(1, 3))
    assert held(tmp_path, range(3)) == [0]
    writer.close()


def test_the_least_recently_used_go_first(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("LOCKCHECK_CACHE_SIZE", "1M")
    monkeypatch.setattr(time, "time", lambda: 10_000)
    fill(tmp_path, range(30))
    monkeypatch.setattr(time, "time", lambda: 20_000)
    assert held(tmp_path, range(5)) == list(range(5))
    fill(tmp_path, range(30, 55))
    kept = held(tmp_path, range(55))
    assert {*range(5), *range(30, 55)} <= set(kept) and 5 not in kept
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 1 << 20


@pytest.mark.parametrize(("text", "size"), [("", 2 << 30), ("123", 123), ("1.5 kB", 1536), ("2GiB", 2 << 30)])
def test_sizes(monkeypatch: pytest.MonkeyPatch, text: str, size: int) -> None:
    monkeypatch.setenv("LOCKCHECK_CACHE_SIZE", text)
    assert size_limit() == size


def test_a_bad_size_is_named(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("LOCKCHECK_CACHE_SIZE", "lots")
    with pytest.raises(InputError, match="LOCKCHECK_CACHE_SIZE: `lots`"):
        size_limit()


def test_default_folder(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("LOCKCHECK_CACHE_DIR", raising=False)
    monkeypatch.setenv("HOME", "/someone")
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    assert default_cache_dir() == "/someone/.cache/lockcheck"
    monkeypatch.setenv("XDG_CACHE_HOME", "/caches")
    assert default_cache_dir() == "/caches/lockcheck"
    monkeypatch.setenv("LOCKCHECK_CACHE_DIR", "/chosen")
    assert default_cache_dir() == "/chosen"
