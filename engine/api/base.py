"""What every API view shares: permissions, site scoping and routes."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_field
from rest_framework import exceptions, permissions, routers, serializers, viewsets
from rest_framework.request import Request

from engine.access import visible
from engine.api.paging import Pages
from engine.deletion import check_deletion
from engine.models import Site
from engine.roles import ACROSS_SITES

ID = "[0-9]{1,18}"
_VERBS = {
    "list": "view",
    "retrieve": "view",
    "create": "add",
    "update": "change",
    "partial_update": "change",
    "destroy": "delete",
}


class ActionPermission(permissions.IsAuthenticated):
    def has_permission(self, request: Request, view: Any) -> bool:
        if not super().has_permission(request, view):
            return False
        if view.action is None:
            raise exceptions.MethodNotAllowed(request.method or "")
        needed = view.permission_needed()
        also = ", and membership of every site" if needed in ACROSS_SITES else ""
        self.message = f"This needs the permission {needed}{also}."
        return request.user.has_perm(needed)


class ApiViewSet(viewsets.GenericViewSet[Any]):
    """Standard actions need the model's standard permissions; name those of any other in `action_permissions`."""

    action_permissions: dict[str, str] = {}
    permission_classes: Any = [ActionPermission]
    pagination_class: Any = Pages
    lookup_value_regex = ID
    metadata_class = None

    def permission_needed(self) -> str:
        if self.action in self.action_permissions:
            return self.action_permissions[self.action]
        if self.action not in _VERBS:
            raise exceptions.MethodNotAllowed(self.request.method or "")
        meta = super().get_queryset().model._meta
        return f"{meta.app_label}.{_VERBS[self.action]}_{meta.model_name}"

    def get_queryset(self) -> QuerySet[Any]:
        return visible(super().get_queryset(), self.request.user)

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        # Building the filters' form costs a quarter of a plain call.
        return super().filter_queryset(queryset) if self.request.query_params else queryset

    def get_serializer(self, *args: Any, **kwargs: Any) -> Any:
        if self.action == "update":
            kwargs["partial"] = True  # PUT leaves omitted fields as they are
        return super().get_serializer(*args, **kwargs)

    def check_object_permissions(self, request: Request, obj: Any) -> None:
        if self.action == "destroy":
            check_deletion(obj, request.user)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # Each call has one form of answer, and a log's is not the renderer's: `Accept: text/plain` must not get a 406.
        return super().perform_content_negotiation(request, force=True)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            raise exceptions.ValidationError("The address holds a NUL character.")


class StrictSerializer(serializers.Serializer[Any]):
    """Refuses unknown keys, since a misspelt one would otherwise be dropped in silence."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict) and (unknown := [key for key in data if key not in self.fields][:10]):
            raise serializers.ValidationError({ascii(key)[1:-1][:80]: ["There is no such field."] for key in unknown})
        return super().to_internal_value(data)


@extend_schema_field(int)
class SiteField(serializers.PrimaryKeyRelatedField[Site]):
    """`site_id`: one of the caller's sites. Views use `default_site` where it is left out."""

    default_error_messages = {"does_not_exist": "You are a member of no site with this id."}

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"source": "site", "required": False, "pk_field": serializers.IntegerField(), **kwargs})

    def get_queryset(self) -> QuerySet[Site]:
        return visible(Site.objects.all(), self.context["request"].user)


def default_site(user: Any) -> Site:
    if site := visible(Site.objects.all(), user).first():
        return site
    raise exceptions.PermissionDenied("You are a member of no site.")


class Router(routers.SimpleRouter):
    def __init__(self) -> None:
        super().__init__()
        self.trailing_slash = "/?"
