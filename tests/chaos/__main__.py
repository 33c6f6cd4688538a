"""The long soak: `make soak`. Exits with 1, and keeps the logs, when a promise is broken."""

import argparse
import os
import shutil
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import django

FAILOVER_LIMIT_SECONDS = 2


def main():
    parser = argparse.ArgumentParser(prog="make soak ARGS=…", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--steps", type=int, default=50_000)
    parser.add_argument("--faults", type=int, default=200)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    folder = Path(tempfile.mkdtemp(prefix="tickwork-soak-"))
    print(f"Logs and ledger: {folder}", flush=True)
    if broken := run(folder, vars(options)):
        sys.exit("\n".join([*broken[:50], f"{len(broken)} broken promises"]))
    print("No promise was broken.")
    shutil.rmtree(folder)


def run(folder, options):
    from config.home import Home
    from tests.chaos.cluster import Cluster
    from tests.chaos.ledger import Ledger
    from tests.chaos.soak import soak
    from tests.harness import Servers

    with ExitStack() as cleanup:
        servers = cleanup.enter_context(Servers(Home.locate()).running())
        cluster = Cluster(servers, folder, copies=2, slots=4, env={"TICKWORK_LEASE_SECONDS": "5"})
        cleanup.callback(cluster.close)
        cluster.start_all()
        broken = list(measure_failover(cluster, Ledger(folder / "failover.jsonl")))
        began = time.monotonic()

        def progress(line):
            print(f"{time.monotonic() - began:4.0f} s  {line}", file=sys.stderr)

        checker, faults = soak(cluster, Ledger(folder / "ledger.jsonl"), **options, progress=progress)
        figures = {"seed": options["seed"], "seconds": round(time.monotonic() - began), **checker.figures()}
        for name, value in (figures | {"faults": faults.total()} | dict(sorted(faults.items()))).items():
            print(f"{name:>30}  {value}")
        return broken + checker.broken_promises()


def measure_failover(cluster, ledger):
    from tests.chaos.failover import TABLES, WAYS, lose_one

    for role in TABLES:
        for way in WAYS:
            _, seconds = lose_one(cluster, ledger, role, way)
            line = f"a {role} {way} in a transaction delayed work by {seconds:.2f} s"
            print(line, flush=True)
            if seconds >= FAILOVER_LIMIT_SECONDS:
                yield line
            cluster.heal()


main()
