"""Learning a review's answer without polling: `/v1/wait`, and the webhook `review.answered`."""

import http.server
import json
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
from server_support import PATIENCE, POLICY, Home, eventually


@pytest.fixture
def home(tmp_path):
    with Home(tmp_path / "home") as home:
        yield home


def fill_the_waits(pool, server, token):
    """Sends five waits where four have room. When one is refused, the others are waiting."""
    server.post("/v1/authorize", token, id="a", amount="20")
    waits = [pool.submit(server.post, "/v1/wait", token, id="a", seconds=300) for _ in range(5)]
    refused = next(as_completed(waits, PATIENCE))
    assert refused.result().status_code == 503
    assert "waiting for reviews" in refused.result().text
    return [wait for wait in waits if wait is not refused]


@pytest.mark.parametrize("ending", ["approve", "deny", "revoke", "stop"])
def test_waits_leave_room_for_other_calls_and_end_with_their_cause(home, ending):
    home.configure(server={"max_connections": 8})
    agent, server = home.token("agent", "ann"), home.serve()
    with ThreadPoolExecutor(5) as pool:
        waits = fill_the_waits(pool, server, agent)
        assert server.post("/v1/authorize", agent, amount="1").json()["proceed"]
        assert not any(wait.done() for wait in waits)
        if ending == "stop":
            assert server.stop() == 0
        elif ending == "revoke":
            home.run("token", "revoke", "ann")
        else:
            home.run(ending, "a", "--by", "finance")
        answers = [wait.result() for wait in waits]
    expected = {
        "approve": (200, "held"),
        "deny": (200, "denied"),
        "revoke": (401, None),
        "stop": (200, "pending"),
    }
    assert {(it.status_code, it.json().get("state")) for it in answers} == {expected[ending]}


def test_a_wait_answers_as_show_does_and_to_the_same_callers(home):
    ann, bob, server = home.token("agent", "ann"), home.token("agent", "bob"), home.serve()
    server.post("/v1/authorize", ann, id="a", amount="20")
    server.post("/v1/authorize", ann, id="b", amount="1")
    for token, action, seconds, status in [
        (ann, "a", 1, 200),
        (ann, "b", 300, 200),
        (home.token("auditor", "aud"), "a", 0, 200),
        (bob, "a", 300, 403),
        (ann, "none", 300, 404),
        ("wrong", "a", 300, 401),
    ]:
        waited = server.post("/v1/wait", token, id=action, seconds=seconds)
        assert waited.status_code == status
        assert waited.json() == server.post("/v1/show", token, id=action).json()
    for wrong in [{"seconds": 301}, {"seconds": -1}, {"secs": 1}]:
        assert server.post("/v1/wait", ann, id="a", **wrong).status_code == 400


def test_each_ending_goes_to_the_webhook_that_names_it_and_to_no_other(home):
    received = {"/answers": [], "/usual": []}

    class Receiver(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            received[self.path].append(json.loads(body))
            self.send_response(204)
            self.end_headers()

    receiver = home.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Receiver))
    threading.Thread(target=receiver.serve_forever, daemon=True).start()
    home.callback(receiver.shutdown)
    url = f"http://127.0.0.1:{receiver.server_port}"
    home.configure(
        webhooks=[
            {"url": f"{url}/answers", "secret_env": "SECRET", "events": ["review.answered"]},
            {"url": f"{url}/usual", "secret_env": "SECRET"},
        ]
    )
    agent, server = home.token("agent", "ann"), home.serve(SECRET="a made-up secret, long enough")
    for action in ["approved", "denied", "refused"]:
        server.post("/v1/authorize", agent, id=action, amount="20", counterparty=action)
    home.run("approve", "approved", "--by", "fin")
    home.run("deny", "denied", "--by", "fin", "--note", "a private note")
    home.write_policy(POLICY + "sanctions: {counterparties: [refused]}\n")
    home.run("approve", "refused", "--by", "fin")
    home.write_policy(POLICY + "escalation: {timeout: 1s, review_timeout: 1s}\n")
    server.post("/v1/authorize", agent, id="expired", amount="20")
    assert server.post("/v1/wait", agent, id="expired", seconds=300).json()["state"] == "expired"
    home.write_policy(POLICY)
    server.post("/v1/authorize", agent, id="last", amount="20")

    eventually(lambda: len(received["/answers"]) == 4)
    assert [event["data"] for event in received["/answers"]] == [
        {"id": result, "agent": "ann", "result": result, "by": by}
        for result, by in [
            ("approved", "fin"),
            ("denied", "fin"),
            ("refused", "fin"),
            ("expired", None),
        ]
    ]
    assert "private" not in json.dumps(received)
    eventually(lambda: any(event["data"]["id"] == "last" for event in received["/usual"]))
    assert {event["type"] for event in received["/usual"]} == {"review.pending"}
