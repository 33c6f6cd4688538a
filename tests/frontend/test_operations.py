"""Backfill, pause, the editor's guards, secrets, channels, tokens, accounts and Celery's own rows."""

import itertools
import re

from auditlog.models import LogEntry
from django.contrib.auth.models import Group, User
from django.test import Client
from django_celery_beat.models import IntervalSchedule, PeriodicTask
from knox.models import AuthToken

from engine.encryption import decrypt
from engine.models import Channel, Pool, Secret, Site, Workflow
from engine.workflows import save_workflow
from schedules.models import Backfill, Pause, ScheduledTask
from tests.frontend.forms import errors, submit
from tests.harness.inboxes import Webhook
from tests.schedules.rows import make

SCHEDULES = "/admin/schedules/scheduledtask/"
SOURCE = "name: w\nsteps: [{id: a, task: noop}]\n"


def test_a_backfill_starts_only_with_the_slots_that_were_listed(admin_client):
    url = f"{SCHEDULES}{make(schedule_config={'schedule_type': 'daily', 'daily_time': '04:00'}).pk}/backfill/"
    assert list(errors(admin_client.post(url, {"start": "2026-01-03", "end": "2026-01-01"}))) == ["end"]
    period = {"start": "2026-01-01", "end": "2026-01-03"}
    confirmed = {"confirmed": admin_client.post(url, period).context["period"]}
    assert "9 slots" in admin_client.post(url, period | confirmed | {"end": "2026-01-09"}).text
    assert not Backfill.objects.exists()
    assert "0 of 3 succeeded" in admin_client.post(url, period | confirmed, follow=True).text
    assert "is still running" in admin_client.post(url, period | confirmed, follow=True).text
    admin_client.post(f"/admin/schedules/backfill/{Backfill.objects.get().pk}/cancel/")
    assert Backfill.objects.get().state == "canceled"


def test_a_pause_shows_on_every_page_until_it_ends(admin_client):
    admin_client.post(f"{SCHEDULES}pause/", {"reason": "moving the database"})
    assert "moving the database" in admin_client.get("/admin/engine/run/").text
    admin_client.post(f"{SCHEDULES}resume/")
    assert not Pause.objects.exists()


def test_the_editor_writes_over_nothing_by_accident(admin_client):
    url = f"/admin/engine/workflow/{save_workflow(SOURCE)[0].pk}/change/"
    mine = SOURCE.replace("id: a", "id: mine")
    assert "line 1" in errors(submit(admin_client, "/admin/engine/workflow/add/", source=mine))["source"]
    assert "keeps its name" in errors(submit(admin_client, url, source=mine.replace("w\n", "x\n")))["source"]
    save_workflow(SOURCE.replace("id: a", "id: theirs"))
    refused = submit(admin_client, url, source=mine, based_on=1)
    assert "Version 2 was saved" in errors(refused)["__all__"]
    assert Workflow.objects.get().version.number == 2
    admin_client.post(url, {"source": mine, "based_on": refused.context["form"]["based_on"].value()})
    assert Workflow.objects.get().version.source == mine


def test_the_audit_log_gives_a_version_by_its_number(admin_client):
    save_workflow(SOURCE.replace("w\n", "other\n"))  # so that no id equals its version's number
    save_workflow(SOURCE)
    workflow = save_workflow(SOURCE.replace("id: a", "id: b"))[0]
    log, entry = "/admin/auditlog/logentry/", LogEntry.objects.latest("id")
    for url in (f"/admin/engine/workflow/{workflow.pk}/history/", log, f"{log}{entry.pk}/change/"):
        assert "<del>v1</del> → v2" in admin_client.get(url).text, url


def test_the_audit_log_names_the_sites_that_its_reader_belongs_to(admin_client, client_of):
    member, hidden = client_of("administrator"), Site.objects.create(name="Merger")
    schedule = make(site_id=hidden.pk)
    schedule.site_id = 1
    schedule.save()
    history = f"{SCHEDULES}{schedule.pk}/history/"
    assert "<del>Merger</del> → Default" in admin_client.get(history).text
    assert f"<del>ID {hidden.pk}</del> → Default" in member.get(history).text


def test_the_editor_needs_the_permission_for_code(client_of):
    source = SOURCE.replace("noop", "shell, with: {command: id}")
    assert "write_code" in errors(submit(client_of("author"), "/admin/engine/workflow/add/", source=source))["__all__"]
    assert not Workflow.objects.exists()


def test_what_is_in_use_is_not_deleted(admin_client):
    pool, channel = Pool.objects.create(name="dwh"), Channel.objects.create(name="ops")
    save_workflow(SOURCE.replace("noop", "noop, pool: dwh") + "on_failure: [ops]")
    for url in (f"pool/{pool.pk}", f"channel/{channel.pk}", "site/1"):
        assert admin_client.post(f"/admin/engine/{url}/delete/", {"post": "yes"}).context["protected"]


