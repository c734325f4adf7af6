"""A state directory and its server, as an operator runs them."""

import contextlib
import http.client
import json
import os
import re
import resource
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PATIENCE = 300
APPROVE_ALL = {"id": "rest", "when": {}, "then": "APPROVE"}


class Site:
    def __init__(self, folder):
        self.folder, self.server = folder, None
        self.environment = {"PATH": os.environ["PATH"], "KEY": "made-up", "HOME": str(folder)}

    def write(self, name, content):
        """Writes a whole file at once. Anything but text is written as JSON."""
        draft = self.folder / ".draft"
        draft.write_text(content if isinstance(content, str) else json.dumps(content))
        draft.replace(self.folder / name)

    def policy(self, rules=(), name="policy.yaml", **more):
        self.write(name, {"version": 1, "name": "test", "rules": [*rules, APPROVE_ALL]} | more)

    def init(self, **policy):
        self.policy(**policy)
        self.json("init")
        return self

    def start(self, line, **options):
        command = [os.environ["OUTLAY_BIN"], *line.split()]
        return subprocess.Popen(
            command, cwd=self.folder, env=self.environment, text=True, **options
        )

    def run(self, line, stdin=""):
        pipe = subprocess.PIPE
        with self.start(line, stdin=pipe, stdout=pipe, stderr=pipe) as process:
            out, err = process.communicate(stdin, timeout=PATIENCE)
        return subprocess.CompletedProcess(line, process.returncode, out, err)

    def json(self, line, exits=(0, 2)):
        done = self.run(f"--json {line}")
        assert done.returncode in exits, done
        return json.loads(done.stdout)

    def batch(self, commands):
        lines = "".join(json.dumps(command) + "\n" for command in commands)
        return [json.loads(line) for line in self.run("batch", lines).stdout.splitlines()]

    def audit(self):
        assert self.json("audit --require-rederived", exits=(0,))["valid"]

    def peak_megabytes(self, line):
        """Runs a command to its end, under a cap that stops it before it can harm the machine."""

        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))

        process, peak = self.start(line, stdout=subprocess.DEVNULL, preexec_fn=cap), 0
        while process.poll() is None:
            peak = megabytes(process) or peak
            time.sleep(0.005)
        assert process.returncode == 0, line
        return peak

    def token(self, name, role="agent", flags=""):
        return self.json(f"token create --role {role} --name {name} {flags}")["token"]

    def serve(self):
        with (self.folder / "log").open("w") as log:
            self.server = self.start("serve --listen 127.0.0.1:0", stdout=log, stderr=log)

        def address():
            assert self.server.poll() is None, self.log()
            return re.search(r"http://(127\.0\.0\.1:\d+)\D", self.log())

        self.address = eventually(address)[1]
        return self

    def log(self):
        return (self.folder / "log").read_text()

    def send(self, path, token="", body=None, **headers):
        """Gives the connection, from which the answer is still to be read."""
        connection = http.client.HTTPConnection(self.address, timeout=PATIENCE)
        raw = body if body is None or isinstance(body, str) else json.dumps(body)
        headers |= {"authorization": f"Bearer {token}", "content-type": "application/json"}
        connection.request("GET" if body is None else "POST", path, raw, headers)
        return connection

    def ask(self, path, token="", body=None, **headers):
        """The status, and the body's text."""
        with contextlib.closing(self.send(path, token, body, **headers)) as connection:
            answer = connection.getresponse()
            return answer.status, answer.read().decode()

    def authorize(self, token, **request):
        return json.loads(self.ask("/v1/authorize", token, request)[1])

    def stop(self):
        if self.server:
            self.server.kill()
            self.server.wait()


def megabytes(process):
    """The most memory that a running process has had."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0


def eventually(look):
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


@contextlib.contextmanager
def mock(answer, tls=None):
    """A server whose status, headers and JSON come from `answer`. Gives its port and its posts."""
    posts = []

    class Handler(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            """Plays a proxy, and then the server behind it."""
            posts.append((self.path, self.headers, b""))
            self.send_response(200)
            self.end_headers()
            self.close_connection = False

        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            posts.append((self.path, self.headers, body))
            status, headers, reply = answer(self.path)
            raw = json.dumps(reply).encode()
            with contextlib.suppress(OSError):
                self.send_response(status)
                usual = {"content-type": "application/json", "content-length": str(len(raw))}
                for name, value in (usual | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(raw)

        def log_message(self, *_):
            pass

    ThreadingHTTPServer.request_queue_size = 256
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.server_port, posts
        finally:
            server.shutdown()


CHAT = "/openai/v1/chat/completions"
HELLO = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 100}
COMPLETION = {"choices": [], "usage": {"prompt_tokens": 20, "completion_tokens": 10}}


def gateway(upstream):
    prices = {"m": {"input": 1, "output": 10}}
    return {"openai": {"upstream": f"{upstream}/v1", "key_env": "KEY"}, "prices": prices}
