"""What only a large run does to save memory changes no result."""

from itertools import count
from pathlib import Path

import pytest

import lockcheck
from lockcheck.frontend.names import headers
from lockcheck.run import file_analysis, rule_workers, scheduler
from lockcheck.store import cache

TESTDATA = Path(__file__).parents[2] / "testdata"


@pytest.fixture(scope="module")
def expected():
    return lockcheck.check(TESTDATA, cache=False, config=False)


@pytest.mark.parametrize(("jobs", "cached"), [(1, False), (2, True)])
def test_the_result_is_the_same(monkeypatch, tmp_path, expected, jobs, cached):
    monkeypatch.setattr(scheduler, "_FILES_OF_A_LARGE_RUN", 1)
    monkeypatch.setattr(headers, "_KEPT_PRIVATE", 1)
    monkeypatch.setattr(headers, "_KEPT_NAMES", 5)
    monkeypatch.setattr(file_analysis, "_REBUILT_FILES_PER_COLLECTION", 10)
    monkeypatch.setattr(rule_workers, "_FUNCTIONS_WORTH_A_FORK", 1)
    assert expected.findings
    assert lockcheck.check(TESTDATA, cache=cached and tmp_path, config=False, jobs=jobs) == expected


def test_a_cache_that_fills_up_on_the_way_loses_nothing(monkeypatch, tmp_path, expected):
    store, flushes = cache._store, count()

    def store_a_few(*arguments):
        if next(flushes) > 3:
            raise OSError("no space left")
        store(*arguments)

    monkeypatch.setattr(scheduler, "_FILES_OF_A_LARGE_RUN", 1)
    monkeypatch.setattr(cache, "_BUFFER_BYTES", 50_000)
    monkeypatch.setattr(cache, "_store", store_a_few)
    assert lockcheck.check(TESTDATA, cache=tmp_path, config=False, jobs=2) == expected
    assert next(flushes) > 4


def test_a_long_header_is_not_split_again_for_each_file(monkeypatch, tmp_path):
    split_file, texts = headers.split_file, []
    monkeypatch.setattr(headers, "split_file", lambda text, *rest: texts.append(text) or split_file(text, *rest))
    monkeypatch.setattr(headers, "_KEPT_TEXT", 1)
    header = "#define TAG(name) int name##_tag;\n"
    (tmp_path / "tags.h").write_text(header)
    for name in ("pump", "valve", "gauge"):
        (tmp_path / f"{name}.c").write_text(f'#include "tags.h"\nTAG({name})\n')
    lockcheck.check(tmp_path.glob("*.c"), cache=False, config=False)
    assert texts.count(header) == 1
