"""What a schedule runs: its `task_config`, read as one step or as a call of a workflow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from django.utils.translation import gettext as _

from engine.definition import schema
from engine.definition.expressions import references
from engine.definition.known import Known
from engine.definition.problems import InvalidDefinition, Problem, quoted, suggestion
from engine.definition.templates import ExpressionError
from engine.definition.validation import merge_params, validate_step
from engine.models import Workflow
from schedules.models import ScheduledTask


@dataclass(frozen=True)
class WorkflowCall:
    name: str
    version_id: int
    params: dict[str, Any]


# A single task is a step, or the id of its version once that is known.
Target = schema.Step | int | WorkflowCall


class Targets:
    """Reads `task_config`s, given the workflows that they may name, by site id and name."""

    def __init__(self, workflows: Mapping[tuple[int, str], WorkflowCall]) -> None:
        self._workflows = workflows
        self._steps: dict[str, schema.Step] = {}

    @classmethod
    def of(cls, schedules: Sequence[ScheduledTask]) -> Self:
        """With the stored workflows that these schedules name, in one query at most."""
        if not (names := {name for schedule in schedules if (name := workflow_name(schedule)) is not None}):
            return cls({})
        workflows = Workflow.objects.filter(name__in=names, site__in={schedule.site_id for schedule in schedules})
        rows = workflows.values_list("site", "name", "version", "version__params")
        return cls({(site, name): WorkflowCall(name, version, params or {}) for site, name, version, params in rows})

    def read(self, schedule: ScheduledTask, known: Known | None = None) -> schema.Step | WorkflowCall:
        """Raises InvalidDefinition. With no `known`, a step is checked for its shape alone."""
        config = schedule.task_config
        if (name := workflow_name(schedule)) is None:
            if (text := repr(config)) not in self._steps:
                self._steps[text] = _read_step(config, known)
            return self._steps[text]
        if surplus := [key for key in config if key not in ("workflow", "params")]:
            raise InvalidDefinition([Problem((surplus[0],), _("only params can be given beside workflow"))])
        if not (workflow := self._workflows.get((schedule.site_id, name))):
            hint = suggestion(name, known.workflows or ()) if known else ""
            raise InvalidDefinition([Problem(("workflow",), _("unknown workflow %s") % quoted(name) + hint)])
        return WorkflowCall(name, workflow.version_id, merge_params(workflow.params, config.get("params")))


def _read_step(config: Any, known: Known | None) -> schema.Step:
    step = validate_step(config, known)
    try:
        references(step)  # The check of shape alone does not parse expressions.
    except ExpressionError as error:
        raise InvalidDefinition([Problem((), str(error))]) from None
    return step


def workflow_name(schedule: ScheduledTask) -> str | None:
    config = schedule.task_config
    return str(config["workflow"]).strip() if isinstance(config, dict) and "workflow" in config else None
