"""A quota of CPU time limits the threads and the processes, wherever the control groups state it."""

import os

import pytest

from infermeta.support.cores import usable_cores

V1 = "4:memory:/small\n3:cpu,cpuacct:/pod/job\n"


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        pytest.param(None, {}, 16, id="no control groups"),
        pytest.param("0::/", {"cpu.max": "max 100000"}, 16, id="no limit"),
        pytest.param("0::/", {"cpu.max": "250000 100000"}, 3, id="rounded up"),
        pytest.param("0::/", {"cpu.max": "9900000 100000"}, 16, id="more than there are"),
        pytest.param("0::/a/b:c", {"a/b:c/cpu.max": "1000 100000"}, 1, id="its own group"),
        pytest.param(
            "0::/a/b", {"a/b/cpu.max": "800000 100000", "a/cpu.max": "200000 100000"}, 2, id="one above"
        ),
        pytest.param("0::/a", {"other/cpu.max": "100000 100000"}, 16, id="another group"),
        pytest.param(V1, version_1("cpu,cpuacct/pod/job", "-1"), 16, id="version 1, no limit"),
        pytest.param(V1, version_1("cpu,cpuacct/pod", "400000"), 4, id="version 1, one above"),
        pytest.param(V1, version_1("cpu", "150000"), 2, id="version 1, its group mounted as the top"),
        pytest.param("nonsense", {"cpu.max": "1 0"}, 16, id="damaged"),
    ],
)
def test_the_least_quota_counts(tmp_path, monkeypatch, groups, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == cores
