"""The programs of bench/scaling.py must be analysed in full, or its ratios would mean nothing."""

import pytest

import scaling


@pytest.mark.parametrize("name", scaling.DIMENSIONS)
def test_each_program_is_analysed_in_full(name):
    usual, _, files = scaling.DIMENSIONS[name]
    assert scaling.measure(files(usual), rounds=1).memory > 0


def test_a_run_that_skips_code_is_not_measured():
    with pytest.raises(SystemExit, match="braces do not match"):
        scaling.measure(iter([iter(["int f(void)\n{\n"])]), rounds=1)


def test_growth_leaves_out_what_is_too_small_to_measure():
    assert scaling.growth([0.001, 0.5, 6.0], least=0.02) == "-, 12.0"
