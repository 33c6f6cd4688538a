from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext
from knox.models import AuthToken

from engine import tokens
from frontend.admin.base import ReadOnlyAdmin, rename
from frontend.admin.lists import time_column
from frontend.admin.serving import page, posted
from frontend.display import admin_url, button, moment
from frontend.forms.dialogs import TokenForm

rename(AuthToken, _("API token"), _("API tokens"))


@admin.register(AuthToken)
class TokenAdmin(ReadOnlyAdmin):
    """Everybody manages their own tokens, and those of the users whom they manage."""

    list_display = ["identity", "owner", "made", "expires", "revoke"]
    list_display_links = None
    list_select_related = ["user"]
    ordering = ["-created"]

    made = time_column("created", _("created"))
    expires = time_column("expiry", _("expires"), lambda at: moment(at) if at else pgettext("expires", "never"))

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return tokens.listed(request.user)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return True

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Deleting a user takes their tokens along. A token alone is revoked, which is audited."""
        return getattr(request.resolver_match, "url_name", "").startswith("auth_user_")

    def url_of(self, subject: Any = None) -> str:
        return super().url_of()

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect(self.url_of(self.get_object(request, object_id)))

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not (form := TokenForm(posted(request), request.user)).is_valid():
            note = _("A token acts as its user, with the same permissions and sites.")
            return self.render(request, "dialog", _("New API token"), form=form, note=note, submit=_("Create"))
        owner: Any = form.cleaned_data["user"] or request.user
        secret = tokens.issue(owner, form.cleaned_data["days"])[1]
        # In this response alone: a message would carry it through a cookie.
        return self.render(request, "token", _("New API token"), secret=secret)

    @page()
    def revoke_page(self, request: HttpRequest, token: AuthToken) -> HttpResponse:
        if request.method != "POST":
            note = _("Whatever uses the token %(token)s is locked out at once.") % {"token": self.identity(token)}
            return self.render(request, "dialog", _("Revoke"), note=note, submit=_("Revoke"), danger=True)
        tokens.revoke(token)
        messages.success(request, _("The token is revoked."))
        return redirect(self.url_of())

    @admin.display(description="ID")
    def identity(self, token: AuthToken) -> str:
        return tokens.public_id(token)

    @admin.display(description=_("user"), ordering="user__username")
    def owner(self, token: AuthToken) -> str:
        return str(token.user)

    @admin.display(description="")
    def revoke(self, token: AuthToken) -> str:
        return button(admin_url(token, "revoke", token.pk), _("Revoke"))
