"""Counts the CPU cores that this process may use.

In a container, this count can be far below the machine's core count.
"""

import contextlib
import functools
import math
import os
from pathlib import Path, PurePosixPath

_CGROUP_ROOT = Path("/sys/fs/cgroup")
_PROCESS_CGROUPS = Path("/proc/self/cgroup")


def get_cpu_count() -> int:
    """Returns the number of cores in the process's CPU affinity, limited by its cgroup's CPU quota."""
    core_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([core_count, *_read_cpu_quotas(_CGROUP_ROOT, _PROCESS_CGROUPS)])


@functools.cache
def _read_cpu_quotas(cgroup_root: Path, process_cgroups: Path) -> list[int]:
    """Returns the CPU quotas of the process's cgroup and its ancestors, rounded up to whole cores.

    `cgroup_root` is the mount point of the cgroup file system, and `process_cgroups` is the file that lists the
    process's cgroups. The result is empty if `process_cgroups` can't be read.
    """
    try:
        entries = [line.split(":", 2) for line in process_cgroups.read_text().splitlines()]
    except OSError:  # The platform is not Linux.
        return []
    quotas = []
    for _, controllers, cgroup_path in entries:
        if controllers and "cpu" not in controllers.split(","):
            continue
        path = PurePosixPath(cgroup_path.lstrip("/"))
        for ancestor in (path, *path.parents):
            with contextlib.suppress(OSError, ValueError):  # Without a quota, the file is missing or contains "max".
                quota, period = _read_quota_and_period(
                    cgroup_root / controllers / ancestor, is_version_2=not controllers
                )
                if quota > 0:
                    quotas.append(math.ceil(quota / period))
    return quotas


def _read_quota_and_period(directory: Path, is_version_2: bool) -> tuple[int, int]:
    if is_version_2:
        quota, period = (directory / "cpu.max").read_text().split()
        return int(quota), int(period)
    return int((directory / "cpu.cfs_quota_us").read_text()), int((directory / "cpu.cfs_period_us").read_text())
