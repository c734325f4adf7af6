"""A scratch state directory, and the processes that run against it."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

PATIENCE = 120
HERE = Path(__file__).parent
SDK_SERVER = [sys.executable, str(HERE / "sdk_server.py")]
RAW_SERVER = [sys.executable, str(HERE / "raw_server.py")]
APPROVE_ALL = {"id": "all", "when": {}, "then": "APPROVE"}


def eventually(check):
    deadline = time.monotonic() + PATIENCE
    while not (value := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def rule(tool, then, **more):
    return {"id": tool, "when": {"tool": tool}, "then": then, **more}


class State:
    def __init__(self, folder):
        self.folder = folder
        self.children = []
        self.configure()
        self.run("init")

    def configure(self, rules=(APPROVE_ALL,), tools=(), **policy):
        daily = {"name": "daily", "limit": 10, "window": "lifetime", "hard": True}
        policy = {"version": 1, "name": "test", "envelopes": {"external": [daily]}, **policy}
        (self.folder / "policy.yaml").write_text(json.dumps({**policy, "rules": rules}))
        (self.folder / "outlay.yaml").write_text(json.dumps({"mcp": {"tools": tools}}))

    def command(self, *args):
        return [os.path.abspath(os.environ["OUTLAY_BIN"]), "--dir", str(self.folder), *args]

    def run(self, *args):
        done = subprocess.run(self.command(*args, "--json"), capture_output=True, check=True)
        return json.loads(done.stdout)

    def pending(self):
        return self.run("reviews")["reviews"]

    def held(self):
        return self.run("holds")["holds"]

    def used(self):
        return self.run("status", "--amount", "0")["envelopes"]["daily"]["used"]

    def start(self, command, **options):
        self.children.append(subprocess.Popen(command, **options))
        return self.children[-1]

    def serve(self, command, **options):
        """Starts something that says on standard error where it listens, and gives that URL."""
        log = self.folder / f"log-{len(self.children)}"
        with log.open("w") as file:
            self.start(command, stderr=file, **options)
        return eventually(lambda: re.search(r"http://\S+/mcp", log.read_text()))[0]

    def stop(self):
        for child in reversed(self.children):
            child.terminate()
            child.wait(PATIENCE)
            for pipe in filter(None, [child.stdin, child.stdout]):
                pipe.close()
