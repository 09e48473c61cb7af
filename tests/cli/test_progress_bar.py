import io

from lockcheck.cli.progress import ProgressBar


def frames(*updates: tuple[float, str, int, int]) -> list[str]:
    stream = io.StringIO(newline="")
    times = iter([0.0, *(update[0] for update in updates)])
    bar = ProgressBar(stream, lambda: next(times))
    for _, phase, done, total in updates:
        bar.update(phase, done, total)
    bar.erase()
    return stream.getvalue().split("\r\x1b[K")[1:]


def test_a_quick_run_draws_nothing() -> None:
    assert frames((0.1, "reading", 1, 2), (0.2, "linking", 2, 2)) == []


def test_it_tells_phase_and_time_left_and_leaves_a_clean_line() -> None:
    assert frames(
        (0, "reading", 0, 4000), (30, "reading", 1000, 4000), (30.01, "reading", 1001, 4000), (30.02, "linking", 0, 0)
    ) == ["reading [######------------------] 1,000/4,000, 1:30 left", "linking", ""]
