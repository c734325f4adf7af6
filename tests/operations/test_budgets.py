"""Labels, quantities, grants and history through each way in, and under races."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import outlay
import pytest
from operations_support import CHAT, COMPLETION, HELLO, gateway, mock

PER_CUSTOMER = {"name": "each", "limit": 10, "window": "month", "per": "labels.customer"}
TOKENS = {"name": "tokens", "limit": 1000, "unit": "tokens", "window": "lifetime", "hard": True}
ECHO_SERVER = r"""sed -un 's/.*"id":\("[^"]*"\),"jsonrpc.*/{"jsonrpc":"2.0","id":\1,"result":{"content":[]}}/p'"""


def external(*envelopes):
    return {"external": list(envelopes)}


@pytest.mark.parametrize(
    ("request_", "winners"),
    [
        ({"amount": "0.25", "labels": {"customer": "acme"}}, 40),
        ({"quantities": {"tokens": 30}}, 33),
        ({"tool": "pay", "args": {"invoice": 7}}, 1),
    ],
)
def test_sixteen_processes_get_exactly_what_there_is(site, request_, winners):
    again = {"tool": "pay", "history.paid.count": {"gt": 0}}
    site.init(
        envelopes=external(PER_CUSTOMER | {"hard": True}, TOKENS),
        history={"paid": {"per": "args.invoice", "window": "90d"}},
        rules=[{"id": "again", "when": again, "then": "REJECT"}],
    )
    with ThreadPoolExecutor(16) as pool:
        batches = pool.map(site.batch, [[{"authorize": request_}] * 5] * 16)
    answers = [answer for batch in batches for answer in batch]
    assert len(answers) == 80 and all(answer["control"] != "audit" for answer in answers)
    assert sum(answer["proceed"] for answer in answers) == winners
    site.audit()


def test_a_token_fixes_a_label_and_only_an_admin_grants(site):
    site.init(envelopes=external(PER_CUSTOMER | {"required": True}))
    fixed = site.token("acme-bot", flags="--label customer=acme")
    free, admin = site.token("service"), site.token("ana", "admin")
    assert site.serve().authorize(fixed, amount="10")["proceed"]
    assert "error" in site.authorize(fixed, amount="1", labels={"customer": "invented"})
    assert not site.authorize(free, amount="1", labels={"customer": "acme"})["proceed"]
    assert site.authorize(free, amount="1")["verdict"] == "REJECT"

    grant = {"grant": "g", "envelope": "each", "bucket": "acme", "extra": "5"}
    assert site.ask("/v1/grant", free, grant)[0] == 403
    assert site.ask("/v1/grant", admin, grant)[0] == 200
    assert site.authorize(fixed, amount="5")["proceed"]
    assert "ana" in site.run("grants").stdout
    site.audit()


def test_the_gateway_counts_tokens_for_each_customer(site):
    site.init(envelopes={"internal": [TOKENS | {"per": "labels.customer"}]})
    with mock(lambda _: (200, {}, COMPLETION)) as (port, posts):
        site.write("outlay.yaml", {"gateway": gateway(f"http://127.0.0.1:{port}")})
        token, labels = site.token("service"), {"x-outlay-labels": "customer=acme, feature=search"}
        assert site.serve().ask(CHAT, token, HELLO, **labels)[0] == 200
        assert site.ask(CHAT, token, HELLO | {"max_tokens": 2000}, **labels)[0] != 200
    assert len(posts) == 1 and "x-outlay-labels" not in posts[0][1]
    status = site.json("status --channel internal --label customer=acme --quantity tokens=0")
    assert status["envelopes"]["tokens"]["used"] == 30


def test_python_holds_and_settles_a_quantity_under_a_grant(site):
    site.init(envelopes=external(TOKENS))
    with outlay.Governor(site.folder) as governor:
        assert not governor.authorize(quantities={"tokens": 1500})
        governor.grant("more", envelope="tokens", extra=500, by="ana", reason="a launch")
        with governor.spend(quantities={"tokens": 1500}, labels={"feature": "search"}) as spend:
            spend.quantities["tokens"] = 400
        governor.settle(governor.authorize(quantities={"tokens": 9}).id, quantities={"tokens": 2})
        governor.revoke_grant("more")
        reading = governor.status(quantities={"tokens": 0}).envelopes.tokens
    assert (reading.used, reading.limit) == (402, 1000)
    site.audit()


def test_a_key_from_withheld_arguments_is_not_in_a_bundle(site):
    site.init(envelopes=external(PER_CUSTOMER | {"per": "args.patient"}))
    site.batch([{"authorize": {"id": "a", "amount": "9", "args": {"patient": "Mina Lark"}}}])
    site.json("bundle a --withhold args --out a.json")
    assert "Lark" not in (site.folder / "a.json").read_text()
    assert site.run("verify a.json").stdout.startswith("DEGRADED")


def test_a_new_key_misses_no_spend_beside_traffic_and_after_a_crash_in_its_fill(site):
    total = {"name": "total", "limit": "1e9", "window": "lifetime"}
    payment = {"authorize": {"amount": "1", "labels": {"customer": "acme"}}}
    site.init(envelopes=external(total)).batch([payment] * 4000)
    site.policy(name="new.yaml", envelopes=external(total, PER_CUSTOMER | {"limit": "1e9"}))
    for life in [0.1, 0.3, 0.6]:
        with site.start("apply new.yaml") as applying:
            time.sleep(life)
            applying.kill()
        assert site.batch([payment])[0]["proceed"]
    with site.start("apply new.yaml") as applying:
        while applying.poll() is None:
            assert site.batch([payment])[0]["proceed"]
    assert applying.returncode == 0
    used = site.json("status --amount 0 --label customer=acme")["envelopes"]
    assert used["each"]["used"] == used["total"]["used"], json.dumps(used)
    site.audit()


def test_a_mapping_gives_labels_and_quantities_to_the_hook_and_the_proxy(site):
    site.init(envelopes=external(TOKENS | {"unit": "rows", "per": "labels.customer"}))
    mapping = {"labels_from": {"customer": "account.id"}, "quantities_from": {"rows": "limit"}}
    section = {"tools": [{"match": "query", **mapping}]}
    site.write("outlay.yaml", {"hook": section, "mcp": section})
    site.write("server.sh", ECHO_SERVER)

    def hook(arguments):
        done = site.run("hook --dir .", json.dumps({"tool_name": "query", "tool_input": arguments}))
        return done.returncode == 0 and not done.stdout

    def proxy(arguments):
        params = {"name": "query", "arguments": arguments}
        call = {"jsonrpc": "2.0", "id": "a", "method": "tools/call", "params": params}
        answer = json.loads(site.run("mcp -- sh server.sh", json.dumps(call) + "\n").stdout)
        return answer.get("result") == {"content": []}

    for is_allowed, customer in [(hook, "acme"), (proxy, "globex")]:
        account = {"account": {"id": customer}}
        limits = [600, 600, -1, 1.5, None, 400]
        allowed = [is_allowed(account | {"limit": limit}) for limit in limits]
        assert allowed == [True, False, False, False, False, True]
        assert not is_allowed({"limit": 1})
    site.audit()
