"""The cores that this process may use, and how much of them other programs take."""

import math
import os
import sys
import time
from collections.abc import Iterator, Set
from contextlib import suppress
from typing import NamedTuple

# Linux counts busy time in hundredths of a second, so a shorter span is mostly noise.
_SHORTEST_SPAN, _LONGEST_SPAN = 0.1, 1.0
_GLANCE_LASTS = 0.002  # for each core, since more cores mean more threads to look at


def allowed() -> Set[int]:
    """The cores that the calling thread may run on."""
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def _read(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        return file.read().decode("latin-1")


def quota(root: str = "") -> int | None:
    """The cores' worth of time that a container or service may use, rounded up, if it has a limit."""
    # joblib.cpu_count does this, but takes longer to import than NumPy, and reads the top group alone.
    shares = []
    for folder in _control_groups(root):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError, ZeroDivisionError):  # "max" is no limit
                granted, period = " ".join(_read(f"{folder}/{name}") for name in names).split()
                shares.append(int(granted) / int(period))
    return min((math.ceil(share) for share in shares if share > 0), default=None)


def _control_groups(root: str) -> Iterator[str]:
    """The folders of this process's CPU control groups and their parents, in versions 1 and 2."""
    with suppress(OSError, ValueError):
        for line in _read(f"{root}/proc/self/cgroup").splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                parts = [
                    f"{root}/sys/fs/cgroup{'/cpu' if controllers else ''}",
                    *filter(None, path.split("/")),
                ]
                yield from ("/".join(parts[:depth]) for depth in range(1, len(parts) + 1))


def _busy_seconds(cores: Set[int]) -> float:
    """How long these cores have worked, for any program."""
    if sys.platform != "linux":
        import psutil

        times = psutil.cpu_times()
        return float(times.user + times.system)
    ticks = 0
    for line in _read("/proc/stat").splitlines()[1:]:
        if not line.startswith("cpu"):
            break
        name, user, nice, system = line.split()[:4]
        if int(name[3:]) in cores:
            ticks += int(user) + int(nice) + int(system)
    return ticks / os.sysconf("SC_CLK_TCK")


def _running_elsewhere() -> int:
    """How many threads of other programs want a core at this instant, on the whole of a Linux machine."""
    running = int(_read("/proc/loadavg").split()[3].partition("/")[0])
    if running <= 1:
        return 0
    for task in os.listdir("/proc/self/task"):
        with suppress(OSError):  # the thread has ended
            running -= _read(f"/proc/self/task/{task}/stat").rpartition(") ")[2].startswith("R")
    return running


class _Sample(NamedTuple):
    time: float
    seconds_taken: float  # by other programs


class Load:
    """How many of some cores other programs fill. Threads may share one: a race only repeats a reading."""

    def __init__(self, cores: Set[int]) -> None:
        self._cores = cores
        self._sample: _Sample | None = None
        self._taken, self._expiry = 0.0, -math.inf

    def taken(self) -> float:
        now = time.monotonic()
        if now >= self._expiry:
            try:
                self._taken, lasts = self._measure(now)
            except (OSError, ValueError, IndexError):  # a sandbox hides the figures
                self._taken, lasts = 0.0, math.inf
            self._expiry = now + lasts
        return self._taken

    def _measure(self, now: float) -> tuple[float, float]:
        """The cores taken, and for how long that answer serves."""
        before = self._sample
        if before is None or now - before.time >= _SHORTEST_SPAN:
            self._sample = after = _Sample(now, _busy_seconds(self._cores) - time.process_time())
            if before is not None and (now - before.time <= _LONGEST_SPAN or sys.platform != "linux"):
                return (after.seconds_taken - before.seconds_taken) / (now - before.time), _SHORTEST_SPAN
        if sys.platform != "linux":
            return 0.0, _SHORTEST_SPAN
        # With no recent span to go by, count the threads that the machine's other cores cannot hold.
        spare = (os.cpu_count() or 1) - len(self._cores)
        taken = max(_running_elsewhere() - spare, 0)
        return taken, _GLANCE_LASTS * len(self._cores)
