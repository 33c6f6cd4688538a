import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path
from textwrap import dedent

import pytest
from pydantic import BaseModel, Field

from engine.execution.catalog import TaskInfo, catalog
from engine.execution.outcomes import StepFailed
from tests.harness.waiting import wait_for

HEADER = "from celery import shared_task\nfrom engine import task\n"


@pytest.fixture
def write(settings, tmp_path, monkeypatch):
    original = settings.TICKWORK_TASKS, settings.TICKWORK_HOME
    settings.TICKWORK_TASKS, settings.TICKWORK_HOME = tmp_path / "tasks", tmp_path

    def write(name, text):
        file = tmp_path / "tasks" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(HEADER + dedent(text))
        os.utime(file, (1e9, 1e9))  # as if every edit fell in the same second
        return file

    yield write
    monkeypatch.undo()  # first, or a plugin on its path would stay in the catalog for later tests
    settings.TICKWORK_TASKS, settings.TICKWORK_HOME = original
    catalog(fresh=True)


def job(result, decorator="@task"):
    return f"{decorator}\ndef job(): return {result}"


def call(name, **arguments):
    return catalog(fresh=True).tasks[name].call(arguments)


def test_the_decorator_needs_neither_django_nor_celery():
    code = "import sys; from engine import task; print(task(lambda: 1)(), {'django', 'celery'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1 set()\n"


def test_a_missing_folder_leaves_the_built_in_tasks(write):
    assert set(catalog(fresh=True).tasks) == {"noop", "shell", "http", "assert", "approval", "workflow"}


def test_subfolders_siblings_and_examples_are_found(write):
    write("a_etl.py", "from z_lib import job as other\n" + job("other() + 1"))
    write("z_lib.py", job(1))
    write("stores/east.py", "from . import west\n" + job("west.N"))
    write("stores/west.py", "N = 5\ndef plain(): pass")
    write("pack/__init__.py", job(6, "@task(name='custom')"))
    write("订单.py", job(7, "@task()"))
    write("../examples/demo.py", job(8))
    write(".hidden/x.py", "raise SystemExit")
    found = catalog(fresh=True)
    assert found.errors == {}
    results = {name: info.call({}) for name, info in found.tasks.items() if "." in name or name == "custom"}
    assert results == {"a_etl.job": 2, "z_lib.job": 1, "stores.east.job": 5, "custom": 6, "订单.job": 7, "demo.job": 8}


def test_shared_tasks_are_found_bound_and_named_ones_too(write):
    write(
        "old.py",
        """
        @shared_task(bind=True, name="legacy.add", autoretry_for=(OSError,))
        def add(self, a: int, b: int = 1):
            "Adds."
            return [self.name, a + b]
        """,
    )
    assert call("old.add", a="2") == call("legacy.add", a=2) == ["legacy.add", 3]
    info = catalog().tasks["old.add"]
    assert (info.description, list(info.parameters["properties"])) == ("Adds.", ["a", "b"])


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("bad", "def (", "SyntaxError"),
        ("bad", "import absent_package", "No module named 'absent_package' (bad.py, line 3)"),
        ("bad", "raise SystemExit(3)", "SystemExit: 3"),
        ("bad", "raise ValueError('\\0')", "ValueError: \\x00"),
        ("bad", job(1, "@task(name='shell')"), 'already named "shell"'),
        ("bad.old", job(1), "cannot hold a dot"),
        ("json", job(1), "a module of Python"),
        ("redis", job(1), "the installed module"),
        ("config", job(1), "a package of Tickwork"),
    ],
)
def test_a_bad_module_is_reported_by_name_and_breaks_nothing_else(write, name, text, words):
    write(f"{name}.py", text)
    write("good.py", "import json, redis\n" + job("json.dumps(redis.Redis.__name__)"))
    assert call("good.job") == '"Redis"'
    assert list(catalog().errors) == [name]
    assert words in catalog().errors[name]