def test_a_secret_goes_in_and_never_comes_out(admin_client):
    submit(admin_client, "/admin/engine/secret/add/", name="key", value="hunter2\r\nline")
    again = submit(admin_client, "/admin/engine/secret/add/", name="key", value="hunter2")
    assert errors(again)
    url = f"/admin/engine/secret/{Secret.objects.get().pk}"
    assert submit(admin_client, f"{url}/change/").status_code == 302
    stored = Secret.objects.get().ciphertext
    assert decrypt(stored) == "hunter2\nline"
    others = (f"{url}/change/", f"{url}/history/", "/admin/engine/secret/", "/admin/auditlog/logentry/")
    for answer in (again, *map(admin_client.get, others)):
        assert "hunter2" not in answer.text
        assert stored not in answer.text
    assert admin_client.get("/admin/engine/secret/?ciphertext__startswith=g").status_code == 400


def test_a_channel_sends_a_test(admin_client):
    assert list(errors(submit(admin_client, "/admin/engine/channel/add/", name="ops", url="nowhere"))) == ["url"]
    empty = Channel.objects.create(name="no address yet")
    assert "was not sent" in admin_client.post(f"/admin/engine/channel/{empty.pk}/test/", follow=True).text
    empty.delete()
    with Webhook() as webhook:
        submit(admin_client, "/admin/engine/channel/add/", name="ops", url=f"json://127.0.0.1:{webhook.server_port}/")
        url = f"/admin/engine/channel/{Channel.objects.get().pk}/test/"
        assert "The test was sent" in admin_client.post(url, follow=True).text
        assert len(webhook.titles) == 1


def test_a_token_is_shown_once_and_works_until_its_owner_revokes_it(client_of):
    owner, other = client_of("viewer"), client_of("viewer")
    assert "user" in errors(owner.post("/admin/knox/authtoken/add/", {"user": other.user.pk}))
    token = re.search('id="token">(.*?)<', submit(owner, "/admin/knox/authtoken/add/", days=7).text)[1]
    row, program = AuthToken.objects.get(), Client(headers={"Authorization": f"Bearer {token}"})
    assert round((row.expiry - row.created).total_seconds() / 86400) == 7
    assert token[:8] not in owner.get("/admin/knox/authtoken/").text
    assert other.post(f"/admin/knox/authtoken/{row.pk}/revoke/").status_code == 404
    assert program.get("/api/runs").status_code == 200
    owner.post(f"/admin/knox/authtoken/{row.pk}/revoke/")
    assert program.get("/api/runs").status_code == 401


def test_an_administrator_gets_no_more_than_he_has(client_of, admin_user):
    administrator, viewer = client_of("administrator"), client_of("viewer").user
    assert administrator.get(f"/admin/auth/user/{admin_user.pk}/password/").status_code == 403
    assert submit(administrator, f"/admin/auth/user/{viewer.pk}/change/", is_superuser="on").status_code == 302
    assert not User.objects.get(pk=viewer.pk).is_superuser
    AuthToken.objects.create(viewer)
    assert administrator.post(f"/admin/auth/user/{viewer.pk}/delete/", {"post": "yes"}).status_code == 302


def test_an_administrator_adds_a_colleague_with_a_role(client_of):
    passwords = dict.fromkeys(("password1", "password2"), "long and unusual enough")
    role = Group.objects.get(name="operator")
    submit(client_of("administrator"), "/admin/auth/user/add/", username="new", groups=role.pk, **passwords)
    made = User.objects.get(username="new")
    assert (made.is_staff, made.groups.get(), made.sites.get().pk) == (True, role, 1)


def test_roles_and_permissions_are_named_in_chinese(admin_client, client_of):
    def in_chinese(client, path):
        return client.get(f"/admin/auth/{path}", headers={"Accept-Language": "zh-CN"}).text

    administrator, role = client_of("administrator"), Group.objects.get(name="operator")
    own = f"user/{administrator.user.pk}/change/"
    for path in ("user/", own, "group/"):
        assert "管理员 (administrator)" in in_chinese(admin_client, path), path
    for client, path in itertools.product((admin_client, administrator), (own, f"group/{role.pk}/change/")):
        page = in_chinese(client, path)
        assert "可取消运行 (engine.cancel_run)" in page
        assert "可查看工作流 (engine.view_workflow)" in page
        assert "Can " not in page
    offered = in_chinese(admin_client, own)
    assert "engine.write_code" in offered
    assert "sessions." not in offered


def test_a_superuser_can_disable_and_convert_periodic_tasks_but_not_add_one(admin_client, client_of):
    url, hourly = "/admin/django_celery_beat/periodictask/", IntervalSchedule.objects.create(every=1, period="hours")
    first, second = (
        PeriodicTask.objects.create(name=name, task="probe.shared", args="[1, 2]", interval=hourly) for name in "ab"
    )
    assert client_of("administrator").get(url).status_code == 403
    assert admin_client.get(f"{url}add/").status_code == 403
    assert admin_client.get(f"{url}{first.pk}/change/").status_code == 200
    admin_client.post(url, {"action": "disable", "_selected_action": first.pk})
    admin_client.post(url, {"action": "convert", "_selected_action": second.pk})
    assert not PeriodicTask.objects.filter(pk__in=[first.pk, second.pk], enabled=True).exists()
    assert list(ScheduledTask.objects.values_list("name", "enabled")) == [("b", True)]
    admin_client.post(url, {"action": "enable", "_selected_action": first.pk})
    assert PeriodicTask.objects.get(pk=first.pk).enabled
