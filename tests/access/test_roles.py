import pytest
from django.contrib.auth.models import Group, Permission, User
from django.contrib.contenttypes.models import ContentType
from django.core.management.sql import emit_post_migrate_signal

from engine import accounts
from engine.access import visible
from engine.models import Run, Site
from tests.access.world import bearer, call, person

pytestmark = pytest.mark.django_db


def held(role):
    return set(Group.objects.get(name=role).permissions.values_list("codename", flat=True))


def names(rows):
    return sorted(map(str, rows))


def test_each_role_includes_the_one_before_and_none_writes_code():
    viewer, operator, author, administrator = map(held, ["viewer", "operator", "author", "administrator"])
    assert viewer < operator < author < administrator
    assert all(name.startswith("view_") for name in viewer)
    assert {"force_scheduledtask", "pause_schedules", "add_secret"} <= administrator - author
    assert "write_code" not in administrator


def test_migrate_adds_new_permissions_and_keeps_a_teams_own():
    Group.objects.get(name="operator").permissions.add(Permission.objects.get(codename="force_scheduledtask"))
    Permission.objects.create(codename="archive_run", content_type=ContentType.objects.get_for_model(Run))
    Permission.objects.filter(codename="cancel_run").delete()  # as in a database from before it existed
    emit_post_migrate_signal(0, False, "default")
    assert {"force_scheduledtask", "cancel_run"} <= held("operator")
    assert "archive_run" in held("administrator") - held("author")


def test_only_a_superuser_edits_groups():
    assert not person("ann", permissions=["change_group"]).has_perm("auth.change_group")


def test_what_acts_on_every_site_needs_a_member_of_every_site():
    ann = person("ann", "administrator")
    east = Site.objects.create(name="east")
    refusal = call(bearer(ann), "POST", "schedules/pause")
    assert (refusal.status_code, "membership of every site" in refusal.text) == (403, True)
    assert call(bearer(ann), "POST", "pools", {"name": "p"}).status_code == 403
    east.members.add(ann)
    assert call(bearer(ann), "POST", "schedules/pause").status_code == 200


def test_an_administrator_manages_nobody_who_has_more_than_he_has():
    ours, east = Site.first_id(), Site.objects.create(name="east").pk
    ann = person("ann", "administrator")
    person("viewer", "viewer")
    person("coder", "viewer", permissions=["write_code"])
    person("both", "viewer", [ours, east])
    person("eastern", "viewer", [east])
    person("unplaced", "viewer", [])
    Group.objects.create(name="coders").permissions.add(Permission.objects.get(codename="write_code"))
    person("grouped", "coders")
    User.objects.filter(pk=person("root").pk).update(is_superuser=True)
    assert names(visible(User.objects.all(), ann)) == ["ann", "both", "coder", "grouped", "root", "viewer"]
    assert names(accounts.manageable(User.objects.all(), ann)) == ["ann", "viewer"]
    assert names(accounts.grantable_groups(ann)) == ["administrator", "author", "operator", "viewer"]
    assert {each.codename for each in accounts.grantable_permissions(ann)} == held("administrator")


def test_a_site_cannot_take_in_a_stranger_and_its_maker_joins_it():
    person("eastern", "viewer", [Site.objects.create(name="east").pk])
    client = bearer(person("ann", "administrator"))
    assert call(client, "PATCH", f"sites/{Site.first_id()}", {"members": ["ann", "eastern"]}).status_code == 400
    assert call(client, "POST", "sites", {"name": "west"}).json()["members"] == ["ann"]
