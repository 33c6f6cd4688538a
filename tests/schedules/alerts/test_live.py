from engine.models import Alert
from tests.harness import wait_for
from tests.harness.inboxes import Mailbox, Webhook
from tests.harness.inner_web import answer_in_process
from tests.harness.runs import launch, save, shell, step


def test_alerts_go_out_once_from_two_beats_past_a_hung_service_and_with_no_worker(make_stack, settings):
    stack = make_stack(env={"TICKWORK_LEASE_SECONDS": "2", "TICKWORK_PUBLIC_URL": "http://jobs.example.com/"})
    answer_in_process(stack, settings)
    worker = stack.start("worker", "-c", "1", env={"TICKWORK_LEASE_SECONDS": "3"})
    stack.start("beat")
    stack.start("beat", env={"TICKWORK_EMBED_ENGINE": "false"})
    stack.wait_healthy()
    with Webhook() as hook, Webhook() as hung, Mailbox() as mailbox:
        hung.open.clear()
        hook.status = 503
        channels = {"hung": hung, "hook": hook, "mail": mailbox}
        for name, server in channels.items():
            body = {"name": name, "url": server.address, "worker_alerts": name == "hook"}
            stack.api.post("/api/channels", json=body).raise_for_status()
        child = save(stack, [shell("load", "seq 1000; echo disk full; exit 3")], "child")
        failed = launch(
            stack, [step("call", "workflow", with_={"name": child})], name="nightly", on_failure=[*channels]
        )
        waiting = launch(
            stack, [step("ask", "approval", with_={"message": "Go?"})], name="rollout", on_failure=["hook"]
        )
        failed.wait()
        waiting.wait_step("ask", "RUNNING")
        worker.kill()
        wait_for(lambda: hung.seen and "nightly" in str(hook.seen) and mailbox.taken)
        assert not Alert.objects.get(channel__name="hook", kind="failure").sent_at
        hook.status = 200
        wait_for(lambda: len(hook.taken) == 3)
        worker.start()
        wait_for(lambda: len(hook.taken) == 4)

    messages = dict(zip(hook.titles, (body["message"] for body in hook.taken), strict=True))
    assert set(messages) == {
        "nightly failed",
        "rollout is waiting for approval",
        "No worker is alive",
        "A worker is alive again",
    }
    assert messages["rollout is waiting for approval"].startswith("ask: Go?\n")
    [mail] = mailbox.taken
    for text in (messages["nightly failed"], mail.get_content()):
        assert "load: the command ended with exit code 3" in text
        assert f"http://jobs.example.com/admin/engine/run/{failed.id}/change/" in text
        assert text.split()[-4:] == ["999", "1000", "disk", "full"]
