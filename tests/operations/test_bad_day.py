"""A server stays fair while one token floods it, and says when it cannot decide."""

import contextlib
import json
import signal
import ssl
import subprocess
import threading

from operations_support import (
    CHAT,
    COMPLETION,
    HELLO,
    PATIENCE,
    eventually,
    gateway,
    mock,
)

SECRET = "whsec_" + "c2VjcmV0" * 4
ASK_A_PERSON = [{"id": "large", "when": {"amount": {"gt": 10}}, "then": "REVIEW"}]


@contextlib.contextmanager
def stalled_provider(site, **server):
    done = threading.Event()
    with mock(lambda _: (done.wait(PATIENCE) and 200, {}, COMPLETION)) as (port, posts):
        site.write("outlay.yaml", {"gateway": gateway(f"http://127.0.0.1:{port}"), "server": server})
        try:
            yield posts
        finally:
            done.set()


def test_others_are_answered_during_a_flood_and_revoking_ends_its_calls(site):
    site.init()
    flood, other, admin = site.token("flood"), site.token("other"), site.token("ana", "admin")
    with stalled_provider(site, max_connections=20) as posts:
        site.serve()
        calls = []
        for _ in range(20):
            calls.append(site.send(CHAT, flood, HELLO))
            eventually(lambda: len(posts) == len(calls))
        assert site.ask(CHAT, flood, HELLO)[0] == 503
        assert site.authorize(other, amount="1")["proceed"]
        assert site.ask("/healthz")[0] == 200
        assert site.ask("/v1/freeze", admin, {})[0] == 200
        site.json("token revoke flood")
        assert all(call.getresponse().status >= 400 for call in calls)


def test_a_stop_tells_the_callers_whom_it_cuts_off(site):
    token = site.init().token("ada")
    with stalled_provider(site, grace="1s") as posts:
        call = site.serve().send(CHAT, token, HELLO)
        eventually(lambda: posts)
        site.server.terminate()
        answer = call.getresponse()
        assert answer.status == 503 and "stop" in answer.read().decode()
        assert site.server.wait(PATIENCE) == 1


def test_one_token_fills_neither_the_queue_nor_the_journal_for_the_others(site):
    refuse = {"id": "no", "when": {"tool": "junk"}, "then": "REJECT"}
    site.init(rules=[refuse, *ASK_A_PERSON], escalation={"max_pending": 20})
    site.write("outlay.yaml", {"server": {"journal_mb_per_hour": 2}})
    asker, writer, other = map(site.token, ["asker", "writer", "other"])
    admin = site.token("ana", "admin")
    site.serve()
    asked = [site.ask("/v1/authorize", asker, {"amount": "50"})[0] for _ in range(25)]
    junk = {"tool": "junk", "args": {"text": "x" * 500_000}}
    written = [site.ask("/v1/authorize", writer, junk)[0] for _ in range(8)]
    assert (asked[0], asked[-1], written[0], written[-1]) == (200, 429, 200, 429)
    assert site.authorize(other, amount="50")["state"] == "pending"
    assert len(site.run("export").stdout) < 3_500_000
    counted = f'outlay_over_share_total{{of="journal"}} {written.count(429)}'
    assert counted in site.ask("/metrics", admin)[1]


def test_it_is_not_ready_while_it_cannot_decide(site):
    site.init().write("outlay.yaml", {"server": {"log": "errors"}})
    agent, admin = site.token("ada"), site.token("ana", "admin")
    assert site.serve().ask("/readyz")[0] == 200
    site.write("policy.yaml", "version: 1\nname: test\nrulez: []\n")
    eventually(lambda: site.ask("/readyz")[0] == 503)
    assert not site.authorize(agent, amount="1").get("proceed")
    assert "outlay_ready 0" in site.ask("/metrics", admin)[1]
    eventually(lambda: "rulez" in site.log())
    site.policy()
    eventually(lambda: site.ask("/readyz")[0] == 200)
    (site.folder / ".outlay/ledger.db-wal").unlink()
    assert not site.authorize(agent, amount="1").get("proceed")
    eventually(lambda: site.ask("/readyz")[0] == 503)


def test_sighup_reloads_settings_and_keeps_the_old_ones_if_the_new_are_bad(site):
    token = site.init().token("ada")
    large = {"amount": "1", "purpose": "x" * 3000}
    assert site.serve().ask("/v1/authorize", token, large)[0] == 200
    for server, event in [({"max_body_bytes": 2048}, "reloaded"), ({"lisen": 1}, "reload-failed")]:
        site.write("outlay.yaml", {"server": server})
        site.server.send_signal(signal.SIGHUP)
        eventually(lambda event=event: event in site.log())
        assert site.ask("/v1/authorize", token, large)[0] == 413
    assert site.authorize(token, amount="1")["proceed"]


def test_a_webhook_that_asks_for_patience_or_is_gone_is_left_alone(site):
    answers = {"/busy": (429, {"retry-after": "600"}), "/gone": (410, {}), "/broken": (500, {})}
    with mock(lambda path: (*answers[path], {})) as (port, posts):
        hooks = [{"url": f"http://127.0.0.1:{port}{path}", "secret_env": "S"} for path in answers]
        site.init(rules=ASK_A_PERSON).write("outlay.yaml", {"webhooks": hooks})
        site.environment["S"] = SECRET
        site.serve().json("authorize --amount 50")

        def count(path):
            return sum(post[0] == path for post in posts)

        # The broken one shows when the others would have been tried again.
        eventually(lambda: count("/broken") >= 3)
        assert (count("/busy"), count("/gone")) == (1, 1)


def test_the_gateway_trusts_a_private_authority_only_when_told_to(site):
    for line in [
        "req -x509 -subj /CN=authority -keyout ca.key -out ca.pem",
        (
            "req -x509 -subj /CN=provider -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key"
            " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        ),
    ]:
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        subprocess.run(["openssl", *line.split(), *key], cwd=site.folder, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(site.folder / "cert.pem", site.folder / "key.pem")
    token = site.init().token("ada")
    with mock(lambda _: (200, {}, COMPLETION), tls) as (port, _):
        site.write("outlay.yaml", {"gateway": gateway(f"https://127.0.0.1:{port}")})
        assert site.serve().ask(CHAT, token, HELLO)[0] == 502
        assert site.json("holds")["holds"] == []
        site.stop()
        site.environment["OUTLAY_CA_FILE"] = "ca.pem"
        status, body = site.serve().ask(CHAT, token, HELLO)
        assert (status, json.loads(body)) == (200, COMPLETION)


def test_the_gateway_goes_through_the_proxy_that_the_environment_names(site):
    token = site.init().token("ada")
    site.write("outlay.yaml", {"gateway": gateway("http://provider.invalid")})
    with mock(lambda _: (200, {}, COMPLETION)) as (port, posts):
        site.environment["HTTPS_PROXY"] = f"http://user:secret@127.0.0.1:{port}"
        assert site.serve().ask(CHAT, token, HELLO)[0] == 200
    (tunnel, headers, _), (path, _, _) = posts
    assert (tunnel.split(":")[0], path) == ("provider.invalid", "/v1/chat/completions")
    assert headers["proxy-authorization"] == "Basic dXNlcjpzZWNyZXQ="
