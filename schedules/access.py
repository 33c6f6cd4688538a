"""Who may change or delete a schedule that reaches `shell` or `http`, and the pools that schedules keep in use."""

from typing import Any

from django.dispatch import receiver
from django.utils.translation import gettext as _

from engine.access import may_write_code
from engine.deletion import deleting, pool_in_use
from engine.models import Pool
from engine.reach import check_calls
from schedules.changes import changed_fields
from schedules.models import ScheduledTask


def check_author(schedule: ScheduledTask, user: Any) -> None:
    """Raise PermissionDenied if the schedule reaches code, before or after this edit, and the user may not write it.

    Disabling is free, so that whoever can edit schedules can stop one that does harm.
    """
    if may_write_code(user):
        return
    if stored := ScheduledTask.objects.filter(pk=schedule.pk).first():
        changed = changed_fields(stored, schedule, schedule.SETTINGS)
        if not changed or (changed == ("enabled",) and not schedule.enabled):
            return
        _check_target(stored, user)
    _check_target(schedule, user)


@receiver(deleting, sender=ScheduledTask)
def _check_target(instance: ScheduledTask, user: Any, **kwargs: Any) -> None:
    # The text is read as it is, so that a schedule whose task or workflow has gone is judged too.
    match instance.task_config:
        case {"workflow": name}:
            check_calls(user, instance.site_id, [("workflow", str(name).strip())])
        case {"task": task, "with": {"name": name}}:
            check_calls(user, instance.site_id, [(str(task).strip(), name)])
        case {"task": task}:
            check_calls(user, instance.site_id, [(str(task).strip(), None)])


@receiver(deleting, sender=Pool)
def _keep_used_pool(instance: Pool, **kwargs: Any) -> None:
    if ScheduledTask.objects.filter(task_config__pool=instance.name).exists():
        raise pool_in_use(instance, _("a schedule"))
