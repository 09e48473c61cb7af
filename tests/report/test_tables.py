from lockcheck.report.table import table
from lockcheck.report.terminal import width


def test_columns_line_up_by_the_cells_that_letters_take():
    assert table([("锁", "", "a"), ("e\u0301", "", "b"), ("abc", "", "")]) == ["  锁   a", "  e\u0301    b", "  abc"]
    assert [width(text) for text in ("ab", "锁", "e\u0301")] == [2, 2, 1]


def test_a_cell_stays_text_on_one_line():
    long = "word " * 100 + "end"
    assert table([("[bold]x[/] :smile:", "\x1b[2J\n"), (" y", long)], "") == [
        "[bold]x[/] :smile:  \\x1b[2J\\n",
        f" y{'':18}{long}",
    ]


def test_no_rows_give_no_lines():
    assert table([]) == []
