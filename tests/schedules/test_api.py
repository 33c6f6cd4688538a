import json

import pytest
from auditlog.models import LogEntry
from django.contrib.auth.models import Permission, User
from rest_framework.test import APIClient

from engine.models import Site
from engine.workflows import save_workflow
from schedules.models import Pause
from tests.schedules.moments import cron, daily, every
from tests.schedules.rows import fields, make, update

pytestmark = pytest.mark.django_db
SHELL = {"task": "shell", "with": {"command": "true"}}


def post(client, path, body=None):
    return client.post(f"/api/{path}", json.dumps(body or {}), content_type="application/json")


def client_with(*codenames):
    user = User.objects.create(username="-".join(codenames)[:100] or "nobody")
    user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    client = APIClient()
    client.force_authenticate(user)
    return client


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("min_run_interval_value", -1, "from 0"),
        ("min_run_interval_value", 2**31 - 1, "100 years"),
        ("min_run_interval_value", 10**30, "less than"),
        ("min_run_interval_value", None, "null"),
        ("min_run_interval_unit", "weeks", "choice"),
        ("min_run_interval", 5, "no such field"),
        ("schedule_config", daily(zone="Mars/Base"), "timezone: Unknown"),
        ("schedule_config", cron("0 0 31 2 *"), "cron_expression: "),
        ("schedule_config", {"schedule_type": "once", "run_at": "2020-01-01"}, "run_at: This time has passed"),
        ("schedule_config", {}, "blank"),
        ("schedule_config", {"\ud800": 1}, "surrogate"),
        ("task_config", {"task": "nop"}, '"noop"'),
        ("task_config", {"task": "shell", "with": {"comand": "true"}}, "comand"),
        ("task_config", {"task": "shell", "with": {"command": "\0"}}, "NUL"),
        ("task_config", {"workflow": "nightly"}, "unknown workflow"),
        ("task_config", {"workflow": "nightly", "task": "noop"}, "only params"),
        ("task_config", "noop", "mapping"),
        ("name", " ", "blank"),
        ("name", "taken", "already"),
        ("calendar", "XX-workdays", "Unknown calendar"),
        ("jitter", "soon", "duration"),
        ("expect_success_within", -5, "duration"),
        ("on_failure", {"a": 1}, "list"),
        ("site_id", 10**30, "no site with this id"),
    ],
)
def test_bad_input_is_a_400_that_names_the_field(api, field, value, words):
    make(name="taken")
    response = post(api, "schedules", fields(**{field: value}))
    assert (response.status_code, list(response.json()["errors"])) == (400, [field])
    assert words in response.json()["detail"]


def test_put_leaves_omitted_fields_and_takes_back_what_get_gave(api):
    created = post(api, "schedules/", fields(min_run_interval_value=3, jitter=5400, expect_success_within="26h")).json()
    assert (created["jitter"], created["expect_success_within"]) == ("1h30m", "1d2h")
    assert created["schedule_config"]["timezone"] == "UTC"
    path = f"/api/schedules/{created['id']}"
    assert api.put(path, created, format="json").json() == created
    assert api.put(path, {"description": "new"}, format="json").json() == created | {"description": "new"}
    assert api.get("/api/schedules").json() == {"results": [created | {"description": "new"}], "next": None}


def test_a_new_time_with_no_zone_stays_in_the_schedules_zone(api):
    path = f"/api/schedules/{make(schedule_config=daily(zone='Asia/Shanghai')).pk}"
    changed = api.put(path, {"schedule_config": {"schedule_type": "daily", "daily_time": "05:00"}}, format="json")
    assert changed.json()["schedule_config"] == daily("05:00", "Asia/Shanghai")
    assert api.put(path, {"schedule_config": daily()}, format="json").json()["schedule_config"] == daily()


def test_null_takes_the_calendar_away(api):
    path = f"/api/schedules/{make(calendar='CN-workdays').pk}"
    assert api.patch(path, {"calendar": None}, format="json").json()["calendar"] == ""


def test_a_fault_in_a_step_names_its_key_once(api):
    errors = post(api, "schedules", fields(task_config={"task": "shell"})).json()["errors"]
    assert errors == {"task_config": ["with.command: is required"]}


@pytest.mark.parametrize(("after", "day"), [("2026-01-01T03:00", "2025-12-31"), ("2026-01-01T03:00Z", "2026-01-01")])
def test_preview_reads_a_time_with_no_offset_in_the_schedules_zone(api, after, day):
    body = {"schedule_config": daily(zone="Asia/Shanghai"), "after": after, "count": 1}
    assert post(api, "schedules/preview", body).json()["fires"][0]["at"] == f"{day}T20:00:00Z"


def test_a_schedule_whose_task_is_gone_can_still_be_disabled(api):
    schedule = make()
    update(schedule, task_config={"task": "gone.away"}, schedule_config=cron("0 0 31 2 *"))
    assert api.patch(f"/api/schedules/{schedule.pk}", {"enabled": False}, format="json").json()["enabled"] is False


def test_true_in_place_of_1_is_a_change_and_is_checked(api):
    path = f"/api/schedules/{make(task_config={'task': 'noop', 'retry': 1}).pk}"
    for change in ({"task_config": {"task": "noop", "retry": True}}, {"schedule_config": every(True, "hours")}):
        assert list(api.patch(path, change, format="json").json()["errors"]) == list(change)


def test_a_list_warns_of_guessed_calendars_without_a_query_a_row(api, django_assert_max_num_queries):
    for _ in range(10):
        make(schedule_config=daily(start_at="2060-01-01"), calendar="CN-workdays")
    with django_assert_max_num_queries(5):
        rows = api.get("/api/schedules").json()["results"]
    assert ["CN-workdays in 2060" in row["warning"] for row in rows] == [True] * 10


