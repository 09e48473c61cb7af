"""A short, seeded run of bench/fuzz.py, and the inputs on which longer ones have failed."""

import pytest

import fuzz

# Thousands of times what an input needs. It only turns a hang into a failure.
PATIENCE = 30

ROUNDS = {"preparation": 300, "macros": 500, "declarations": 1000, "reports": 150, "whole-check": 40}

ONCE_QUADRATIC = {
    "guards": "DEFINE_GUARD(" * 50_000,
    "escaped-quotes": '"' + '\\"' * 300_000,
    "asm": "void f(void) {" + "asm " * 200_000 + "}",
    "dots": "void f(void) {" + "..." * 100_000 + "}",
    "bare-operators": "void f(void) { a" + "++;" * 20_000 + "}",
    "long-word": "void f(void) {" + "a" * 500_000 + "}",
}


@pytest.mark.parametrize("target", fuzz.TARGETS)
def test_mutated_input(target):
    found = fuzz.failures(target, seed=0, rounds=ROUNDS[target], repeats=300, seconds=PATIENCE)
    assert [failure.cause for failure in found] == []


@pytest.mark.parametrize("name", ONCE_QUADRATIC)
def test_long_repetitions(name):
    assert fuzz.failure("whole-check", ONCE_QUADRATIC[name], PATIENCE) is None


def test_it_sees_crashes_and_hangs(monkeypatch):
    def feed(text):
        while text == "hang":
            pass
        int(text)

    monkeypatch.setitem(fuzz.TARGETS, "own", fuzz.Target(list, feed))
    assert fuzz.failure("own", "1", PATIENCE) is None
    assert "ValueError" in fuzz.failure("own", "x", PATIENCE).cause
    assert "Hang" in fuzz.failure("own", "hang", 0.05).cause
