"""The same message is delivered twice."""

import shutil

from engine.models import Ticket
from tests.chaos.checker import Checker
from tests.chaos.faults import deliver_again
from tests.harness import wait_for
from tests.harness.runs import launch, step

GUARD_OFF = """
from engine.execution import store

for statement in vars(store).values():
    if isinstance(statement, store.Statement):
        statement.sql = statement.sql.replace(store.CLAIM_GUARD.encode(), b"true")
"""


def run_with_a_duplicate(cluster, ledger, queue):
    run = launch(cluster, [ledger.gated("a", queue=queue)])
    [body] = ledger.wait_started("a")
    deliver_again(cluster, [Ticket.objects.get(id=body.ticket)], queue)
    return run


def test_a_message_delivered_twice_runs_its_body_once(cluster, ledger):
    run = run_with_a_duplicate(cluster, ledger, "default")
    behind_it = launch(cluster, [step("a")]).wait()
    ledger.open("a")
    assert run.wait().state == "SUCCESS"
    assert ledger.starts() == {"a": 1}
    assert Checker(ledger, {run.id, behind_it.id}).broken_promises() == []


def test_the_checker_fails_when_the_claim_guard_is_off(cluster, ledger, tmp_path):
    tasks = shutil.copytree(cluster.tasks_dir, tmp_path / "tasks")
    (tasks / "guard_off.py").write_text(GUARD_OFF)
    worker = cluster.start("worker", "-c", "2", "-Q", "unguarded", env={"TICKWORK_TASKS": str(tasks)})
    run = run_with_a_duplicate(cluster, ledger, "unguarded")
    wait_for(lambda: ledger.starts() == {"a": 2})
    ledger.open("a")
    assert run.wait().state == "SUCCESS"  # the database alone shows nothing wrong
    worker.kill()
    broken = Checker(ledger, {run.id}).broken_promises()
    assert f"a_body_starts_once: the body of ticket {ledger.bodies()[0].ticket} started 2 times" in broken
    assert any(line.startswith("outcomes_are_recorded") for line in broken)
