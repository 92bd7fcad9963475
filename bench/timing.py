"""The clock that all benchmarks share."""

import time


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
