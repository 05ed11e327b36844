import pytest

from mne_kgti.core import resources

UNLIMITED = "9223372036854771712"
# What /proc/self/cgroup says, and the files under /sys/fs/cgroup. 600 bytes are left.
SYSTEMS = {
    "container, version 2": (
        "0::/",
        {"memory.max": "1000", "memory.stat": "anon 400\nfile 500"},
    ),
    "container, version 1": (
        "5:cpu,cpuacct:/docker/1\n4:memory:/docker/1",
        {
            "memory/memory.limit_in_bytes": "1000",
            "memory/memory.stat": "rss 1\ntotal_cache 500\ntotal_rss 400",
        },
    ),
    "scheduler, version 2": (
        "0::/slurm/job_7/step_0/task_0",
        {
            "slurm/job_7/memory.max": "1000",
            "slurm/job_7/memory.stat": "anon 400",
            "slurm/job_7/step_0/memory.max": "900",
            "slurm/job_7/step_0/memory.stat": "anon 100",
            "slurm/job_7/step_0/task_0/memory.max": "max",
            "slurm/job_8/memory.max": "10",
        },
    ),
    "scheduler, version 1": (
        "4:memory:/slurm/job_7/step_0\n0::/",
        {
            "memory/memory.limit_in_bytes": UNLIMITED,
            "memory/slurm/job_7/memory.limit_in_bytes": "1000",
            "memory/slurm/job_7/memory.stat": "total_rss 400",
            "memory/slurm/job_7/step_0/memory.limit_in_bytes": UNLIMITED,
        },
    ),
}


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_tightest_control_group_is_seen(tmp_path, monkeypatch, system):
    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "self")
    monkeypatch.setattr(resources, "_GROUPS", tmp_path)
    assert resources.available_memory() > 10**6  # a system without groups
    membership, files = SYSTEMS[system]
    for name, text in (files | {"self": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert resources.available_memory() == 600
