import json
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from engine.definition.limits import MAX_OUTPUT_BYTES, json_problem
from engine.execution.catalog import catalog
from engine.execution.outcomes import AwaitApproval, CallWorkflow, StepFailed


def call(task, **arguments):
    return catalog().tasks[task].call(arguments)


def failure(task, **arguments):
    with pytest.raises(StepFailed) as caught:
        call(task, **arguments)
    return caught.value


def fits(output):
    return json_problem(output) is None and len(json.dumps(output)) <= MAX_OUTPUT_BYTES


def test_the_small_tasks():
    assert call("noop") is call("assert", that=True) is None
    failed = failure("assert", that=False, message="no rows")
    assert (failed.reason, failed.retry) == ("no rows", False)
    assert call("approval", message="go?", approvers="ops") == AwaitApproval("go?", "ops")
    assert call("workflow", name="child") == CallWorkflow("child", {})


def test_shell_logs_both_streams_and_keeps_stdout(capfd):
    assert call("shell", command="echo 你好; echo warning >&2") == {"exit_code": 0, "stdout": "你好\n"}
    assert capfd.readouterr() == ("你好\n", "warning\n")


def test_shell_logs_while_the_command_runs(capfd):
    watch = "import os, time\nprint('early', flush=True)\nwhile not os.fstat(2).st_size: time.sleep(0.01)"
    errors = os.dup(2)
    os.dup2(1, 2)  # as in a worker, so the command can see its own line reach the log
    try:
        call("shell", command=[sys.executable, "-c", "import signal; signal.alarm(30)\n" + watch])
    finally:
        os.dup2(errors, 2)
        os.close(errors)
    assert capfd.readouterr().out == "early\n"


def test_a_list_runs_with_no_shell_and_values_become_text(tmp_path):
    assert call("shell", command=["echo", "$HOME; true", 3, 1.5, True])["stdout"] == "$HOME; true 3 1.5 true\n"
    env = {"A": 1, "B": None, "C": ["x"]}
    assert (
        call("shell", command='echo "$A|$B|$C"; pwd', env=env, cwd=str(tmp_path))["stdout"] == f'1||["x"]\n{tmp_path}\n'
    )
    assert call("shell", command=True)["exit_code"] == 0


def test_stdin_is_empty_unless_given_and_need_not_be_read():
    assert call("shell", command="cat")["stdout"] == ""
    assert call("shell", command="head -c 3", stdin="x" * 1_000_000)["stdout"] == "xxx"


def test_shell_inherits_none_of_our_credentials(monkeypatch):
    for name in ("DATABASE_URL", "REDIS_URL", "SECRET_KEY", "TICKWORK_X", "PGPASSWORD", "CELERY_X", "DJANGO_X"):
        monkeypatch.setenv(name, "marker-secret")
    monkeypatch.setenv("ORDINARY", "kept")
    lines = call("shell", command="env | grep -E 'marker|^ORDINARY|^PGUSER' | sort", env={"PGUSER": "mine"})["stdout"]
    assert lines == "ORDINARY=kept\nPGUSER=mine\n"


def test_shell_failures_say_why_and_carry_the_output():
    failed = failure("shell", command="echo partial; exit 3")
    assert "exit code 3" in failed.reason
    assert (failed.output, failed.retry) == ({"exit_code": 3, "stdout": "partial\n"}, True)
    assert "signal 9" in failure("shell", command="kill -9 $$").reason
    assert "absent-program" in failure("shell", command=["absent-program"]).reason
    assert "/absent-folder" in failure("shell", command="true", cwd="/absent-folder").reason


def test_shell_returns_while_a_background_child_holds_its_stdout():
    pid = int(call("shell", command="sleep 300 & echo $!")["stdout"])
    os.kill(pid, signal.SIGKILL)  # raises if the call had waited for it


def test_chatty_or_binary_output_keeps_a_tail_that_can_be_stored(capfdbinary):
    output = call("shell", command=r"head -c 3000000 /dev/zero; printf '\377end'")
    assert fits(output)
    assert output["truncated"]
    assert output["stdout"].endswith("\ufffd\ufffdend")
    assert len(capfdbinary.readouterr().out) == 3_000_004


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        echo = json.dumps([self.command, self.headers.get("x-n"), json.loads(sent or "null")]).encode()
        status, kind, body = {
            "/echo": (200, "application/json", echo),
            "/gbk": (200, "text/plain; charset=gbk", "订单".encode("gbk")),
            "/gb2312": (200, "text/plain; charset=GB2312", "镕".encode("gbk")),
            "/large": (200, "application/json", json.dumps(["订单" * 150_000], ensure_ascii=False).encode()),
            "/odd-charset": (200, "text/plain; charset=hex", b"text"),
            "/nan": (200, "application/json", b"[NaN]"),
            "/down": (503, "application/problem+json", b'{"why": "busy"}'),
            "/moved": (302, "text/plain", b""),
            "/endless": (200, "text/plain", b"\0" * 65536),
        }[self.path]
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("location", "/echo")
        self.end_headers()
        with suppress(OSError):
            for _ in range(1000 if self.path == "/endless" else 1):
                self.wfile.write(body)

    do_POST = do_PUT = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_http_sends_and_parses_json(site):
    assert call("http", url=f"{site}/echo") == {"status": 200, "body": ["GET", None, None]}
    assert call("http", url=f"{site}/echo", json={"a": 1}, headers={"X-N": 5})["body"] == ["POST", "5", {"a": 1}]
    assert call("http", url=f"{site}/echo", method="put")["body"][0] == "PUT"


@pytest.mark.parametrize(
    ("path", "body"), [("gbk", "订单"), ("gb2312", "镕"), ("nan", "[NaN]"), ("odd-charset", "text")]
)
def test_http_keeps_other_bodies_as_text(site, path, body):
    assert call("http", url=f"{site}/{path}")["body"] == body


def test_http_keeps_a_large_body_that_fits_in_an_output(site):
    assert call("http", url=f"{site}/large") == {"status": 200, "body": ["订单" * 150_000]}


def test_http_bounds_the_body(site):
    output = call("http", url=f"{site}/endless")
    assert output["truncated"]
    assert fits(output)


def test_http_fails_unless_2xx_and_carries_the_answer(site):
    failed = failure("http", url=f"{site}/down")
    assert "503" in failed.reason
    assert failed.output == {"status": 503, "body": {"why": "busy"}}


def test_http_follows_a_redirect_only_when_nothing_is_lost_or_leaked(site):
    assert call("http", url=f"{site}/moved")["status"] == 200
    assert "redirects" in failure("http", url=f"{site}/moved", json={}).reason
    assert "redirects" in failure("http", url=f"{site}/moved", headers={"X-Token": "t"}).reason


def test_http_failures_do_not_repeat_credentials(site):
    assert "marker" not in failure("http", url=f"{site}/echo", headers={"X-Token": "marker\nx"}).reason
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        reason = failure("http", url=f"http://user:marker@127.0.0.1:{closed.getsockname()[1]}/?key=marker").reason
    assert "ConnectError" in reason
    assert "marker" not in reason
