import json
from datetime import timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engine.models import CancelRequest
from engine.sql import now
from engine.workflows import save_workflow
from schedules import pausing
from schedules.manual import run_now
from schedules.models import CalendarDate
from schedules.tick import recheck_broken
from tests.schedules.moments import cron, every, once
from tests.schedules.rows import HOUR, end, fire, history, make, runs, settle, sql, update

pytestmark = pytest.mark.django_db


def down_for_three_slots(**changes):
    first = now() - timedelta(hours=2, minutes=55)
    schedule = make(schedule_config=every(1, "hours", start_at=first.isoformat()), **changes)
    update(schedule, next_run_at=first)
    settle(schedule)
    return schedule, [first + number * HOUR for number in range(4)]


def test_identical_skips_share_a_row_that_names_the_blocking_run():
    schedule = make()
    assert [fire(schedule) for _ in range(3)] == ["started", "skipped_concurrent", "skipped_concurrent"]
    end(schedule)
    fire(schedule)
    fire(schedule)
    assert history(schedule) == [("started", 1), ("skipped_concurrent", 2), ("started", 1), ("skipped_concurrent", 1)]
    skips = schedule.history.get(count=2)
    assert skips.reason == f"Run {runs(schedule)[0].pk} is still active."
    assert skips.slot < skips.last_slot


def test_disabling_and_enabling_keeps_the_minimum_interval():
    schedule = make(min_run_interval_value=1, min_run_interval_unit="hours")
    fire(schedule)
    end(schedule)
    for enabled in (False, True):
        update(schedule, enabled=enabled)
        settle(schedule)
        assert bool(schedule.next_run_at) == enabled
    assert fire(schedule) == "skipped_interval"
    assert schedule.history.latest("id").eligible_at == schedule.last_run_at + HOUR


def test_disabling_by_update_stops_a_slot_that_is_due():
    schedule = make()
    update(schedule, next_run_at=now())
    update(schedule, enabled=False)
    settle()
    assert runs(schedule) == []


@pytest.mark.parametrize(
    ("field", "broken", "words"),
    [
        ("schedule_config", cron("0 0 31 2 *"), "cron_expression: The day"),
        ("schedule_config", "daily", "Give an object"),
        ("task_config", {"task": "noop", "timeout": "soon"}, "timeout"),
        ("task_config", {"task": "shell", "with": {"command": ["${{ 1 +"]}}, "task_config: ${{ is never closed"),
        ("task_config", [1], "mapping"),
        ("calendar", "Mars", "Unknown calendar"),
    ],
)
def test_a_broken_row_is_set_aside_while_others_fire_and_returns_when_repaired(field, broken, words):
    schedule, other = make(), make()
    good = getattr(schedule, field)
    update(schedule, **{field: broken}, next_run_at=now())
    assert fire(other) == "started"
    recheck_broken()
    settle(schedule)
    assert words in schedule.problem
    assert (schedule.next_run_at, history(schedule)) == (None, [("broken", 1)])
    update(schedule, **{field: good})
    settle(schedule)
    assert (schedule.problem, schedule.next_run_at > now()) == ("", True)


def test_rows_that_break_together_are_each_told_of_once_for_each_problem():
    schedules = [make(task_config={"workflow": name}) for name in ("a", "b")]
    settle()
    update(schedules[0], task_config={"workflow": "c"})
    recheck_broken()
    settle()
    told = [[entry.detail[-2] for entry in schedule.history.order_by("id")] for schedule in schedules]
    assert told == [["a", "c"], ["b"]]


def test_a_row_that_cannot_even_be_loaded_does_not_stop_its_batch():
    schedules = [make() for _ in range(5)]
    sql("UPDATE scheduled_tasks SET task_config = %s WHERE id = %s", "[" * 3000 + "]" * 3000, schedules[2].pk)
    sql("UPDATE scheduled_tasks SET next_run_at = clock_timestamp()")
    settle()
    assert [len(runs(schedule)) for schedule in schedules] == [1, 1, 0, 1, 1]
    assert sql("SELECT id FROM scheduled_tasks WHERE problem <> ''") == [(schedules[2].pk,)]


def test_a_schedule_returns_when_its_workflow_is_created_and_passes_its_params():
    schedule = make(task_config={"workflow": "nightly", "params": {"region": "west"}})
    settle(schedule)
    assert 'unknown workflow "nightly"' in schedule.problem
    definition = {"name": "nightly", "params": {"region": "east", "n": 1}, "steps": [{"id": "a", "task": "noop"}]}
    save_workflow(json.dumps(definition))
    recheck_broken()
    settle(schedule)
    assert fire(schedule) == "started"
    assert [(run.name, run.params) for run in runs(schedule)] == [("nightly", {"region": "west", "n": 1})]


