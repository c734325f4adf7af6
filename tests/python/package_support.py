"""What the tests of the Python package share."""

import contextlib
import json
import os
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PATIENCE = 180
ROOT = Path(__file__).parents[2]


def write_policy(folder, limit="100", **more):
    """Approves up to 5 and whatever has no amount, and asks a person about the rest."""
    policy = {
        "version": 1,
        "name": "test",
        "envelopes": {
            "external": [{"name": "all", "limit": limit, "window": "lifetime", "hard": True}]
        },
        "sanctions": {"counterparties": ["bad-co"]},
        "rules": [
            {"id": "small", "when": {"amount": {"lte": 5}}, "then": "APPROVE"},
            {"id": "free", "when": {"amount": {"state": "absent"}}, "then": "APPROVE"},
        ],
    }
    (folder / "policy.yaml").write_text(json.dumps(policy | more))


def used(gov):
    return gov.status(amount="0").envelopes["all"].used


def command(folder, *args):
    return [os.environ["OUTLAY_BIN"], "--dir", folder, *args, "--json"]


def cli(folder, *args):
    done = subprocess.run(command(folder, *args), capture_output=True, timeout=PATIENCE, check=True)
    return json.loads(done.stdout)


def eventually(look):
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def next_review(gov):
    return eventually(lambda: gov.reviews().reviews)[0].id


@contextlib.contextmanager
def running(args, **options):
    with subprocess.Popen(args, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def serving(answer):
    """The URL of a loopback server. `answer(headers, body)` gives a status, headers and JSON."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            reply = answer(self.headers, self.rfile.read(int(self.headers["content-length"] or 0)))
            if reply is None:
                return
            status, headers, body = reply
            body = json.dumps(body).encode()
            self.send_response(status)
            for header in {"content-type": "application/json", **headers}.items():
                self.send_header(*header)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def completion(message):
    """A model's answer, in the shape of OpenAI's chat completions."""
    reason = "tool_calls" if "tool_calls" in message else "stop"
    choice = {"index": 0, "finish_reason": reason, "message": {"role": "assistant"} | message}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    body = {"id": "c", "object": "chat.completion", "created": 1, "model": "m"}
    return 200, {}, body | {"choices": [choice], "usage": usage}
