"""The server against other people's implementations: OpenAPI, Prometheus, webhooks and TLS."""

import base64
import http.server
import json
import os
import queue
import ssl
import subprocess
import threading
import urllib.error
import urllib.request

import jsonschema
import openapi_spec_validator
import pytest
import standardwebhooks
import trustme
from prometheus_client.parser import text_string_to_metric_families

PATIENCE = 90
SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()
ODD_NAME = 'a "quoted" \\ name'
POLICY = {
    "version": 1,
    "name": "standards",
    "envelopes": {
        "external": [
            {"name": "ceiling", "limit": 50, "window": "action"},
            {"name": ODD_NAME, "limit": 10, "window": "lifetime", "per": "agent"},
            {"name": "burst", "count": 100, "window": "1h"},
        ]
    },
    "rules": [
        {
            "id": "small",
            "when": {"amount": {"lte": 9}},
            "then": "APPROVE",
            "constraints": {"max_size_mb": 1.5, "max_rows": 3, "audit_required": True},
        }
    ],
}
EXPIRES = "2999-01-01T00:00:00Z"
# Each command at least once, in an order in which all succeed.
STORY = [
    (
        "register_agent",
        {"agent": "boss", "team": "t", "max_amount": "99", "expires": EXPIRES},
    ),
    (
        "register_agent",
        {"agent": "ann", "parent": "boss", "capabilities": [{"tool": "*"}]},
    ),
    ("declare_intent", {"intent": "i", "agent": "ann", "total": "99", "purpose": "p"}),
    (
        "authorize",
        {
            "id": "a",
            "agent": "ann",
            "amount": "8.5",
            "counterparty": "acme",
            "tool": "pay",
            "args": {"n": [1.5, None]},
            "risk": "write",
            "targets": [{"kind": "url", "value": "https://acme.example/x"}],
            "claims": [{"text": "t", "source": "s", "verified": True}],
        },
    ),
    ("import", {"source": "host", "request": {"id": "e", "amount": "1", "asset": "USDC"}}),
    ("holds", {}),
    ("claim", {"id": "a"}),
    ("settle", {"id": "a", "amount_atomic": 9000000, "estimated": True}),
    ("refund", {"id": "a", "amount": "1", "key": "k"}),
    ("dispute", {"id": "a"}),
    ("show", {"id": "a"}),
    ("wait", {"id": "a", "seconds": 1}),
    ("record", {"id": "a"}),
    ("authorize", {"id": "b", "amount": "20"}),
    ("authorize", {"id": "c", "amount": "20"}),
    ("authorize", {"amount": "-1"}),
    ("authorize", {"tool": "ls", "dry_run": True}),
    ("reviews", {"limit": 1}),
    ("approve", {"id": "b", "note": "fine"}),
    ("deny", {"id": "c", "by": "fin"}),
    ("status", {"agent": "ann"}),
    ("overview", {}),
    ("authorize", {"id": "d", "agent": "dan", "tool": "ls", "amount": "0.1"}),
    ("attempt", {"id": "d"}),
    ("attempts", {}),
    ("observe", {"id": "d", "source": "adapter", "observation": {"state": "applied"}}),
    ("void", {"id": "b"}),
    ("grant", {"grant": "g", "envelope": "ceiling", "extra": "5", "reason": "r"}),
    ("grants", {}),
    ("revoke_grant", {"grant": "g"}),
    ("alerts", {}),
    ("agents", {}),
    ("intents", {}),
    ("suspend_agent", {"agent": "ann"}),
    ("resume_agent", {"agent": "ann"}),
    ("revoke_agent", {"agent": "ann"}),
    ("revoke_intent", {"intent": "i"}),
    ("freeze", {"reason": "drill"}),
    ("thaw", {}),
    ("reset_clock", {}),
    ("apply", {"policy": POLICY | {"name": "next"}}),
]


class Served:
    """A state directory, with an admin's token and at most one server."""

    def __init__(self, folder):
        self.folder = folder
        self.process = None
        self.context = None
        (folder / "policy.yaml").write_text(json.dumps(POLICY))
        made = self.run(
            "token", "create", "--init", "--role", "admin", "--name", "root"
        )
        self.token = made.stdout.strip()

    def command(self, *args):
        return [os.environ["OUTLAY_BIN"], "--dir", self.folder, *args]

    def run(self, *args, **env):
        return subprocess.run(
            self.command(*args),
            capture_output=True,
            text=True,
            env=os.environ | env,
            timeout=PATIENCE,
            check=False,
        )

    def start(self, **settings):
        (self.folder / "outlay.yaml").write_text(json.dumps(settings))
        self.process = subprocess.Popen(
            self.command("serve", "--listen", "127.0.0.1:0", "--json"),
            stdout=subprocess.PIPE,
            env=os.environ | {"HOOK_SECRET": SECRET},
        )
        self.url = json.loads(self.process.stdout.readline())["url"]

    def call(self, path, fields=None):
        body = None if fields is None else json.dumps(fields).encode()
        headers = {"Authorization": f"Bearer {self.token}"}
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}),
            urllib.request.HTTPSHandler(context=self.context),
        )
        request = urllib.request.Request(self.url + path, body, headers)
        with opener.open(request, timeout=PATIENCE) as response:
            return response.read().decode()


