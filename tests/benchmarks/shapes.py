"""The three workloads that Tickwork and its peers are compared on."""

import time

SLOTS = 4
WIDTH = 1000  # 1 → WIDTH → 1
DAGS = 200  # each 1 → 3 → 1
LENGTH = 100


def compare(fan_out, small_dags, chain):
    """Each function submits its work, given its size, and returns when that has ended. A first pass warms up.

    One that has to poll for the end returns the time at which it was recorded, so that it can poll seldom.
    """

    def seconds(work, size):
        work(size // 10)
        began = time.time()
        return (work(size) or time.time()) - began

    figures = {"fan-out, steps/s": (WIDTH + 2) / seconds(fan_out, WIDTH)}
    figures["small DAGs, steps/s"] = 5 * DAGS / seconds(small_dags, DAGS)
    figures["chain, ms a hop"] = 1000 * seconds(chain, LENGTH) / LENGTH
    return figures
