import io
import re
import threading

from lockcheck.cli.progress import ProgressBar


def frames(*updates):
    stream, now = io.StringIO(newline=""), 0.0
    bar = ProgressBar(stream, lambda: now)
    for now, phase, done, total in updates:  # noqa: B007
        bar.update(phase, done, total)
    bar.erase()
    return stream.getvalue().split("\r")[1:]


def test_a_quick_run_draws_nothing():
    assert frames((0.1, "reading", 1, 2), (0.2, "linking", 2, 2)) == []


def test_it_tells_phase_and_time_left_and_leaves_a_clean_line():
    drawn = frames(
        (0, "reading", 0, 4000), (30, "reading", 1000, 4000), (31, "reading", 1001, 4000), (32, "linking", 0, 1)
    )
    assert re.fullmatch(r"reading \|\S{6} {18}\| 1,000/4,000, .* left", drawn[0])
    assert drawn[-3:] == ["linking", " " * len("linking"), ""]


def test_it_starts_no_thread_beside_which_workers_would_be_forked():
    before = threading.active_count()
    assert frames((1, "reading", 1, 2))
    assert threading.active_count() == before
