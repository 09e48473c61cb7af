"""The default number of jobs, on made-up machines with 64 cores."""

import pytest

from lockcheck.config.jobs import jobs_that_fit

GB = 1 << 30
GROUPS = "sys/fs/cgroup"


def available(gigabytes):
    return {"proc/meminfo": f"MemTotal:       999999999 kB\nMemAvailable:   {gigabytes << 20} kB\n"}


def unified(**limits):
    files = {f"{GROUPS}/ci/job/{name}.max": f"{value}\n" for name, value in limits.items()}
    return {**available(256), "proc/self/cgroup": "0::/ci/job\n", **files}


def legacy(quota, memory):
    """Inside a container the group's own folder is mounted at the top, though its path is the host's."""
    return {
        **available(256),
        "proc/self/cgroup": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n1:name=systemd:/\n",
        f"{GROUPS}/cpu,cpuacct/cpu.cfs_quota_us": f"{quota}\n",
        f"{GROUPS}/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
        f"{GROUPS}/memory/memory.limit_in_bytes": f"{memory}\n",
    }


MACHINES = {
    "not Linux": ({}, 64),
    "ample memory": (available(256), 64),
    "a laptop's memory": (available(12), 10),
    "hardly any memory": (available(1), 2),
    "no limits": (unified(cpu="max 100000", memory="max"), 64),
    "a quota of two and a half cores": (unified(cpu="250000 100000"), 3),
    "a quota of half a core": (unified(cpu="50000 100000"), 1),
    "a memory limit": (unified(memory=8 * GB), 6),
    "a lower limit further up": (unified(memory=8 * GB) | {f"{GROUPS}/ci/memory.max": f"{5 * GB}\n"}, 3),
    "version 1 without limits": (legacy(-1, 9223372036854771712), 64),
    "version 1 with a quota": (legacy(400000, 64 * GB), 4),
    "version 1 with a memory limit": (legacy(-1, 7 * GB), 5),
    "nonsense": (unified(cpu="0 0", memory="lots") | {"proc/meminfo": "MemAvailable: some"}, 64),
}


@pytest.mark.parametrize(("files", "jobs"), MACHINES.values(), ids=MACHINES)
def test_jobs_fit_the_machine(tmp_path, files, jobs):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert jobs_that_fit(64, str(tmp_path)) == jobs
