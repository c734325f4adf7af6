"""What the tests of the release share with the script that pinned it."""

import contextlib
import inspect
import json
import os
import re
import shlex
import shutil
import subprocess
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

PINNED = Path(__file__).parent / "pinned"
PATIENCE = 180

# The outbox knows a webhook by its URL, so the stored one can be delivered only to this port.
WEBHOOK_PORT = 28402
WEBHOOK_SECRET = "whsec_" + "c2VjcmV0" * 4
WEBHOOK_SETTINGS = (
    f"webhooks: [{{url: 'http://127.0.0.1:{WEBHOOK_PORT}/in', secret_env: HOOK_SECRET}}]"
)


class Sandbox:
    """A folder with a state directory `home`, and a binary to run there."""

    def __init__(self, folder: Path, binary: list[str]) -> None:
        self.folder, self.binary = folder, binary
        self.home = folder / "home"
        self.environment = {
            "PATH": os.environ["PATH"],
            "OUTLAY_DIR": str(self.home),
            "HOOK_SECRET": WEBHOOK_SECRET,
            "MODEL_KEY": "made-up",
        }

    def restore(self) -> "Sandbox":
        """Copies in all that the release stored."""
        shutil.copytree(PINNED, self.folder, dirs_exist_ok=True)
        (self.home / "state").rename(self.home / ".outlay")
        for secret in [*(self.home / ".outlay").iterdir(), *(self.folder / "witness").iterdir()]:
            secret.chmod(0o700)
        return self

    def run(self, line: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*self.binary, *shlex.split(line)],
            input=stdin,
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )

    def json(self, line: str, exits: tuple[int, ...] = (0,)) -> Any:
        done = self.run(f"--json {line}")
        assert done.returncode in exits, f"{line}: {done.stdout}{done.stderr}"
        return json.loads(done.stdout)

    @contextlib.contextmanager
    def listening(self, line: str) -> Iterator[str]:
        """Runs `serve` or `witness` on a free port, and gives its URL."""
        log = self.folder / "listening.log"
        args = [*self.binary, *shlex.split(line), "--listen", "127.0.0.1:0"]
        with (
            log.open("w") as out,
            subprocess.Popen(
                args, cwd=self.folder, env=self.environment, stdout=out, stderr=out
            ) as process,
        ):

            def url() -> re.Match[str] | None:
                assert process.poll() is None, log.read_text()
                return re.search(r"http://127\.0\.0\.1:\d+(?=\D)", log.read_text())

            try:
                yield eventually(url)[0]
            finally:
                process.terminate()

    def answer(self, step: dict[str, Any], server: str) -> dict[str, Any]:
        """Takes one step of a session: a command line, or a request to the server."""
        if "run" in step:
            done = self.run(step["run"].replace("SERVER", server), step.get("stdin", ""))
            return {
                "exit": done.returncode,
                "lines": list(map(json.loads, done.stdout.splitlines())),
            }
        status, body = request(server + step["path"], step["token"], step.get("body"))
        return {"status": status, "lines": [json.loads(body)]}


def request(url: str, token: str, body: object = None) -> tuple[int, str]:
    data = None if body is None else json.dumps(body).encode()
    asked = urllib.request.Request(url, data, {"authorization": f"Bearer {token}"})
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        answer = direct.open(asked, timeout=PATIENCE)
    except urllib.error.HTTPError as refusal:
        answer = refusal
    with answer:
        return answer.status, answer.read().decode()


def parameters(function: Callable[..., Any]) -> list[list[Any]]:
    """Each parameter's name and kind, and whether a caller may leave it out."""
    listed = inspect.signature(function).parameters.values()
    return [
        [own.name, own.kind.name, own.default is not own.empty or "VAR" in own.kind.name]
        for own in listed
    ]


def eventually(look: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


@contextlib.contextmanager
def receiver(port: int, status: int, reply: object = None) -> Iterator[tuple[int, list[Any]]]:
    """A server that always answers alike. It gives its port, and each post's headers and body."""
    posts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            posts.append((dict(self.headers), self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.server_port, posts
        finally:
            server.shutdown()
