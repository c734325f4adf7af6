"""A state directory with real servers on it, for the tests in this folder."""

import contextlib
import json
import os
import socket
import subprocess
import time

import httpx

PATIENCE = 60
POLICY = """
version: 1
name: served
rules:
  - {id: large, when: {amount: {gte: 10}}, then: REVIEW, reason: ten or more}
  - {id: small, when: {amount: {lt: 10}}, then: APPROVE}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def eventually(read, patience=PATIENCE):
    """The first true value that `read` gives."""
    deadline = time.monotonic() + patience
    while not (value := read()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


class Server:
    def __init__(self, process, log):
        self.process, self.log = process, log
        started = process.stdout.readline()
        assert "url" in json.loads(started), started
        self.url = json.loads(started)["url"]
        self.http = httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False)

    def get(self, path, token):
        return self.http.get(path, headers={"Authorization": f"Bearer {token}"})

    def post(self, path, token, headers=None, **fields):
        headers = {"Authorization": f"Bearer {token}"} | (headers or {})
        return self.http.post(path, json=fields, headers=headers)

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)


class Home(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.command = [os.environ["OUTLAY_BIN"], "--dir", str(folder), "--json"]
        folder.mkdir()
        self.write_policy(POLICY)
        self.run("init")

    def write_policy(self, text):
        (self.folder / "policy.yaml").write_text(text)

    def configure(self, **settings):
        (self.folder / "outlay.yaml").write_text(json.dumps(settings))

    def run(self, *args):
        done = subprocess.run(
            [*self.command, *args], capture_output=True, env={}, timeout=PATIENCE, check=False
        )
        return json.loads(done.stdout)

    def token(self, role, name):
        return self.run("token", "create", "--role", role, "--name", name)["token"]

    def serve(self, port=0, **env):
        log = self.folder.parent / f"server-{time.monotonic_ns()}.log"
        process = subprocess.Popen(
            [*self.command, "serve", "--listen", f"127.0.0.1:{port}"],
            stdout=subprocess.PIPE,
            stderr=self.enter_context(log.open("w")),
            env=env,
        )
        self.enter_context(process)
        self.callback(process.kill)
        server = Server(process, log)
        self.callback(server.http.close)
        return server
