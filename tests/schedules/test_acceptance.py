"""The minimum run interval, on real web, beat and worker processes."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from auditlog.models import LogEntry
from django.core.management import call_command

from engine.sql import now
from schedules.models import ScheduledTask
from tests.harness import wait_for
from tests.schedules.moments import daily, every
from tests.schedules.rows import HOUR, fields, runs, sql, update

ONE_HOUR = {"min_run_interval_value": 1, "min_run_interval_unit": "hours"}


class Remote:
    """A schedule, seen through the API."""

    def __init__(self, api, **changes):
        response = api.post("/api/schedules", json=fields(**changes))
        assert response.status_code == 201, response.text
        self.api, self.pk = api, response.json()["id"]
        self.path = f"/api/schedules/{self.pk}"

    def get(self):
        return self.api.get(self.path).json()

    def history(self):
        return self.api.get(f"{self.path}/history").json()["results"]

    def run(self, query=""):
        return self.api.post(f"{self.path}/run{query}")

    def wait_until(self, **expected):
        return wait_for(lambda: expected.items() <= (seen := self.get()).items() and seen)


@pytest.fixture
def create(live):
    made = []
    yield lambda **changes: made.append(Remote(live.api, **changes)) or made[-1]
    ScheduledTask.objects.filter(pk__in=[schedule.pk for schedule in made]).delete()


@pytest.fixture
def gate(tmp_path):
    yield (path := tmp_path / "open")
    path.touch()


def gated(task, gate):
    return {"task": f"scheduled.{task}", "with": {"path": str(gate)}}


def test_ac1_the_table_has_the_three_columns(live):
    columns = dict(
        sql("SELECT column_name, udt_name FROM information_schema.columns WHERE table_name = 'scheduled_tasks'")
    )
    wanted = {"min_run_interval_value": "int4", "min_run_interval_unit": "varchar", "last_success_at": "timestamptz"}
    assert wanted.items() <= columns.items()


def test_ac2_a_slot_within_the_minimum_interval_is_skipped_and_the_schedule_moves_on(create):
    schedule = create(schedule_config=every(1), **ONE_HOUR)
    first = schedule.wait_until(last_status="completed", last_decision="skipped_interval")
    wait_for(lambda: schedule.history()[0]["count"] >= 2)
    later, skips = schedule.get(), schedule.history()[0]
    assert datetime.fromisoformat(later["next_run_at"]) > datetime.fromisoformat(skips["last_slot"])
    assert [later[key] == first[key] for key in ("last_run_at", "last_status", "last_success_at")] == [True] * 3
    assert datetime.fromisoformat(skips["eligible_at"]) == datetime.fromisoformat(first["last_run_at"]) + HOUR
    assert len(runs(schedule)) == 1


def test_ac3_a_failed_run_is_retried_at_the_next_slot(create, gate):
    schedule = create(schedule_config=every(1), task_config=gated("fail_unless_file", gate), **ONE_HOUR)
    wait_for(lambda: [run.state for run in runs(schedule)].count("FAILED") >= 2)
    assert schedule.get()["last_success_at"] is None
    gate.touch()
    assert schedule.wait_until(last_status="completed", last_decision="skipped_interval")["last_success_at"]


def test_ac4_a_slot_is_skipped_while_the_last_run_is_active(create, gate):
    schedule = create(schedule_config=every(1), task_config=gated("until_file", gate))
    schedule.wait_until(last_status="running", last_decision="skipped_concurrent")
    (active,) = runs(schedule)
    assert schedule.history()[0]["blocking_run_id"] == active.pk
    gate.touch()
    wait_for(lambda: len(runs(schedule)) > 1)


def test_ac5_force_bypasses_an_active_run_and_the_minimum_interval(create, gate):
    schedule = create(task_config=gated("until_file", gate), **ONE_HOUR)
    assert schedule.run().status_code == 202
    assert schedule.run("?force=false").json()["code"] == "skipped_concurrent"
    assert schedule.run("?force=true").status_code == 202
    wait_for(lambda: [run.state for run in runs(schedule)] == ["RUNNING"] * 2)
    gate.touch()
    schedule.wait_until(last_status="completed")
    refused = schedule.run()
    assert (refused.status_code, refused.json()["code"]) == (409, "skipped_interval")
    assert "60 minutes left" in refused.json()["detail"]
    assert 3500 < int(refused.headers["Retry-After"]) <= 3600
    run_id = schedule.run("?force=true").json()["run_id"]
    forced = schedule.history()[0]
    assert (forced["run_id"], forced["reason"]) == (run_id, "Forced by admin within the minimum interval.")


def test_ac9_a_row_that_knows_nothing_of_the_interval_has_no_limit(live):
    [(pk,)] = sql(
        "INSERT INTO scheduled_tasks (name, task_config, schedule_config) VALUES ('ac9', %s, %s) RETURNING id",
        '{"task": "noop"}',
        json.dumps(every(1)),
    )
    schedule = ScheduledTask.objects.get(pk=pk)
    assert (schedule.min_run_interval_value, schedule.min_run_interval_unit) == (0, "minutes")
    wait_for(lambda: [run.state for run in runs(schedule)].count("SUCCESS") >= 2)
    schedule.delete()


def test_ac10_every_change_and_manual_run_is_audited(create, live):
    schedule = create()
    live.api.patch(schedule.path, json={"min_run_interval_value": 10})
    schedule.run()
    schedule.run("?force=true")
    live.api.delete(schedule.path)
    entries = LogEntry.objects.get_for_model(ScheduledTask).filter(object_id=schedule.pk).order_by("id")
    created, changed, ran, forced, deleted = entries
    assert {entry.actor for entry in entries} == {live.user}
    assert (created.action, deleted.action) == (LogEntry.Action.CREATE, LogEntry.Action.DELETE)
    assert changed.changes == {"min_run_interval_value": ["0", "10"]}
    assert (ran.changes["action"][1], forced.changes["action"][1]) == ("run", "force")


def test_twenty_simultaneous_manual_runs_and_a_tick_start_one_run(create, gate):
    schedule = create(task_config=gated("until_file", gate))
    with ThreadPoolExecutor(20) as pool:
        answers = pool.map(lambda _: schedule.run().status_code, range(20))
        update(row := ScheduledTask.objects.get(pk=schedule.pk), next_run_at=now())
        answers = sorted(answers)
    wait_for(row.history.filter(manual=False).exists)
    (run,) = runs(schedule)
    assert answers == ([202] + [409] * 19 if run.trigger == "manual" else [409] * 20)


def test_replace_cancels_a_real_run(create, gate):
    schedule = create(task_config=gated("until_file", gate), overlap="replace")
    schedule.run()
    wait_for(lambda: runs(schedule)[0].state == "RUNNING")
    assert schedule.run().json() == {"run_id": None, "decision": "replacing"}
    wait_for(lambda: [run.state for run in runs(schedule)] == ["CANCELED", "RUNNING"])


def test_a_resumed_run_repairs_the_schedule(create, live, gate):
    schedule = create(task_config=gated("fail_unless_file", gate))
    failed = schedule.run().json()["run_id"]
    schedule.wait_until(last_status="failed")
    gate.touch()
    assert live.api.post(f"/api/runs/{failed}/resume").status_code == 202
    schedule.wait_until(last_status="completed")
    assert ScheduledTask.objects.get(pk=schedule.pk).window_end == runs(schedule)[0].scheduled_at


def test_the_backfill_command_gives_each_run_its_dates(create, tmp_path, capsys):
    line = "${{ run.date }} ${{ run.window_start }} ${{ run.window_end }}"
    step = {"command": 'echo "$LINE" >> days', "cwd": str(tmp_path), "env": {"LINE": line}}
    schedule = create(schedule_config=daily(end_at="2026-01-01"), task_config={"task": "shell", "with": step})
    call_command("backfill", schedule.pk, "--from", "2025-06-01", "--to", "2025-06-02")
    assert capsys.readouterr().out.splitlines()[-1] == "2/2 done, 0 failed"
    assert [[word[:13] for word in row.split()] for row in (tmp_path / "days").read_text().splitlines()] == [
        ["2025-06-01", "2025-05-31T04", "2025-06-01T04"],
        ["2025-06-02", "2025-06-01T04", "2025-06-02T04"],
    ]
    assert schedule.get()["last_success_at"] is None
