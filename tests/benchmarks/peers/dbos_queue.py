"""DBOS with each step queued. Its four slots are threads of this process, and so is what walks the graph.

Walking it in a DBOS workflow would make the graph durable too, and add writes.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor

from dbos import DBOS

from tests.benchmarks import shapes

url = os.environ["DATABASE_URL"].replace("postgres://", "postgresql://")
DBOS(config={"name": "peer", "system_database_url": url, "log_level": "ERROR", "max_executor_threads": shapes.SLOTS})


@DBOS.workflow()
def noop():
    pass


def layers(widths, poll_seconds):
    """Polling takes time from the steps, so each workload polls as seldom as suits it."""
    for width in widths:
        handles = [queue.enqueue(noop) for _ in range(width)]
        DBOS.wake_queue(queue.name)
        for handle in reversed(handles):
            handle.get_result(polling_interval_sec=poll_seconds)


def small_dags(count):
    with ThreadPoolExecutor(32) as walkers:
        list(walkers.map(lambda _: layers([1, 3, 1], 0.03), range(count)))


DBOS.launch()
queue = DBOS.register_queue("steps", polling_interval_sec=0.05)
print(json.dumps(shapes.compare(lambda n: layers([1, n, 1], 0.02), small_dags, lambda n: layers([1] * n, 0.001))))
DBOS.destroy()
