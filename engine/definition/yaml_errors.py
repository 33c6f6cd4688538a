"""Says what to change when the YAML parser gives up."""

import re

import yaml
from django.utils.translation import gettext as _

from engine.definition.limits import too_deep
from engine.definition.problems import Problem

WIDE_INDENT = re.compile(r"[ -]*[\t\u3000\xa0]")


def use_plain_spaces() -> str:
    return _("indent with plain spaces, not tabs or wide spaces")


def explain(error: yaml.YAMLError, text: str) -> Problem:
    if not isinstance(error, yaml.MarkedYAMLError) or not error.problem_mark:
        line = text.encode().count(b"\n", 0, getattr(error, "position", 0)) + 1
        return Problem((), _("the line holds a control character; remove it"), line)
    mark = error.problem_mark
    # An open quote or a key with no colon is noticed only later, but the fix belongs where it starts.
    if error.context_mark and error.context in ("while scanning a quoted scalar", "while scanning a simple key"):
        mark = error.context_mark
    lines = re.split("\r\n|[\r\n\x85\u2028\u2029]", text.rstrip(" \t\r\n"), maxsplit=mark.line + 1)
    index = min(mark.line, len(lines) - 1)
    details = {
        "cause": error.problem,
        "fix": _fix(error, lines[index], "\n".join(lines[max(0, index - 1) : index + 1])),
    }
    return Problem((), _("not valid YAML or JSON (%(cause)s); %(fix)s") % details, index + 1)


def _fix(error: yaml.MarkedYAMLError, line: str, nearby: str) -> str:
    """`nearby` has the line before too: a key with no proper colon runs on into the next line."""
    context, problem = error.context or "", error.problem or ""
    if "nesting" in problem:
        return too_deep()
    if "alias" in context or "anchor" in context:
        return _('put a value that starts with * or & in quotes, as in "*/5 * * * *"')
    if "escape" in problem or "hexdecimal" in problem:
        return _("use single quotes around text with a backslash")
    if "quoted scalar" in context:
        return _("close the quote that opens on this line")
    if WIDE_INDENT.match(line):
        return use_plain_spaces()
    if "flow" in context and "${{" in line:
        return _('inside [ ] or { }, put an expression in quotes: "${{ … }}"')
    if re.search(r"^[ -]*\w+(：|:[^ \t\n])", nearby, re.MULTILINE):
        return _('write a plain colon and a plain space after a key, not the full-width "：" or a wide space')
    if re.search(r"^[ \t]*(```|//|/\*)", nearby, re.MULTILINE):
        return _("remove the line that starts with ```, // or /*; a comment starts with #")
    if "flow" in context and error.context_mark:
        return _("check the commas, and close the bracket that opens on line %d") % (error.context_mark.line + 1)
    if "simple key" in context:
        return _("write a colon and a space after the key")
    return _('check the indentation, and put a value in quotes if it holds ": " or starts with a symbol')
