"""Snapshots, replay and `tickwork verify`."""

from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db.models import F

from engine.models import Event, Run, Snapshot, Step
from engine.state.manager import StateManager
from engine.state.replay import replay
from engine.state.snapshots import EVERY_EVENTS, KEPT, take_due_snapshot, take_snapshot


def verify(*arguments):
    output = StringIO()
    try:
        call_command("verify", *arguments, stdout=output)
    except SystemExit as exit:
        return exit.code, output.getvalue()
    return 0, output.getvalue()


@pytest.fixture
def run(chain):
    """Six steps, of which five have ended, with snapshots after the second and the fourth."""
    run = chain(6)
    for _ in range(2):
        run.advance(2)
        take_snapshot(run.id)
    run.advance()
    return run


@pytest.mark.parametrize(
    "change", [{"unsaved_events": EVERY_EVENTS}, {"unsaved_since": F("unsaved_since") - timedelta(seconds=31)}]
)
def test_a_snapshot_is_due_after_many_changes_or_half_a_minute(run, change):
    assert not take_due_snapshot()
    Run.objects.filter(pk=run.id).update(**change)
    assert [take_due_snapshot(), take_due_snapshot()] == [True, False]
    assert Snapshot.objects.latest("event_id").event_id == Event.objects.latest("id").pk


def test_verify_names_a_run_that_does_not_exist(run):
    with pytest.raises(CommandError, match=f"There is no run {run.id + 1}"):
        verify(run.id, run.id + 1)


def test_only_the_latest_snapshots_are_kept(chain):
    run = chain(6)
    for _ in range(5):
        run.advance()
        take_snapshot(run.id)
    assert Snapshot.objects.count() == KEPT


def test_replay_starts_from_the_latest_snapshot(run):
    whole = replay(run.id)
    Event.objects.filter(id__lte=Snapshot.objects.latest("event_id").event_id).update(state="CANCELED")
    assert replay(run.id) == whole


@pytest.mark.parametrize("damaged", [1, 2])
def test_a_wrong_checksum_falls_back_to_an_older_snapshot_or_a_full_replay(run, damaged):
    whole = replay(run.id)
    for snapshot in Snapshot.objects.order_by("-event_id")[:damaged]:
        snapshot.data = snapshot.data.replace("SUCCESS", "FAILED")
        snapshot.save()
    assert replay(run.id) == whole
    code, output = verify()
    assert (code, output.count("wrong checksum")) == (1, damaged)
    assert [verify("--repair")[0], verify()[0]] == [0, 0]


def test_repair_restores_the_state_from_the_events_and_the_run_goes_on(run):
    Step.objects.filter(name="s1").update(state="FAILED", attempt=7)
    Run.objects.update(state="CANCELED", counts={})
    code, output = verify()
    assert code == 1
    assert "s1 has state FAILED, but its events give SUCCESS" in output
    assert verify("--repair")[0] == 0
    run.advance()
    assert Run.objects.values_list("state", "counts").get() == ("SUCCESS", {"SUCCESS": 6})
    assert verify()[0] == 0


def test_state_is_never_repaired_from_an_incomplete_log(run):
    Event.objects.latest("id").delete()
    code, output = verify("--repair")
    assert (code, "holds 11 of 12 events" in output) == (1, True)
    assert Step.objects.get(name="s4").state == "SUCCESS"


def test_a_new_state_manager_checks_the_active_runs(run, caplog):
    Step.objects.filter(name="s1").update(state="FAILED")
    StateManager().work()
    assert "s1 has state FAILED" in caplog.text


def test_the_api_shows_a_run_as_it_stood_at_any_event(run, api):
    expected = {f"s{n}": "PENDING" for n in range(6)}
    for event in Event.objects.order_by("id"):
        if event.step:
            expected[event.step] = event.state
        steps = api.get(f"/api/runs/{run.id}/steps?at_event={event.pk}").json()["results"]
        assert {step["id"]: step["state"] for step in steps} == expected
    first = api.get(f"/api/runs/{run.id}?at_event={Event.objects.earliest('id').pk}").json()
    assert (first["state"], first["counts"], first["started_at"]) == ("PENDING", {"PENDING": 6}, None)