def test_a_workflows_params_are_checked_on_save(api):
    definition = {"name": "nightly", "params": {"region": "east"}, "steps": [{"id": "a", "task": "noop"}]}
    save_workflow(json.dumps(definition))
    response = post(api, "schedules", fields(task_config={"workflow": "nightly", "params": {"regoin": "west"}}))
    assert response.json()["errors"]["task_config"][0].startswith("params.regoin: ")
    assert post(api, "schedules", fields(task_config={"workflow": "nightly"})).status_code == 201


def test_forcing_and_writing_code_are_permissions_of_their_own():
    path = f"schedules/{make().pk}/run"
    assert post(APIClient(), path).status_code == 401
    assert post(client_with("change_scheduledtask"), path).status_code == 403
    runner = client_with("run_scheduledtask", "add_scheduledtask")
    assert post(runner, f"{path}?force=true").status_code == 403
    assert post(runner, f"{path}?force=maybe").status_code == 400
    assert post(runner, f"{path}?force=false").status_code == 202
    assert post(client_with("run_scheduledtask", "force_scheduledtask"), f"{path}?force=true").status_code == 202
    assert post(runner, "schedules", fields(task_config=SHELL)).status_code == 403
    assert (
        post(client_with("add_scheduledtask", "write_code"), "schedules", fields(task_config=SHELL)).status_code == 201
    )
    assert post(runner, "schedules/pause").status_code == 403


def test_another_sites_schedule_is_out_of_reach():
    client = client_with(*(f"{verb}_scheduledtask" for verb in ("view", "add", "run", "backfill")))
    other = make(site=Site.objects.create(name="east"))
    assert client.get("/api/schedules").json()["results"] == []
    assert client.get(f"/api/schedules/{other.pk}/history").status_code == 404
    assert post(client, f"schedules/{other.pk}/run").status_code == 404
    assert post(client, "schedules/preview", {"id": other.pk}).status_code == 404
    assert post(client, "schedules", fields(site_id=other.site_id)).status_code == 400


def test_preview_applies_the_rules(api):
    body = {"schedule_config": daily(), "min_run_interval_value": 2, "min_run_interval_unit": "days"}
    response = post(api, "schedules/preview", body | {"after": "2026-01-01T04:00:00Z", "count": 3})
    assert response.json()["fires"] == [
        {"at": "2026-01-02T04:00:00Z", "decision": "started"},
        {"at": "2026-01-03T04:00:00Z", "decision": "skipped_interval"},
        {"at": "2026-01-04T04:00:00Z", "decision": "started"},
    ]
    assert list(post(api, "schedules/preview", {"count": 1}).json()["errors"]) == ["schedule_config"]
    assert list(post(api, "schedules/preview", body | {"count": 10**6}).json()["errors"]) == ["count"]


def test_preview_stops_at_the_end_of_the_calendar(api):
    response = post(api, "schedules/preview", {"schedule_config": every(36500, "days"), "count": 1000})
    assert 50 < len(response.json()["fires"]) < 100


def test_backfill_has_a_dry_run_progress_and_cancel(api):
    path, period = f"schedules/{make(schedule_config=daily()).pk}/backfill", {"from": "2025-06-01", "to": "2025-06-02"}
    listed = post(api, path, period | {"dry_run": True}).json()
    assert listed == {"total": 2, "slots": ["2025-06-01T04:00:00Z", "2025-06-02T04:00:00Z"]}
    assert list(post(api, path, period | {"to": "soon"}).json()["errors"]) == ["to"]
    started = post(api, path, period).json()
    assert post(api, path, period).json()["code"] == "backfill_running"
    assert api.get(f"/api/backfills/{started['id']}").json()["total"] == 2
    assert post(api, f"backfills/{started['id']}/cancel").json()["state"] == "canceled"


def test_the_list_is_filtered_by_site(api):
    make()
    east = make(site_id=Site.objects.create(name="east").pk)
    assert [row["id"] for row in api.get(f"/api/schedules?site_id={east.site_id}").json()["results"]] == [east.pk]


def test_the_enabled_filter_is_obeyed_or_refused(api):
    on, off = make(), make(enabled=False)
    for word, schedule in {"true": on, "1": on, "False": off, "no": off}.items():
        assert [row["id"] for row in api.get(f"/api/schedules?enabled={word}").json()["results"]] == [schedule.pk]
    assert "enabled" in api.get("/api/schedules?enabled=flase").json()["errors"]


def test_pause_and_resume_are_audited(api):
    assert post(api, "schedules/pause", {"reason": "upgrade"}).json()["paused"] is True
    assert api.get("/api/schedules/pause").json()["reason"] == "upgrade"
    assert post(api, "schedules/resume").json()["paused"] is False
    entries = LogEntry.objects.get_for_model(Pause).order_by("id")
    assert [(entry.get_action_display(), entry.actor.username) for entry in entries] == [
        ("create", "admin"),
        ("delete", "admin"),
    ]


def test_a_calendar_date_changes_the_preview(api):
    body = {"schedule_config": daily(), "calendar": "cn-workdays", "after": "2025-10-01T00:00Z", "count": 1}
    for working, decision in ((True, "started"), (False, "skipped_calendar")):
        date = {"calendar": "CN-workdays", "date": "2025-10-01", "working": working}
        assert post(api, "calendar-dates", date).status_code == 201
        assert post(api, "schedules/preview", body).json()["fires"][0]["decision"] == decision
