"""A ledger, a destination, and a line to the store that can be cut."""

import contextlib
import json
import os
import re
import socket
import socketserver
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

PATIENCE = 120


def eventually(look):
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class Destination(ThreadingHTTPServer):
    """Answers as an MCP server and as a model would, and counts the effects."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Effect)
        self.behaviour, self.reached, self.on_request = "answers", 0, lambda: None
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    @property
    def url(self):
        # It speaks no TLS, so the handshake fails.
        scheme = "https" if self.behaviour == "is untrusted" else "http"
        return f"{scheme}://127.0.0.1:{self.server_port}"

    def verify_request(self, *_):
        return self.behaviour != "is untrusted"


class Effect(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if asked.get("method") != "tools/list":
            self.server.reached += 1
            self.server.on_request()
            if self.server.behaviour == "hangs up":
                return
        answer = {
            "jsonrpc": "2.0",
            "id": asked.get("id"),
            "result": {"tools": [], "content": []},
            "choices": [{"message": {"content": "APPROVE"}}],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1},
        }
        body = json.dumps(answer).encode()
        with contextlib.suppress(OSError):
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Line(socketserver.ThreadingTCPServer):
    """Carries bytes to a port until it is cut."""

    daemon_threads = True

    def __init__(self, port, crash):
        super().__init__(("127.0.0.1", 0), None)
        self.target, self.crash, self.port = port, crash, self.server_address[1]
        self.is_cut, self.knocks, self.ends = False, 0, []
        self.crash_at, self.on_third_knock = None, lambda: None
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def cut(self):
        self.is_cut = True
        for end in self.ends:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def mend(self):
        self.is_cut = False

    def finish_request(self, near, _):
        if self.is_cut:
            self.knocks += 1
            return self.on_third_knock() if self.knocks == 3 else None
        with socket.create_connection(("127.0.0.1", self.target)) as far:
            self.ends += [near, far]
            threading.Thread(target=self.carry, args=[far, near], daemon=True).start()
            self.carry(near, far)

    def carry(self, source, sink):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if self.crash_at and self.crash_at in data:
                    self.crash()
                    break
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)


class World:
    """The operator works in `home`. The way in has `folder`, and reaches the store by the line."""

    def __init__(self, root):
        self.home, self.folder = root / "home", root / "way"
        self.destination, self.line = Destination(), None
        self.processes, self.runner, self.gateway = [], None, None
        self.env = {"PATH": os.environ["PATH"], "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
        self.operator = {}

    def open(self, way, rule, is_remote, database=None):
        rules = [
            {"id": "asked", "when": {"tool": "question"}, "then": "APPROVE"},
            {"id": "tried", "when": {"tool": "advisor"} if way.name == "advisor" else {}} | rule,
        ]
        policy = json.dumps({"version": 1, "name": "contract", "rules": rules})
        settings = way.settings(self.destination.url)
        if not is_remote and not database:
            self.folder = self.home
        for folder in {self.home, self.folder}:
            folder.mkdir()
            (folder / "policy.yaml").write_text(policy)
        stored = {"store": database} if database else {}
        (self.home / "outlay.yaml").write_text(json.dumps(settings | stored))
        self.run("init")
        self.token = self.make_token("agent", "default", "--may-release")
        if database:
            port = urlsplit(database).port
            self.line = Line(port, self.crash)
            stored = {"store": database.replace(str(port), str(self.line.port))}
        (self.folder / "outlay.yaml").write_text(json.dumps(settings | stored))
        self.env["OUTLAY_DIR"] = str(self.folder)
        if is_remote:
            url = self.serve(self.home)
            self.operator = {"OUTLAY_SERVER": url, "OUTLAY_TOKEN": self.make_token("admin", "olga")}
            self.line = Line(urlsplit(url).port, self.crash)
            self.env["OUTLAY_SERVER"] = f"http://127.0.0.1:{self.line.port}"
            self.env["OUTLAY_TOKEN"] = self.token

    def make_token(self, role, name, *flags):
        return self.run("token", "create", "--role", role, "--name", name, *flags)["token"]

    def serve(self, folder):
        log = folder / "log"
        with log.open("w") as file:
            command = [os.environ["OUTLAY_BIN"], "--dir", folder, "serve", "--listen", "127.0.0.1:0"]
            self.processes.append(subprocess.Popen(command, stdout=file, stderr=file, env={}))
        return eventually(lambda: re.search(r"http://127.0.0.1:\d+", log.read_text()))[0]

    def act(self, *command, text=""):
        """Runs the way in to its end, and gives what it printed and how it ended."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.runner = subprocess.Popen(command, env=self.env, cwd=self.folder, text=True, **pipes)
        self.processes.append(self.runner)
        return self.runner.communicate(text, PATIENCE)[0], self.runner.returncode

    def crash(self):
        self.runner.kill()
        self.runner.wait(PATIENCE)

    def output(self, *args, env=None):
        command = [os.environ["OUTLAY_BIN"], "--dir", self.home, *args]
        done = subprocess.run(command, capture_output=True, env=env or {}, check=False)
        assert done.returncode == 0, done
        return done.stdout

    def run(self, *args, env=None):
        return json.loads(self.output(*args, "--json", env=env))

    def actions(self):
        entries = [json.loads(line) for line in self.output("export").splitlines()]
        ids = [entry["body"]["request"]["id"] for entry in entries if entry["kind"] == "authorize"]
        return [action for id in ids if (action := self.run("show", id)).get("tool") != "question"]

    def only_action(self):
        (action,) = self.actions()
        return action

    def unresolved(self):
        listed = self.run("reconcile", "--list", env=self.operator)
        return [action["id"] for action in listed["actions"]]

    def expect_to_reconcile(self):
        action = self.only_action()
        assert (action["state"], self.destination.reached) == ("held", 1)
        assert self.unresolved() == [action["id"]]
        finding = ["--as", "applied", "--by", "olga"]
        assert self.run("reconcile", action["id"], *finding, env=self.operator)["state"] == "settled"

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait(PATIENCE)
        for server in filter(None, [self.destination, self.line]):
            server.shutdown()
            server.socket.close()
