"""Reads environment variables strictly. django-environ takes "1y" for 1.0, and any unknown word for false."""

import os
import re
from contextlib import suppress
from math import isfinite

_SWITCHES = dict.fromkeys(("true", "yes", "y", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "n", "off", "0"), False
)


def number(name: str, default: float) -> float:
    text = _text(name)
    with suppress(ValueError):
        if isfinite(value := float(text or default)):
            return value
    raise ValueError(f'{name} must be a number with no unit, such as {default}, not "{text}"')


def whole_number(name: str, default: int) -> int:
    text = _text(name)
    with suppress(ValueError):
        return int(text or default)
    raise ValueError(f'{name} must be a whole number, such as {default}, not "{text}"')


def switch(name: str, default: bool) -> bool:
    text = _text(name)
    if text and text.lower() not in _SWITCHES:
        raise ValueError(f'{name} must be true or false, not "{text}"')
    return _SWITCHES.get(text.lower(), default)


def words(name: str) -> list[str]:
    return re.findall(r"[^,\uff0c\s]+", _text(name))


def _text(name: str) -> str:
    return os.environ.get(name, "").strip()