def test_an_edited_task_is_what_runs_next():
    schedule = make(task_config={"task": "noop", "priority": 1})
    settle()
    update(schedule, task_config={"task": "noop", "priority": 9})
    fire(schedule)
    assert runs(schedule)[0].version.specs.get().priority == 9


def test_a_slot_runs_once_even_if_next_run_at_is_set_back():
    schedule = make()
    fire(schedule)
    end(schedule)
    update(schedule, next_run_at=runs(schedule)[0].scheduled_at)
    settle(schedule)
    assert (len(runs(schedule)), schedule.last_status, schedule.problem) == (1, "completed", "")


def test_once_is_not_repeated_by_an_edit():
    schedule = make(schedule_config=once(now()))
    settle()
    end(schedule)
    for enabled in (False, True):
        schedule.enabled = enabled
        schedule.save()
    settle(schedule)
    assert (history(schedule), schedule.next_run_at) == ([("started", 1)], None)


@pytest.mark.parametrize(("missed", "ran", "misses"), [("latest", [2], 2), ("skip", [], 3), ("all", [0, 1, 2], 0)])
def test_missed_slots(missed, ran, misses):
    schedule, slots = down_for_three_slots(missed=missed)
    for count in range(1, len(ran) + 1):
        assert len(runs(schedule)) == count
        end(schedule)
        settle(schedule)
    assert [run.scheduled_at for run in runs(schedule)] == [slots[number] for number in ran]
    assert history(schedule) == [("skipped_missed", misses)] * bool(misses) + [("started", 1)] * len(ran)
    assert schedule.next_run_at == slots[3]


def test_queue_keeps_one_slot_waiting():
    schedule = make(overlap="queue")
    assert [fire(schedule) for _ in range(3)] == ["started", "queued", "skipped_concurrent"]
    waiting = schedule.waiting_slot
    end(schedule)
    settle(schedule)
    first, second = runs(schedule)
    assert (second.window_start, second.scheduled_at, schedule.waiting_slot) == (first.scheduled_at, waiting, None)


def test_replace_cancels_the_active_run_and_then_starts_the_newest_request(admin_user):
    schedule = make(overlap="replace")
    assert [fire(schedule) for _ in range(2)] == ["started", "replacing"]
    assert run_now(schedule, admin_user).decision == "replacing"
    assert [request.run_id for request in CancelRequest.objects.all()] == [run.pk for run in runs(schedule)]
    end(schedule, "CANCELED")
    settle()
    assert [(run.trigger, run.created_by) for run in runs(schedule)] == [("schedule", ""), ("manual", "admin")]


def test_disabling_drops_the_waiting_slot():
    schedule = make(overlap="queue")
    fire(schedule)
    fire(schedule)
    update(schedule, enabled=False)
    end(schedule)
    settle()
    assert len(runs(schedule)) == 1


def test_a_pause_skips_slots_but_keeps_those_that_must_not_be_lost():
    pausing.pause()
    plain, single = make(), make(schedule_config=once(now()))
    catching_up, _ = down_for_three_slots(missed="all")
    assert fire(plain) == "skipped_paused"
    assert [len(runs(schedule)) for schedule in (plain, single, catching_up)] == [0, 0, 0]
    pausing.resume()
    settle()
    assert [len(runs(schedule)) for schedule in (plain, single, catching_up)] == [0, 1, 1]


@pytest.mark.parametrize(("working", "decision"), [(True, "started"), (False, "skipped_calendar")])
def test_the_teams_own_dates_decide(working, decision):
    for days in (0, 1):
        CalendarDate.objects.create(calendar="CN-workdays", date=now().date() + timedelta(days), working=working)
    assert fire(make(calendar="CN-workdays")) == decision


@settings(max_examples=25, suppress_health_check=[HealthCheck.too_slow])
@given(
    st.sampled_from(["skip", "queue"]), st.lists(st.sampled_from(["slot", "manual", "SUCCESS", "FAILED"]), max_size=10)
)
def test_successful_windows_leave_no_gap_and_do_not_overlap(overlap, actions):
    start = now() - HOUR
    schedule = make(schedule_config=every(1, "days", start_at=start.isoformat()), overlap=overlap)
    for action in actions:
        if action == "slot":
            fire(schedule)
        elif action == "manual":
            run_now(schedule)
        elif runs(schedule) and runs(schedule)[-1].is_active:
            end(schedule, action)
    for run in runs(schedule):
        if run.state == "SUCCESS" and run.window_start < run.scheduled_at:
            assert run.window_start == start
            start = run.scheduled_at
    schedule.refresh_from_db()
    assert schedule.window_end == (start if schedule.last_success_at else None)
