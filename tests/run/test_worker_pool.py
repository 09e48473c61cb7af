"""Workers that outlive a batch of jobs."""

import os
import signal
from contextlib import closing

from lockcheck.run.pool import Death, Pool


def results(pool, jobs):
    return [result for _, result in sorted(pool.run(jobs, lambda job: job))]


def test_workers_serve_one_batch_after_another():
    with closing(Pool(lambda job: str(os.getpid()).encode(), 2)) as pool:
        first = set(results(pool, range(20)))
        assert len(first) == 2
        assert set(results(pool, range(20))) <= first


def test_a_death_costs_one_job():
    def work(job):
        if job in (3, 4):
            os.kill(os.getpid(), signal.SIGKILL)
        return bytes([job])

    with closing(Pool(work, 2)) as pool:
        found = results(pool, range(12))
    assert [job for job, result in enumerate(found) if result != bytes([job])] == [3, 4]
    assert isinstance(found[3], Death) and "SIGKILL" in found[3].reason


def test_jobs_and_results_larger_than_the_pipe():
    jobs = [bytes([number]) * 1_000_000 for number in range(6)]
    with closing(Pool(lambda job: job, 2)) as pool:
        assert results(pool, jobs) == jobs
