"""The ready-made groups, and the backend that reads a user's permissions."""

from fnmatch import fnmatch
from typing import Any

from auditlog.context import disable_auditlog
from django.apps import apps as installed
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission

from engine.access import CODE_PERMISSION
from engine.models import Site
from engine.sql import Statement

_VIEWER = [
    *("engine.view_workflow", "engine.view_run", "engine.view_pool", "engine.view_site", "engine.view_process"),
    "schedules.view_*",
]
_OPERATOR = [
    *_VIEWER,
    *("engine.run_workflow", "engine.cancel_run", "engine.resume_run", "engine.approve_run"),
    *("schedules.run_scheduledtask", "schedules.backfill_scheduledtask"),
]
_AUTHOR = [
    *_OPERATOR,
    *("engine.view_*", "engine.*_workflow"),
    *("schedules.add_*", "schedules.change_*", "schedules.delete_*"),
]
_ADMINISTRATOR = ["engine.*", "schedules.*", "auth.*_user", "auth.view_group", "auditlog.view_logentry"]
ROLES = {"viewer": _VIEWER, "operator": _OPERATOR, "author": _AUTHOR, "administrator": _ADMINISTRATOR}

# Whoever edits a group can give himself anything. A PeriodicTask row calls any Celery task, under no rule.
_SUPERUSERS_ONLY = ("auth.add_group", "auth.change_group", "auth.delete_group", "django_celery_beat.")
# These act on every site, so they count only for a member of every site.
ACROSS_SITES = {"engine.add_pool", "engine.change_pool", "engine.delete_pool", "schedules.pause_schedules"}

_GRANTED = Statement("""
    SELECT string_agg(app_label || '.' || codename, ' ')
    FROM auth_permission p JOIN django_content_type t ON t.id = p.content_type_id
    WHERE p.id IN (
        SELECT permission_id FROM auth_user_user_permissions WHERE user_id = %(user)s::bigint
        UNION ALL
        SELECT permission_id FROM auth_group_permissions JOIN auth_user_groups USING (group_id)
        WHERE user_id = %(user)s::bigint
    )
""")


def create_roles(apps: Any = installed, **kwargs: Any) -> None:
    """After each `migrate`. It only adds, so what a team has given a role stays."""
    try:
        apps.get_model("auth", "Group")
    except LookupError:  # only some applications were migrated
        return
    for label in {pattern.partition(".")[0] for pattern in _ADMINISTRATOR}:
        create_permissions(installed.get_app_config(label), verbosity=0, apps=apps)  # Django may not have yet
    rows = Permission.objects.values_list("content_type__app_label", "codename", "pk")
    ids = {f"{label}.{codename}": pk for label, codename, pk in rows}
    # Code on a worker can reach the database, and so do all that a superuser can.
    ids.pop(CODE_PERMISSION, None)
    with disable_auditlog():
        for role, patterns in ROLES.items():
            granted = [pk for name, pk in ids.items() if any(fnmatch(name, pattern) for pattern in patterns)]
            Group.objects.get_or_create(name=role)[0].permissions.add(*granted)


class Backend(ModelBackend):
    def get_all_permissions(self, user_obj: Any, obj: Any = None) -> set[str]:
        if user_obj.is_superuser or not user_obj.is_active or obj is not None:
            return super().get_all_permissions(user_obj, obj)
        if not hasattr(user_obj, "_perm_cache"):
            names = (_GRANTED(user=user_obj.pk)[0][0] or "").split()
            user_obj._perm_cache = {name for name in names if not name.startswith(_SUPERUSERS_ONLY)}
        return user_obj._perm_cache

    def has_perm(self, user_obj: Any, perm: str, obj: Any = None) -> bool:
        if not super().has_perm(user_obj, perm, obj):
            return False
        return perm not in ACROSS_SITES or not Site.objects.exclude(members=user_obj).exists()
