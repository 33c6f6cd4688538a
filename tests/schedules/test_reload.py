import psutil
import pytest
from django.core.management import CommandError, call_command
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from engine.models import Step
from engine.workflows import save_workflow, start_workflow
from tests.harness import wait_for

WORKFLOW = """
name: versions
params: {wait_for: null}
steps: [{id: a, task: edited.version, with: {wait_for: "${{ params.wait_for }}"}}]
"""
MODULE = """
import os, pathlib, time
from celery import shared_task

@shared_task
def version(wait_for=None):
    while wait_for and not os.path.exists(wait_for):
        time.sleep(0.02)
    return [{0}, os.getpid()]

@shared_task
def mark():
    pathlib.Path("ran-{0}").touch()
"""


def test_reload_swaps_the_code_and_a_broken_edit_changes_nothing(make_stack, settings):
    stack = make_stack()
    (module := stack.tasks_dir / "edited.py").write_text(MODULE.format(1))
    stack.start("worker", "-c", "2")
    stack.start("beat")
    settings.TICKWORK_TASKS, settings.TICKWORK_HOME = stack.tasks_dir, stack.env["TICKWORK_HOME"]
    workflow, _ = save_workflow(WORKFLOW)

    def start(**params):
        return Step.objects.filter(run=start_workflow(workflow, params))

    def version(step=None):
        return wait_for((start() if step is None else step).filter(state="SUCCESS").first, timeout=60).output

    running = start(wait_for="go")
    wait_for(running.filter(state="RUNNING").exists, timeout=60)
    assert version()[0] == 1
    module.write_text(MODULE.format(2))
    call_command("reload")
    number, pid = version()
    assert number == 2
    (stack.folder / "go").touch()
    old_number, other_pid = version(running)
    assert old_number == 1

    module.write_text(MODULE.format(3) + "import absent\n")
    with pytest.raises(CommandError, match="edited does not import: ModuleNotFoundError"):
        call_command("reload")

    # Their successors are forked from a worker that has only seen the first version.
    pool = [psutil.Process(each) for each in (pid, other_pid)]
    for process in pool:
        process.kill()
    wait_for(lambda: not any(process.is_running() for process in pool))
    assert version()[0] == 2

    PeriodicTask.objects.create(
        name="plain", task="edited.mark", interval=IntervalSchedule.objects.create(every=1, period="seconds")
    )
    assert [file.name for file in wait_for(lambda: list(stack.folder.glob("ran-*")))] == ["ran-2"]
    module.write_text(MODULE.format(4))
    wait_for((stack.folder / "ran-4").exists)
