"""Hides secrets in what a step leaves behind."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from django.conf import settings

from engine.encryption import keys

MASK = "***"
# Libraries shorten the values in their errors. This much of a secret's beginning or end gives it away.
TELLING_LENGTH = 12
_PASSWORD_IN_URL = re.compile(r"://[^:/@\s]*:([^/\s]+)@")

Span = tuple[int, int]


class Masker:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secret_forms = {form for secret in secrets for form in _forms(secret) if form}
        self._forms = self._secret_forms | _own_credentials()
        self._held = ""

    def mask(self, value: Any) -> Any:
        """Data: any JSON value, keys and numbers included. Only whole secrets count, since later steps use it."""
        if not self._secret_forms:
            return value
        if isinstance(value, dict):
            if value.get("truncated") is True:
                value = {key: self._mask_edges(each) if isinstance(each, str) else each for key, each in value.items()}
            return {self.mask(key): self.mask(member) for key, member in value.items()}
        if isinstance(value, list | tuple):
            return [self.mask(member) for member in value]
        if type(value) in (str, int, float) and (spans := list(_whole(str(value), self._secret_forms))):
            return _cover(str(value), spans)
        return value

    def mask_text(self, text: str) -> str:
        """What only people read, where a shortened secret counts too."""
        return text and _cover(text, self._spans(text))

    def feed(self, text: str, final: bool = False) -> str:
        """Mask a stream. An ending that may be the start of a secret is held until the next piece shows."""
        if not (text := self._held + text):
            return text
        cut = len(text) if final else min((_unfinished_from(text, form) for form in self._forms), default=len(text))
        spans = self._spans(text)
        for start, end in sorted(spans, reverse=True):
            if start < cut < end:
                cut = start
        self._held = text[cut:]
        return _cover(text[:cut], [span for span in spans if span[0] < cut])

    def _spans(self, text: str) -> list[Span]:
        return [*_whole(text, self._forms), *(span for form in self._secret_forms for span in _parts(text, form))]

    def _mask_edges(self, text: str) -> str:
        """Text that was cut may begin or end inside a secret, and inside one of its characters."""
        text = text.strip("\ufffd")
        spans, backwards = list(_whole(text, self._secret_forms)), text[::-1]
        for form in self._secret_forms:
            spans += [
                (0, len(text) - _unfinished_from(backwards, form[::-1])),
                (_unfinished_from(text, form), len(text)),
            ]
        return _cover(text, [(start, end) for start, end in spans if start < end])


def texts_in(value: Any) -> list[str]:
    """The texts of a JSON value, but for those so short that masking them would garble everything."""
    if isinstance(value, dict | list):
        members = value.values() if isinstance(value, dict) else value
        return [text for member in members for text in texts_in(member)]
    return [value] if isinstance(value, str) and len(value) >= 6 else []


def _find(text: str, part: str, start: int = 0) -> Iterator[int]:
    while (start := text.find(part, start)) >= 0:
        yield start
        start += len(part)


def _whole(text: str, forms: Iterable[str]) -> Iterator[Span]:
    return ((start, start + len(form)) for form in forms for start in _find(text, form))


def _parts(text: str, form: str) -> Iterator[Span]:
    if len(form) > TELLING_LENGTH:
        for start in _find(text, form[:TELLING_LENGTH]):
            yield start, start + _alike(form, text[start : start + len(form)])
        for start in _find(text, form[-TELLING_LENGTH:]):
            end = start + TELLING_LENGTH
            yield end - _alike(form[::-1], text[max(0, end - len(form)) : end][::-1]), end


def _alike(form: str, text: str) -> int:
    """How many characters they share from the start."""
    return next((index for index, character in enumerate(text) if character != form[index]), len(text))


def _unfinished_from(text: str, form: str) -> int:
    """Where the text's ending begins to spell the form without finishing it; else the text's length."""
    starts = _find(text, form[0], max(0, len(text) - len(form) + 1))
    return next((start for start in starts if form.startswith(text[start:])), len(text))


def _cover(text: str, spans: Iterable[Span]) -> str:
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _forms(secret: str) -> set[str]:
    """A secret, each long line of it, and the password in it, as a traceback, a JSON body or a URL spells them."""
    secret = secret.strip()
    forms = {line.strip() for line in secret.splitlines() if len(line.strip()) >= 16}
    for text in {secret, *map(unquote, _PASSWORD_IN_URL.findall(secret))}:
        forms |= {text, quote(text), quote(text, safe=""), quote_plus(text), repr(text)[1:-1]}
        forms |= {repr(text.encode())[2:-1], json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}
        if len(text) >= 8:
            forms.update(_in_base64(text.encode()))
    return forms


def _in_base64(data: bytes) -> Iterator[str]:
    """Alone, and at each of the three alignments within longer data, such as the `user:password` of Basic auth."""
    yield base64.b64encode(data).decode()
    for before, first in enumerate((0, 2, 3)):  # The characters at either end share bits with the neighbours.
        yield base64.b64encode(bytes(before) + data).decode()[first : (before + len(data)) * 8 // 6]


@cache
def _own_credentials() -> frozenset[str]:
    """A password counts only as part of an address, since it may be a word as common as `postgres`."""
    database = settings.DATABASES["default"].get("PASSWORD") or ""
    passwords = [*_PASSWORD_IN_URL.findall(settings.REDIS_URL), database, quote(database, safe="")]
    long_keys = [key for key in keys() if len(key) > TELLING_LENGTH]
    return frozenset([*long_keys, *(f":{password}@" for password in passwords if password)])
