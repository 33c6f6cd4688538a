"""What may not be deleted. The admin and the API both ask here first."""

from typing import Any

from django.db.models import Model, QuerySet
from django.dispatch import Signal, receiver
from django.utils.translation import gettext as _

from engine.errors import Conflict
from engine.models import Channel, Pool, Run, StepSpec, Workflow
from engine.reach import check_workflow
from engine.state.lanes import parse_lane

# Sent by model, with `instance` and `user`. A receiver refuses by raising.
deleting = Signal()


def check_deletion(instance: Model, user: Any = None) -> None:
    """Raises Conflict or PermissionDenied."""
    deleting.send(type(instance), instance=instance, user=user)


def pool_in_use(pool: Pool, by: str) -> Conflict:
    # No names: a pool is shared, and its users may belong to other sites.
    return Conflict("in_use", _('The pool "%(pool)s" is still used by %(by)s.') % {"pool": pool, "by": by})


@receiver(deleting, sender=Pool)
def _keep_used_pool(instance: Pool, **kwargs: Any) -> None:
    users: dict[str, QuerySet[Any]] = {
        _("a workflow"): Workflow.objects.all(),
        _("a run that has not ended"): Run.objects.active(),
    }
    for by, rows in users.items():
        lanes = StepSpec.objects.filter(version__in=rows.values("version")).values_list("lane", flat=True).distinct()
        if any(parse_lane(lane).pool == instance.name for lane in lanes):
            raise pool_in_use(instance, by)


@receiver(deleting, sender=Channel)
def _keep_named_channel(instance: Channel, **kwargs: Any) -> None:
    if refusal := instance.why_needed():
        raise Conflict("in_use", refusal)


@receiver(deleting, sender=Workflow)
def _keep_code(instance: Workflow, user: Any, **kwargs: Any) -> None:
    check_workflow(user, instance.site_id, instance.name)
