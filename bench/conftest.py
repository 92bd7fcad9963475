"""Timing beside peers. `pytest bench` ends with a table of ratios."""

import time

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import texcore
from bench.timing import least_seconds

ROWS, NOTES = [], {}
# Many short turns let both calls meet the machine's quiet moments.
_TURNS = 7


def pytest_addoption(parser):
    parser.addoption("--sizes", default="200x200,2048x2048", help="image sizes, as HxW,HxW")
    parser.addoption("--texture", default="gravel", help="gravel, grass, brick, noise or flat")
    parser.addoption("--seconds", type=float, default=0.3, help="time spent on each comparison")


def pytest_generate_tests(metafunc):
    if "shape" in metafunc.fixturenames:
        sizes = metafunc.config.getoption("sizes").split(",")
        metafunc.parametrize("shape", [tuple(map(int, size.split("x"))) for size in sizes], ids=sizes)


@pytest.fixture(autouse=True)
def _one_thread():
    import cv2

    cv2.setNumThreads(1)
    texcore.set_num_threads(1)
    with threadpool_limits(1):
        yield


@pytest.fixture
def picture(request):
    """`picture(shape)` gives a uint8 image of the chosen texture; a third dimension gives channels."""
    from tests import images

    name = request.config.getoption("texture")
    special = {"noise": images.noise, "flat": lambda shape: images.noise(shape) * 0 + 100}
    return special.get(name, lambda shape: images.texture(shape, name))


@pytest.fixture
def race(request):
    """`race(work, size, ours, peer_name, peer, target)` times two calls in turn, in CPU time on one thread.

    A peer that was timed in another process, or on a sample, is passed as its seconds.
    """
    budget = request.config.getoption("seconds")

    def run(work, size, ours, peer_name, peer, target, clock=time.process_time):
        our_time, peer_time = float("inf"), float("inf") if callable(peer) else peer
        for turn in range(_TURNS):
            # Slow calls get fewer turns: about two seconds' worth.
            if not turn or (turn + 1) * our_time < 2:
                our_time = min(our_time, least_seconds(ours, budget / (2 * _TURNS), clock))
            if callable(peer) and (not turn or (turn + 1) * peer_time < 2):
                peer_time = min(peer_time, least_seconds(peer, budget / (2 * _TURNS), clock))
        size = size if isinstance(size, str) else "x".join(map(str, size))
        ROWS.append((work, size, our_time, peer_name, peer_time, target))

    return run


@pytest.fixture
def agree(request):
    """`agree(ours, theirs, within)` checks that a peer does the same work, by the relative L1 gap."""

    def check(ours, theirs, within):
        ours, theirs = np.asarray(ours) * 1.0, np.asarray(theirs) * 1.0
        assert ours.shape == theirs.shape
        if request.config.getoption("texture") != "flat":  # few peers treat a flat image
            gap = np.abs(ours - theirs).sum() / np.abs(theirs).sum()
            assert gap <= within

    return check


@pytest.fixture
def second_thread(race):
    """`second_thread(work, size, function, target)` races two threads against one, in wall time."""

    def run(work, size, function, target):
        def on(threads):
            texcore.set_num_threads(threads)
            function()

        race(f"{work}, 2 threads", size, lambda: on(2), "1 thread", lambda: on(1), target, time.perf_counter)

    return run


@pytest.fixture
def note():
    """`note(title, row, column, value)` puts a figure in a table of its own."""

    def add(title, row, column, value):
        NOTES.setdefault(title, {}).setdefault(row, {})[column] = value

    return add


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    for title, rows in NOTES.items():
        terminalreporter.section(title)
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        write(f"| | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
        for name, row in rows.items():
            write(f"| {name} | {' | '.join(f'{row[key]:.2f}' if key in row else '' for key in columns)} |")
    if not ROWS:
        return
    terminalreporter.section("ratios to peers")
    write("| Work | Size | texcore, ms | Peer | Peer, ms | Ratio | Target | |")
    write("|---|---|--:|---|--:|--:|--:|---|")
    for work, size, ours, peer_name, peer, target in ROWS:
        ratio = peer / ours
        goal = f"{target:g} | {'met' if ratio >= target else 'MISSED'}" if target else " | "
        write(
            f"| {work} | {size} | {1e3 * ours:.4g} | {peer_name} | {1e3 * peer:.4g} | {ratio:.2f} | {goal} |"
        )
