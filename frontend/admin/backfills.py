from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from frontend.admin.base import ReadOnlyAdmin
from frontend.admin.lists import time_column
from frontend.admin.serving import page
from frontend.display import admin_url, badge, button, link, live
from schedules import backfill
from schedules.models import Backfill


@admin.register(Backfill)
class BackfillAdmin(ReadOnlyAdmin):
    list_display = ("number", "of", "status", "progress", "first", "last", "created_by", "stop")
    list_display_links = None
    column_permissions = {"stop": backfill.BACKFILL_PERMISSION}
    list_filter = ["state"]
    list_select_related = ["schedule"]
    ordering = ["-id"]
    fields = readonly_fields = list_display[:-1]

    first = time_column("first_slot", _("first slot"))
    last = time_column("last_slot", _("last slot"))

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("schedules.view_scheduledtask")

    def url_of(self, subject: Any = None) -> str:
        return super().url_of()

    @page(backfill.BACKFILL_PERMISSION)
    def cancel_page(self, request: HttpRequest, row: Backfill) -> HttpResponse:
        if request.method != "POST":
            title, note = _("Cancel the backfill"), _("Its active run is canceled, and no more of its runs start.")
            return self.render(request, "dialog", title, row, note=note, submit=title, danger=True)
        backfill.cancel(row, request.user)
        messages.success(request, _("The backfill is canceled."))
        return redirect(self.url_of())

    @admin.display(description=_("backfill"), ordering="id")
    def number(self, row: Backfill) -> str:
        return str(row)

    @admin.display(description=_("schedule"))
    def of(self, row: Backfill) -> str:
        return link(admin_url(row.schedule, "change", row.schedule_id), row.schedule)

    @admin.display(description=_("state"))
    def status(self, row: Backfill) -> str:
        look = "failed" if row.failed and row.state == Backfill.State.FINISHED else row.state
        return live(f"state-{row.pk}", badge(look, row.get_state_display()))

    @admin.display(description=_("progress"))
    def progress(self, row: Backfill) -> str:
        words = _("%(succeeded)d of %(total)d succeeded, %(failed)d failed") % vars(row)
        bar = format_html('<progress value="{}" max="{}"></progress><br>', row.succeeded + row.failed, row.total)
        return live(f"progress-{row.pk}", format_html("{}{}", bar, words))

    @admin.display(description="")
    def stop(self, row: Backfill) -> str:
        cancel = button(admin_url(row, "cancel", row.pk), _("Cancel"))
        return live(f"stop-{row.pk}", cancel if row.state == Backfill.State.RUNNING else "")
