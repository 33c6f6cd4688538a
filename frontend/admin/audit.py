from typing import Any

from auditlog.models import LogEntry
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from frontend.admin.base import ReadOnlyAdmin, rename
from frontend.admin.lists import time_column
from frontend.pages.changes import ACTIONS, describe_entries

rename(LogEntry, _("audit entry"), _("audit log"))


class ActionFilter(admin.SimpleListFilter):
    title, parameter_name = _("action"), "action"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
        return ACTIONS.items()

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(action=self.value()) if self.value() in [str(action) for action in ACTIONS] else queryset


@admin.register(LogEntry)
class AuditAdmin(ReadOnlyAdmin):
    list_display = fields = readonly_fields = ("when", "who", "what", "subject", "values")
    list_filter = [ActionFilter]
    list_select_related = ["actor", "content_type"]
    search_fields = ["object_repr", "actor__username"]
    ordering = ["-id"]
    sortable_by = ()

    when = time_column("timestamp", _("time"))

    def prepare_rows(self, request: HttpRequest, rows: list[Any]) -> None:
        describe_entries(rows, request.user)

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Any:
        entry = super().get_object(request, object_id, from_field)
        describe_entries([entry], request.user)
        return entry

    @admin.display(description=_("user"))
    def who(self, entry: Any) -> str:
        return entry.who

    @admin.display(description=_("action"))
    def what(self, entry: Any) -> str:
        return entry.what

    @admin.display(description=_("object"))
    def subject(self, entry: LogEntry) -> str:
        return f"{capfirst(entry.content_type.name)}: {entry.object_repr}"

    @admin.display(description=_("changes"))
    def values(self, entry: Any) -> str:
        return render_to_string("frontend/parts/changes.html", {"changes": entry.fields})