@pytest.mark.parametrize("decorator", ["@task", "@shared_task"])
def test_edits_take_effect_and_a_broken_one_keeps_the_last_good_tasks(write, decorator, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    write("lib.py", "N = 1")
    write("etl.py", "import lib\n" + job("lib.N + 10", decorator))
    assert call("etl.job") == 11
    write("lib.py", "N = 2")
    assert call("etl.job") == 12
    write("etl.py", "import lib\n" + job("lib.N + 20", decorator))
    assert call("etl.job") == 22
    write("etl.py", job(0, decorator) + "\n1 / 0")
    assert call("etl.job") == sys.modules["etl"].job() == 22
    assert "ZeroDivisionError" in catalog().errors["etl"]
    file = write("etl.py", job(3, decorator))
    assert (call("etl.job"), catalog().errors) == (3, {})
    file.unlink()
    assert "etl.job" not in catalog(fresh=True).tasks


def test_a_new_file_is_noticed_without_asking_and_an_unchanged_folder_is_not_imported_again(write):
    catalog(fresh=True)
    write("late.py", job(1))
    wait_for(lambda: "late.job" in catalog().tasks)
    assert catalog() is catalog(fresh=True)
    assert pickle.loads(pickle.dumps(catalog().tasks["late.job"].function))() == 1


def test_threads_share_one_import_even_of_a_module_that_asks_for_the_catalog(write):
    write(
        "etl.py", "from engine.execution.catalog import catalog\ncatalog(fresh=True)\nMARK = object()\n" + job("MARK")
    )
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(call, ["etl.job"] * 16))) == 1


def test_entry_points_name_a_module_or_a_function(write, tmp_path, monkeypatch):
    write("../site/tw_plugin.py", job(1) + "\ndef plain(): return 2")
    (info := tmp_path / "site" / "tw_plugin-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: tw-plugin\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[tickwork.tasks]\nall = tw_plugin\nshort = tw_plugin:plain\nx = tw_gone\n")
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert (call("tw_plugin.job"), call("short")) == (1, 2)
    assert list(catalog().errors) == ["tw_gone"]


class Store(BaseModel):
    id: int


def test_arguments_are_converted_by_their_annotations():
    async def load(day: date, /, store: "Store", json: Path = Path("a"), *, _n: int = Field(5, gt=0), **rest):
        return day, store, json, _n, rest

    info = TaskInfo("load", load)
    assert info.call({"day": "2026-01-02", "store": {"id": "7"}, "x": 1}) == (
        date(2026, 1, 2),
        Store(id=7),
        Path("a"),
        5,
        {"x": 1},
    )
    assert info.parameters["required"] == ["day", "store"]
    assert [problem.field for problem in info.check({"day": "${{ run.date }}", "store": {}, "_n": 0})] == [
        "store.id",
        "_n",
    ]


def test_annotations_that_json_cannot_express_do_not_hide_the_task():
    def odd(a, b: "Unimported", c: subprocess.Popen = None, d=print, *more):  # noqa: F821, RUF013
        return a, b, c, d

    info = TaskInfo("odd", odd)
    assert info.call({"a": 1, "b": 2, "c": None}) == (1, 2, None, print)
    assert list(info.parameters["properties"]) == ["a", "b", "c", "d"]


def test_wrong_arguments_fail_without_a_retry():
    def count(n: int):
        pass

    with pytest.raises(StepFailed, match='n: must be a whole number, not "x"') as caught:
        TaskInfo("count", count).call({"n": "x"})
    assert not caught.value.retry


@pytest.mark.parametrize("secret", ["marker" * 50, "marker\nline", ["marker"]])
def test_a_wrong_argument_is_never_quoted_in_a_form_that_masking_would_miss(secret):
    with pytest.raises(StepFailed) as caught:
        catalog().tasks["assert"].call({"that": secret})
    assert "marker" not in caught.value.reason
