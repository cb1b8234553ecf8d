import jax
import psutil
import pytest

from zerojax import InputError
from zerojax.runtime import machine

UNLIMITED = 2**63 - 4096  # as version 1 of cgroups writes it


@pytest.mark.parametrize(
    ("own", "files"),
    [
        pytest.param(
            "0::/slurm/job_7/step_0\n",
            {"slurm/job_7/memory.max": 10**9, "slurm/job_7/step_0/memory.max": "max"},
            id="Slurm, version 2",
        ),
        pytest.param(
            "5:cpu,cpuacct:/\n4:memory:/slurm/job_7\n0::/\n",
            {
                "memory/memory.limit_in_bytes": UNLIMITED,
                "memory/slurm/job_7/memory.limit_in_bytes": 10**9,
            },
            id="Slurm, version 1",
        ),
        pytest.param("0::/\n", {"memory.max": 10**9}, id="Docker, version 2"),
        pytest.param(
            "4:memory:/docker/ab\n", {"memory/memory.limit_in_bytes": 10**9}, id="Docker, version 1"
        ),
    ],
)
def test_memory_is_limited_by_the_cgroup(own, files, tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    assert machine.main_memory() == psutil.virtual_memory().total
    for name, value in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{value}".rstrip() + "\n")
    with pytest.raises(InputError, match=r"needs 1\.5 GB of memory, and there is 1\.0 GB"):
        machine.require_memory({"the replay": 15 * 10**8}, jax.devices("cpu")[:1])
