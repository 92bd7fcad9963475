"""Timing beside peers. `pytest bench` ends with a table of ratios."""

import time

import pytest
from threadpoolctl import threadpool_limits

import texcore

ROWS = []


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


def least_seconds(function, budget, clock=time.process_time):
    """The shortest time of a call, over at least one call and about `budget` seconds."""
    best, repeats, deadline = float("inf"), 1, time.perf_counter() + budget
    while True:
        start = clock()
        for _ in range(repeats):
            function()
        spent = clock() - start
        best = min(best, spent / repeats)
        if time.perf_counter() > deadline:
            return best
        if spent < 1e-3:  # reading the clock must not weigh on a short call
            repeats *= 2


@pytest.fixture
def race(request, benchmark):
    """`race(work, size, ours, peer_name, peer, target)` times two calls in turn, in CPU time on one thread.

    A peer in another process is passed as the seconds that it has just measured there.
    """
    budget = request.config.getoption("seconds")

    def run(work, size, ours, peer_name, peer, target, clock=time.process_time):
        benchmark.pedantic(ours, rounds=3, warmup_rounds=1)
        our_time, peer_time = float("inf"), float("inf") if callable(peer) else peer
        for _ in range(3):
            our_time = min(our_time, least_seconds(ours, budget / 6, clock))
            if callable(peer) and not 3 * budget < peer_time < float("inf"):
                peer_time = min(peer_time, least_seconds(peer, budget / 6, clock))
        size = size if isinstance(size, str) else "x".join(map(str, size))
        benchmark.extra_info.update(peer=peer_name, peer_seconds=peer_time, seconds=our_time)
        ROWS.append((work, size, our_time, peer_name, peer_time, target))

    return run


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    if not ROWS:
        return
    terminalreporter.section("ratios to peers")
    write = terminalreporter.write_line
    write("| Work | Size | texcore, ms | Peer | Peer, ms | Ratio | Target | |")
    write("|---|---|--:|---|--:|--:|--:|---|")
    for work, size, ours, peer_name, peer, target in ROWS:
        ratio = peer / ours
        goal = f"{target:g} | {'met' if ratio >= target else 'MISSED'}" if target else " | "
        write(
            f"| {work} | {size} | {1e3 * ours:.4g} | {peer_name} | {1e3 * peer:.4g} | {ratio:.1f} | {goal} |"
        )
