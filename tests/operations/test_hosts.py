"""The shape of a real deployment: PostgreSQL and Redis over TCP, and each part on a host of its own."""

import pytest

from engine.models import Attempt, Process, Ticket
from schedules.doctor import diagnose
from tests.harness import wait_for
from tests.harness.inner_web import answer_in_process
from tests.harness.runs import launch, step
from tests.operations.network import Network, why_not


@pytest.fixture
def network():
    if reason := why_not():
        pytest.skip(reason)
    network = Network()
    yield network
    network.close()


def serve_over_tcp(stack, hub):
    with (stack.postgres.data / "pg_hba.conf").open("a") as rules:
        print("host all all samenet trust", file=rules)
    stack.postgres.settings |= {"listen_addresses": hub.address}
    stack.redis.settings |= {"bind": hub.address, "port": 6379, "protected-mode": "no"}
    with hub.entered():
        stack.postgres.restart()
        stack.redis.restart()
    # These are the first stack's databases on servers of its own.
    return {"DATABASE_URL": f"postgres://tickwork@{hub.address}/stack_1", "REDIS_URL": f"redis://{hub.address}/1"}


def test_a_host_is_cut_off_and_let_back(network, make_stack, settings):
    stack = make_stack({"TICKWORK_EMBED_ENGINE": "false", "TICKWORK_LEASE_SECONDS": "3"}, own_servers=True)
    remote = serve_over_tcp(stack, network.hub)
    answer_in_process(stack, settings)
    hosts, parts = {}, {}
    for name, command in {
        "east": ["worker", "-c", "1", "-n", "east@lan", "-Q", "default,east"],
        "west": ["worker", "-c", "1", "-n", "west@lan", "-Q", "default,west"],
        "dispatcher": ["dispatcher"],
        "manager": ["state_manager"],
        "beat": ["beat"],
    }.items():
        hosts[name] = network.add(name)
        with hosts[name].entered():
            parts[name] = stack.start(*command, env=remote | {"TICKWORK_HOME": str(stack.folder / name)})
    stack.wait_healthy()

    def workers_of(run):
        attempts = Attempt.objects.filter(step__run=run.wait().id).order_by("step", "number")
        return list(attempts.values_list("worker", "state"))

    def across():
        return workers_of(launch(stack, [step("a", queue="east"), step("b", needs=["a"], queue="west")]))

    both = [("east@lan", "SUCCESS"), ("west@lan", "SUCCESS")]
    assert across() == both
    assert diagnose() == []

    gate = stack.folder / "gate"
    run = launch(stack, [step("a", "probe.gate", with_={"path": str(gate)}, retry={"max": 1, "delay": 0})])
    run.wait_step("a", "RUNNING")
    lost = Ticket.objects.get(run=run.id).worker.name
    [other] = {"east@lan", "west@lan"} - {lost}
    network.cut_off(hosts[lost[:4]])
    wait_for(lambda: run.step("a")["attempt"] == 2)
    [finding] = diagnose()
    assert (finding.code, lost in finding.problem) == ("dead_process", True)
    gate.touch()  # both attempts now end, and the first one's outcome arrives when its host is back
    outcome = [(lost, "FAILED"), (other, "SUCCESS")]
    assert workers_of(run) == outcome
    events = run.events()

    network.let_back(hosts[lost[:4]])
    wait_for(Process.objects.alive().filter(name=lost).exists, timeout=60)
    assert across() == both
    assert (workers_of(run), run.events()) == (outcome, events)
    assert all(part.running for part in parts.values())
    assert f"'worker_lost' run_id={run.id} step=a attempt=1" in parts["manager"].log
    assert diagnose() == []
