"""Reads one expression without evaluating it: which names it uses, and its text as the CEL library wants it."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache

from django.utils.translation import gettext as _

from engine.definition.limits import MAX_EXPRESSION_LENGTH
from engine.definition.templates import STRING, ExpressionError

_NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(
    rf"(?P<comment>//[^\n]*)|[bB]?(?:{STRING})|\.\s*(?P<field>{_NAME})(?P<call>\s*\()?"
    rf"|(?P<name>{_NAME})(?P<function>\s*\()?|\d\w*|.",
    re.DOTALL,
)
_SELECTOR = re.compile(rf"""\s*(?:\.\s*({_NAME})\b(?!\s*\()|\[\s*(?:"([^"\\]*)"|'([^'\\]*)')\s*\])""")
_HYPHENATED = re.compile(r"\s*\.\s*(\w+(?:-\w+)+)")
_LOOP_VARIABLE = re.compile(rf"\s*({_NAME})\s*,")
_LOOPS = {"all", "exists", "exists_one", "existsOne", "filter", "map"}
_KEYWORDS = {"true", "false", "null", "in"}


@dataclass(frozen=True)
class Read:
    """A use of a variable: `steps.a.output[0]` has the root `steps` and the keys `a` and `output`."""

    root: str
    keys: tuple[str, ...]
    hyphenated: str | None  # What `steps.load-orders` was meant to name; CEL sees a subtraction.


@dataclass(frozen=True)
class Expression:
    cel: str
    reads: tuple[Read, ...]
    is_path: bool  # Nothing but one variable and its keys.

    @property
    def reads_secrets(self) -> bool:
        return any(read.root == "secrets" for read in self.reads)


@dataclass(frozen=True)
class _Bracket:
    start: int
    variable: str | None = None
    closing: str = ")"


@lru_cache(maxsize=4096)
def parse(source: str) -> Expression:
    if not source:
        raise ExpressionError(_("the expression is empty"))
    # The library recurses once for each operator, and a long enough chain overflows the process's stack.
    if len(source) > MAX_EXPRESSION_LENGTH:
        raise ExpressionError(_("an expression can have at most %d characters") % MAX_EXPRESSION_LENGTH)
    pieces: list[str] = []
    reads = []
    brackets: list[_Bracket] = []
    is_path = False
    for token in _TOKEN.finditer(source):
        piece, name, field = token[0], token["name"], token["field"]
        if token["call"] or token["function"] or piece == "(":
            loop = _LOOP_VARIABLE.match(source, token.end()) if field in _LOOPS else None
            closing = ")"
            if field in ("map", "filter"):
                # The library copies the list so far for each item, which takes seconds for 10,000. Go in batches.
                piece, closing = f"._batches().map(_batch, _batch{piece}", "))._joined()"
            elif "size" in (name, field):
                piece = piece.replace("size", "_size")  # The library's own counts the bytes of text.
            brackets.append(_Bracket(len(pieces), loop[1] if loop else None, closing))
        elif piece == ")" and brackets:
            piece = brackets.pop().closing
        elif name and name not in _KEYWORDS and all(name != bracket.variable for bracket in brackets):
            read, end = _read(name, source, token.end())
            reads.append(read)
            is_path = is_path or (token.start() == 0 and end == len(source))
        elif field and not field.isascii():
            # CEL's names are ASCII, so `.订单` becomes `["订单"]`, and `has(x.订单)` becomes `("订单" in x)`.
            key = json.dumps(field, ensure_ascii=False)
            closes = source[token.end() :].lstrip().startswith(")")
            if closes and brackets and pieces[brackets[-1].start].rstrip("( ") == "has":
                pieces[brackets[-1].start], piece = f"({key} in ", ""
            else:
                piece = f"[{key}]"
        pieces.append(piece)
    return Expression("".join(pieces), tuple(reads), is_path)


def _read(root: str, source: str, position: int) -> tuple[Read, int]:
    hyphenated = _HYPHENATED.match(source, position)
    keys = []
    while selector := _SELECTOR.match(source, position):
        keys.append(selector[1] or selector[2] or selector[3] or "")
        position = selector.end()
    return Read(root, tuple(keys), hyphenated[1] if hyphenated else None), position
