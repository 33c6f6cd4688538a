"""Roles and permissions in the reader's language. The database has their names in English."""

from fnmatch import fnmatch

from django.contrib.auth.models import Group, Permission
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from engine.roles import ROLES

# A translation keeps the English name too, since that is what an approval's `approvers` takes.
_ROLE_NAMES = {
    "viewer": pgettext_lazy("role", "viewer"),
    "operator": pgettext_lazy("role", "operator"),
    "author": pgettext_lazy("role", "author"),
    "administrator": pgettext_lazy("role", "administrator"),
}
_STANDARD = {
    "view": _("Can view %(things)s"),
    "add": _("Can add %(things)s"),
    "change": _("Can change %(things)s"),
    "delete": _("Can delete %(things)s"),
}


def role_name(group: Group) -> str:
    return str(_ROLE_NAMES.get(group.name, group.name))


def permission_name(permission: Permission) -> str:
    """With its code, by which refusals and the docs name it. The catalog has the models' own permissions."""
    model = permission.content_type.model_class()
    standard = _STANDARD.get(permission.codename.removesuffix(f"_{permission.content_type.model}"))
    words = standard % {"things": model._meta.verbose_name_plural} if standard and model else _(permission.name)
    return f"{words} ({_code(permission)})"


def in_use(permissions: QuerySet[Permission]) -> QuerySet[Permission]:
    """Django makes four for each table of each library, and Tickwork asks for few of those."""
    patterns = ROLES["administrator"]
    return permissions.filter(
        pk__in=[each.pk for each in permissions if any(fnmatch(_code(each), pattern) for pattern in patterns)]
    )


def _code(permission: Permission) -> str:
    return f"{permission.content_type.app_label}.{permission.codename}"