@pytest.fixture
def served(tmp_path):
    home = Served(tmp_path)
    yield home
    if home.process:
        home.process.kill()
        home.process.communicate()


def validator(document, part):
    """For a request or a response. Any field that the document does not list is a failure."""
    schemas = {
        name: schema | {"additionalProperties": False}
        if "properties" in schema
        else schema
        for name, schema in document["components"]["schemas"].items()
    }
    schema = part["content"]["application/json"]["schema"]
    return jsonschema.Draft202012Validator(
        schema | {"components": {"schemas": schemas}}
    )


def test_real_requests_and_outcomes_fit_the_openapi_document(served):
    served.start()
    document = json.loads(served.call("/openapi.json"))
    openapi_spec_validator.validate(document)
    posts = {
        path: item["post"] for path, item in document["paths"].items() if "post" in item
    }
    assert {f"/v1/{name}" for name, _ in STORY} == set(posts)

    for name, fields in STORY:
        post = posts[f"/v1/{name}"]
        validator(document, post["requestBody"]).validate(fields)
        outcome = json.loads(served.call(f"/v1/{name}", fields))
        validator(document, post["responses"]["200"]).validate(outcome)
    for path in ["/v1/whoami", "/v1/journal", "/healthz", "/readyz", "/health"]:
        answer = document["paths"][path]["get"]["responses"]["200"]
        validator(document, answer).validate(json.loads(served.call(path)))

    settle = validator(document, posts["/v1/settle"]["requestBody"])
    for wrong in [{}, {"id": "a", "amount": 1}, {"id": "a", "amout": "1"}]:
        assert not settle.is_valid(wrong)
        with pytest.raises(urllib.error.HTTPError) as refused:
            served.call("/v1/settle", wrong)
        failure = document["components"]["responses"]["Failure"]
        validator(document, failure).validate(json.load(refused.value))
    shown = validator(document, posts["/v1/show"]["responses"]["200"])
    outcome = json.loads(served.call("/v1/show", {"id": "a"}))
    for wrong in [{"verdict": "MAYBE"}, {"amount": 9}, {"unlisted": 1}]:
        assert not shown.is_valid(outcome | wrong)


def test_prometheus_reads_the_metrics(served):
    served.start()
    for amount in ["2.5", "20", "20"]:
        served.call("/v1/authorize", {"amount": amount})
    families = text_string_to_metric_families(served.call("/metrics"))
    samples = [sample for family in families for sample in family.samples]

    def value(name, **labels):
        [found] = [
            s.value for s in samples if (s.name, s.labels) == (f"outlay_{name}", labels)
        ]
        return found

    assert value("requests_total", command="authorize", status="200") == 3
    assert value("decisions_total", verdict="APPROVE", control="policy") == 1
    assert value("command_duration_seconds_bucket", le="+Inf") == 3
    assert value("pending_reviews") == 2
    assert value("envelope_used", channel="external", envelope=ODD_NAME) == 2.5
    assert value("envelope_limit", channel="external", envelope="burst") == 100


@pytest.fixture
def authority(tmp_path):
    """A certificate for loopback, in files as Windows saves them."""
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    for name, pem in [
        ("ca.pem", authority.cert_pem),
        ("cert.pem", issued.cert_chain_pems[0]),
        ("key.pem", issued.private_key_pem),
    ]:
        (tmp_path / name).write_bytes(
            b"\xef\xbb\xbf" + pem.bytes().replace(b"\n", b"\r\n")
        )
    return authority


def test_tls_is_served_and_the_client_checks_it(served, authority):
    served.start(server={"tls": {"cert": "cert.pem", "key": "key.pem"}})
    served.context = ssl.create_default_context()
    authority.configure_trust(served.context)
    assert served.url.startswith("https://")
    assert json.loads(served.call("/v1/authorize", {"amount": "1"}))["proceed"]

    authorize = ["authorize", "--amount", "1", "--json", "--server", served.url]
    distrusted = served.run(*authorize, OUTLAY_TOKEN=served.token)
    assert json.loads(distrusted.stdout)["error"]["code"] == "unavailable"
    assert "certificate" in distrusted.stdout
    ca_file = str(served.folder / "ca.pem")
    assert (
        served.run(
            *authorize, OUTLAY_TOKEN=served.token, OUTLAY_CA_FILE=ca_file
        ).returncode
        == 0
    )


def test_a_webhook_over_tls_verifies_with_the_standards_own_library(served, authority):
    received = queue.Queue()

    class Receiver(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(204)
            self.end_headers()
            received.put((body, dict(self.headers)))

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with http.server.HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        receiver.socket = context.wrap_socket(receiver.socket, server_side=True)
        threading.Thread(target=receiver.handle_request, daemon=True).start()
        url = f"https://127.0.0.1:{receiver.server_port}/"
        served.start(
            webhooks=[{"url": url, "secret_env": "HOOK_SECRET", "ca_file": "ca.pem"}]
        )
        served.call(
            "/v1/authorize", {"id": "a", "amount": "20", "counterparty": "Müller"}
        )
        body, headers = received.get(timeout=PATIENCE)

    webhook = standardwebhooks.Webhook(SECRET)
    assert webhook.verify(body, headers)["data"]["counterparty"] == "Müller"
    with pytest.raises(standardwebhooks.WebhookVerificationError):
        webhook.verify(body.replace(b"20.0", b"21.0"), headers)
