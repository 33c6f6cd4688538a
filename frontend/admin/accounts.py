"""Users and groups. `engine.accounts` says what an administrator who is not a superuser may do to them."""

from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as stock
from django.contrib.auth.models import Group, Permission, User
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from engine import accounts
from frontend.admin import rights
from frontend.admin.base import ScopedAdmin
from frontend.admin.lists import time_column

admin.site.unregister([User, Group])
# Django's lists, filters, forms and read-only fields all show a row as `str` gives it.
Group.__str__ = rights.role_name  # type: ignore[method-assign, assignment]
Permission.__str__ = rights.permission_name  # type: ignore[method-assign, assignment]


class GrantingAdmin(ScopedAdmin):
    def formfield_for_manytomany(self, db_field: Any, request: Any = None, **kwargs: Any) -> Any:
        if db_field.related_model is Group:
            kwargs["queryset"] = accounts.grantable_groups(request.user)
        else:
            kwargs["queryset"] = rights.in_use(accounts.grantable_permissions(request.user))
        return super().formfield_for_manytomany(db_field, request, **kwargs)


@admin.register(User)
class UserAdmin(GrantingAdmin, stock.UserAdmin):
    list_display = ["username", "roles", "is_active", "is_staff", "is_superuser", "seen"]
    readonly_fields = ["seen"]
    fieldsets = [*(stock.UserAdmin.fieldsets or ())[:-1], (None, {"fields": ["seen"]})]
    add_fieldsets = (*stock.UserAdmin.add_fieldsets, (None, {"fields": ["is_staff", "groups"]}))

    seen = time_column("last_login", _("last login"))

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).prefetch_related("groups")

    def _manages(self, request: HttpRequest, user: User | None) -> bool:
        return user is None or accounts.manageable(User.objects.filter(pk=user.pk), request.user).exists()

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request, obj) and self._manages(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_delete_permission(request, obj) and self._manages(request, obj)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return [*self.readonly_fields, *([] if request.user.is_superuser else ["is_superuser"])]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"is_staff": True}  # A role alone does not open these pages.

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if not change and not request.user.is_superuser:
            accounts.adopt(form.instance, request.user)

    @admin.display(description=_("roles"))
    def roles(self, user: User) -> str:
        return ", ".join(map(str, user.groups.all()))


@admin.register(Group)
class GroupAdmin(GrantingAdmin, stock.GroupAdmin):
    pass
