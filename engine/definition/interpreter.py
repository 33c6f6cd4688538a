"""The CEL library, behind errors that a user can act on. Only real formulas load it."""

import math
import re
import sys
from collections.abc import Iterator, Mapping, Sized
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import lru_cache
from types import ModuleType
from typing import Any

from django.utils.translation import gettext as _

from engine.definition.problems import printable, quoted, suggestion
from engine.definition.syntax import Expression
from engine.definition.templates import ExpressionError

# The package imports its own interactive shell, which takes 0.2 s and is of no use here.
sys.modules.setdefault("cel.cli", ModuleType("cel.cli"))

import cel  # noqa: E402
from cel.stdlib import STDLIB_FUNCTIONS  # noqa: E402


def _batches(items: Any) -> list[list[Any]]:
    if not isinstance(items, list | dict):
        raise ValueError("map and filter need a list or a mapping")
    members = sorted(items, key=str) if isinstance(items, dict) else items
    size = math.isqrt(len(members)) + 1
    return [members[start : start + size] for start in range(0, len(members), size)]


def _size(value: Any) -> int:
    if not isinstance(value, Sized):
        raise ValueError("size needs text, a list or a mapping")
    return len(value)


_EXTENSIONS = STDLIB_FUNCTIONS | {
    "_batches": _batches,
    "_size": _size,
    "_joined": lambda batches: [member for batch in batches for member in batch],
}
_BUILT_IN = """
    bytes contains double duration dyn endsWith int matches size startsWith string timestamp type uint
    getDate getDayOfMonth getDayOfWeek getDayOfYear getFullYear getHours getMilliseconds getMinutes getMonth getSeconds
    hasValue none of ofNonZeroValue or orValue value
"""
# The library reports `math.abs(x)` as a call of `abs` on the variable `math`.
_FUNCTIONS = {name.rpartition(".")[2] for name in [*_BUILT_IN.split(), *STDLIB_FUNCTIONS]}
_SYNTAX = re.compile(r"ERROR: <input>:-?\d+:-?\d+: (?:Syntax error: )?(.*?)(?: expecting .*)?$", re.MULTILINE)
_UNDEFINED = re.compile(r"Undefined variable or function: '(\w+)'")


@lru_cache(maxsize=1024)
def compiled(source: str) -> cel.Program:
    with _explained():
        try:
            program = cel.compile(source)
        except ValueError as error:
            found = None if "recursion" in str(error).lower() else _SYNTAX.search(str(error))
            detail = printable(found[1][:200]) if found else _("it is nested too deeply")
            raise ExpressionError(_("not valid CEL: %s") % detail) from None
    for name in program.functions():
        if name[0].isalpha() and name not in _FUNCTIONS:
            raise ExpressionError(_("there is no function %s") % quoted(name) + suggestion(name, _FUNCTIONS))
    return program


def evaluate(expression: Expression, variables: Mapping[str, Any]) -> Any:
    program = compiled(expression.cel)
    called = program.functions()
    functions = {name: body for name, body in _EXTENSIONS.items() if name.rpartition(".")[2] in called}
    with _explained():
        return _plain(program.execute(cel.Context(dict(variables), functions)))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ExpressionError:
        raise
    except KeyError as error:
        raise ExpressionError(f"there is no key {quoted(error.args[0])}; has(x.key) tests for one") from None
    except TypeError as error:
        cause = str(error).partition(". ")[0][:200]
        fix = "CEL converts nothing by itself: use double(x), int(x) or string(x), write 2.0 for 2, and test for null"
        raise ExpressionError(f"{printable(cause)}. {fix}") from None
    except BaseException as error:
        # A panic in Rust arrives as a BaseException, from a module that cannot be imported.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        # The library says the same of a function that exists, but not for these types.
        if (undefined := _UNDEFINED.match(str(error))) and undefined[1] in _FUNCTIONS:
            raise ExpressionError(f"{quoted(undefined[1])} does not take arguments of this type or number") from None
        raise ExpressionError(printable(" ".join(str(error).split()))) from None


def _plain(value: Any) -> Any:
    """CEL's own types as JSON. Its maps come in a different order each time, so keys are sorted."""
    match value:
        case dict():
            return {str(key): _plain(value[key]) for key in sorted(value, key=str)}
        case list():
            return [_plain(member) for member in value]
        case datetime():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case cel.OptionalValue():
            return _plain(value.or_value(None))
    return value
