"""The `http` task. httpx is imported on first use, because every process loads the built-in tasks."""

import json as json_module
import re
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal

from django.utils.translation import gettext as _
from pydantic import AfterValidator, BeforeValidator

from engine.definition.limits import MAX_OUTPUT_BYTES, json_problem
from engine.execution.builtins.text import KEPT_BYTES, Text, storable
from engine.execution.outcomes import StepFailed
from engine.execution.outputs import encode

if TYPE_CHECKING:
    import ssl

    import httpx

_CONNECT_SECONDS = 30


def _web_address(url: str) -> str:
    if not re.match(r"https?://[^/\s]", url.strip(), re.IGNORECASE):
        raise ValueError(_("must start with http:// or https:// and a host"))
    return url.strip()


Method = Annotated[
    Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"],
    BeforeValidator(lambda method: method.upper() if isinstance(method, str) else method),
]


def http(
    url: Annotated[str, AfterValidator(_web_address)],
    method: Method | None = None,
    headers: dict[str, Text] | None = None,
    json: Any = None,
) -> dict[str, Any]:
    """Make an HTTP request: GET, or POST when `json` is given. Fails unless the status is 2xx."""
    import httpx

    method = method or ("GET" if json is None else "POST")
    # A redirect would turn a POST into a GET that seems to succeed, or take a token in a header to another host.
    follow = method in ("GET", "HEAD") and not headers
    encoded = {name.encode(): value.strip().encode() for name, value in (headers or {}).items()}
    timeout = httpx.Timeout(None, connect=_CONNECT_SECONDS)
    try:
        with httpx.stream(
            method, url, headers=encoded, json=json, timeout=timeout, follow_redirects=follow, verify=_tls()
        ) as response:
            output = _output(response)
    except httpx.LocalProtocolError:
        # Its message would repeat the header, token included.
        raise StepFailed("a header holds a line break, or another character that HTTP forbids", retry=False) from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise StepFailed(f"the {method} request failed: {type(error).__name__}: {error}") from None
    if not response.is_success:
        hint = "; it redirects, so use the final address" if response.has_redirect_location else ""
        status = f"{response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}".strip()
        raise StepFailed(f"{response.url.host} answered {method} with HTTP {status}{hint}", output)
    return output


@cache
def _tls() -> "ssl.SSLContext":
    """Loading the certificates takes far longer than a request nearby."""
    import httpx

    return httpx.create_ssl_context()


def _output(response: "httpx.Response") -> dict[str, Any]:
    data = bytearray()
    for chunk in response.iter_bytes():
        data += chunk
        if len(data) > MAX_OUTPUT_BYTES:
            break
    encoding = response.encoding or "utf-8"
    if encoding.lower() in ("gb2312", "gbk"):  # Servers use these names for the superset too, and browsers allow it.
        encoding = "gb18030"
    output: dict[str, Any] = {"status": response.status_code, "body": storable(data, encoding)}
    if "json" in response.headers.get("content-type", "").lower():
        with suppress(ValueError, RecursionError):
            output["body"] = json_module.loads(output["body"].removeprefix("\ufeff"))
    if json_problem(output):
        output["body"] = storable(data, encoding)
    if len(data) > MAX_OUTPUT_BYTES or len(encode(output)) > MAX_OUTPUT_BYTES:
        output |= {"body": storable(data[:KEPT_BYTES], encoding), "truncated": True}
    return output
