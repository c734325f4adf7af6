"""A state directory, a server and the official SDKs, for the gateway and the advisor."""

import contextlib
import http.client
import json
import os
import socket
import subprocess
from decimal import Decimal

import anthropic
import openai
import pytest
from provider import KEY, PATIENCE, Provider, wait_until

PRICES = {
    "m": {
        "input": 3,
        "output": 15,
        "cached_input": "0.30",
        "cache_write": "3.75",
        "max_output_tokens": 8192,
    },
    "long": {"input": 1, "output": 1, "above": {"200000": {"input": 2}}},
    "embedder": {"input": "0.02"},
    "free": {"input": 0, "output": 0},
}


class Home:
    """A state directory with one budget for model calls."""

    def __init__(self, folder):
        self.folder = folder
        self.server = None
        self.run("init")
        self.policy()

    def policy(self, limit="1", rules=(), **more):
        envelopes = {"internal": [{"name": "models", "limit": limit, "window": "lifetime"}]}
        rules = [*rules, {"id": "rest", "when": {}, "then": "APPROVE"}]
        policy = {"version": 1, "name": "test", "envelopes": envelopes, "rules": rules} | more
        (self.folder / "policy.yaml").write_text(json.dumps(policy))

    def settings(self, **sections):
        (self.folder / "outlay.yaml").write_text(json.dumps(sections))

    def command(self, *args):
        return [os.environ["OUTLAY_BIN"], "--dir", self.folder, *args]

    def attempt(self, *args, key=KEY, **options):
        env = os.environ | {"PROVIDER_KEY": key}
        return subprocess.run(
            self.command(*args),
            capture_output=True,
            text=True,
            env=env,
            timeout=PATIENCE,
            check=False,
            **options,
        )

    def run(self, *args):
        done = self.attempt(*args, "--json")
        assert done.returncode in (0, 2), done.stdout + done.stderr
        return json.loads(done.stdout)

    def token(self, name="ada", role="agent", *flags):
        return self.run("token", "create", "--role", role, "--name", name, *flags)["token"]

    def serve(self):
        self.key = self.token()
        port = self.free_port()
        self.url = f"http://127.0.0.1:{port}"
        with (self.folder / "log").open("w") as log:
            command = self.command("serve", "--listen", f"127.0.0.1:{port}")
            self.server = subprocess.Popen(
                command, stdout=log, stderr=log, env=os.environ | {"PROVIDER_KEY": KEY}
            )
        self.wait_until(lambda: self.server.poll() is not None or "listening" in self.log())
        assert self.server.poll() is None, self.log()
        self.openai = openai.OpenAI(
            base_url=f"{self.url}/openai/v1", api_key=self.key, timeout=PATIENCE
        )
        self.anthropic = anthropic.Anthropic(
            base_url=f"{self.url}/anthropic", api_key=self.key, timeout=PATIENCE
        )
        return self

    def post(self, path, body, **headers):
        """The status and the body's text, with no SDK in between."""
        raw = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {
            "authorization": f"Bearer {self.key}",
            "content-type": "application/json",
        } | headers
        with self.connect() as connection:
            connection.request("POST", path, raw, headers)
            answer = connection.getresponse()
            return answer.status, answer.read().decode()

    def connect(self):
        return contextlib.closing(
            http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=PATIENCE)
        )

    def log(self):
        return (self.folder / "log").read_text()

    def journal(self):
        return self.attempt("export").stdout

    def used(self):
        status = self.run("status", "--channel", "internal", "--amount", "0")
        return Decimal(status["envelopes"]["models"]["used"])

    def holds(self):
        return self.run("holds")["holds"]

    def action(self, response):
        return self.run("show", response.headers["x-outlay-id"])

    def stop(self):
        if self.server:
            self.server.terminate()
            try:
                self.server.wait(PATIENCE)
            finally:
                self.server.kill()

    wait_until = staticmethod(wait_until)

    @staticmethod
    def free_port():
        with socket.create_server(("127.0.0.1", 0)) as listener:
            return listener.getsockname()[1]


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path)
    yield home
    home.stop()
    assert home.run("audit")["valid"]


@pytest.fixture
def provider(home):
    """It stops before the server does, so that no call is left waiting for it."""
    provider = Provider()
    yield provider
    provider.stop()


@pytest.fixture
def configure(home, provider):
    """Points both of the gateway's providers at `url`."""

    def configure(url=provider.url, each=None, server=None, **more):
        each = {"key_env": "PROVIDER_KEY"} | (each or {})
        providers = {
            "openai": {"upstream": f"{url}/v1"} | each,
            "anthropic": {"upstream": url} | each,
        }
        home.settings(gateway=providers | {"prices": PRICES} | more, server=server)
        return home

    return configure


@pytest.fixture
def gateway(configure):
    return configure().serve()
