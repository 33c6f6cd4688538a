"""Audit entries in words: who did what, with the old and new values."""

from collections.abc import Iterable, Sequence
from typing import Any

from auditlog.models import LogEntry
from django.db.models import DateTimeField, ForeignKey
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from engine.access import visible
from engine.models import Site, Workflow, WorkflowVersion
from frontend.display import NOTHING

Names = dict[tuple[Any, str], str]  # of related rows, by model and id

ACTIONS = {
    LogEntry.Action.CREATE: _("Created"),
    LogEntry.Action.UPDATE: _("Changed"),
    LogEntry.Action.DELETE: _("Deleted"),
}
DEEDS = {
    "run": _("Run now"),
    "force": _("Forced"),
    "cancel": _("Canceled"),
    "resume": _("Resumed"),
    "approve": _("Approve"),
    "reject": _("Reject"),
    "backfill": _("Backfill"),
    "cancel backfill": _("Cancel the backfill"),
    "enable": _("Enable"),
    "disable": _("Disable"),
    "test": _("Send a test"),
    "issue token": _("New API token"),
    "revoke token": _("Revoke"),
}
DETAILS = {
    "run_id": _("Run"),
    "backfill_id": _("Backfill"),
    "step": _("Step"),
    "comment": _("Comment"),
    "decision": _("Decision"),
    "bypassed": _("Rule bypassed"),
    "first_slot": _("First slot"),
    "last_slot": _("Last slot"),
    "total": _("Slots in all"),
    "token": _("Token"),
    "expires": _("Expires"),
}


def describe_entries(entries: Sequence[Any], reader: Any) -> None:
    """Gives each entry `who`, `what` and `fields`: a label, an old value and a new one for each change."""
    related = [*_versions_in(entries), *visible(Site.objects.all(), reader)]
    names = {(type(row), str(row.pk)): str(row) for row in related}
    for entry in entries:
        entry.who = str(entry.actor or (entry.additional_data or {}).get("actor", NOTHING))
        entry.what = str(DEEDS.get(deed, deed) if (deed := _deed(entry)) else ACTIONS.get(entry.action, NOTHING))
        entry.fields = _fields(entry, names)


def _deed(entry: LogEntry) -> str:
    """An action that changes no field, such as a manual run, is stored as an update that names it."""
    return (entry.changes or {}).get("action", ["", ""])[1]


def _versions_in(entries: Sequence[LogEntry]) -> Iterable[WorkflowVersion]:
    of_workflows = (entry for entry in entries if entry.content_type.model_class() is Workflow)
    ids = {value for entry in of_workflows for value in entry.changes.get("version", ())} - {None, "None"}
    return WorkflowVersion.objects.filter(pk__in=ids).only("number")


def _fields(entry: LogEntry, names: Names) -> list[tuple[str, str, str]]:
    model = entry.content_type.model_class()
    fields = {field.name: field for field in model._meta.get_fields()} if model else {}
    rows = []
    for name, change in (entry.changes or {}).items():
        if isinstance(change, dict):  # members that were added or removed
            members = ", ".join(change["objects"])
            change = (None, members) if change["operation"] == "add" else (members, None)
        field = None if _deed(entry) else fields.get(name)
        old, new = (_shown(field, value, names) for value in change)
        if (old or new) and name != "action" and not (field and field.auto_created):
            rows.append((str(capfirst(field.verbose_name)) if field else str(DETAILS.get(name, name)), old, new))
    return rows


def _shown(field: Any, value: Any, names: Names) -> str:
    """The log keeps a related row as its id, and a time in UTC without saying so."""
    if value in (None, "None"):
        return ""
    if isinstance(field, ForeignKey):
        return names.get((field.related_model, str(value)), f"ID {value}")
    return f"{value} UTC" if isinstance(field, DateTimeField) else str(value)
