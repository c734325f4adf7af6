"""The real Claude Code and Codex, set up by the recipes in docs/hook.md, against a stand-in provider."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from decimal import Decimal
from pathlib import Path

import pytest
from metered import Metered
from provider import KEY, PATIENCE, Provider, wait_until

MANUAL = (Path(__file__).parents[2] / "docs/hook.md").read_text()
RECIPES = dict(re.findall(r"```sh recipe=(\w+)\n(.*?)```", MANUAL, re.DOTALL))


class Machine:
    """A developer's machine with nothing on it but a project, our binary and the two agents."""

    def __init__(self, folder, node_modules):
        self.project, self.log, programs = folder / "project", folder / "log", folder / "bin"
        programs.mkdir()
        for name, program in {
            "outlay": Path(os.environ["OUTLAY_BIN"]).resolve(),
            "node": shutil.which("node"),
            "codex": node_modules / ".bin/codex",
            "claude": next(node_modules.glob("@anthropic-ai/claude-code-*/claude")),
        }.items():
            (programs / name).symlink_to(program)
        self.env = {"HOME": str(folder), "PATH": f"{programs}:/usr/bin:/bin"}
        self.guard, self.started = folder / "guard", []
        subprocess.run(["git", "init", "--quiet", self.project], check=True)
        (self.project / "victim").write_text("keep me")
        (self.project / "note").write_text("the note's text")

    def start(self, script, **env):
        with self.log.open("a") as log:
            self.started.append(
                subprocess.Popen(
                    ["bash", "-ec", script],
                    cwd=self.project,
                    env=self.env | env,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            )
        return self.started[-1]

    def ask(self, *args):
        command = [os.environ["OUTLAY_BIN"], "--dir", self.guard, "--json", *args]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    def actions(self):
        journal = subprocess.check_output([os.environ["OUTLAY_BIN"], "--dir", self.guard, "export"], text=True)
        ids = dict.fromkeys(re.findall(r'"id":"((?:hook-(?!settings)|gateway:)[^"]+)"', journal))
        return [self.ask("show", id) for id in ids]

    def stop(self):
        for process in self.started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()


@pytest.fixture
def world(node_modules, isolated):
    # Codex refuses a home under /tmp.
    with tempfile.TemporaryDirectory(dir=node_modules.parents[1]) as folder:
        machine, provider = Machine(Path(folder), node_modules), Provider()
        try:
            # The one change to the recipe: the providers are on loopback.
            local = RECIPES["guard"].replace("anthropic: {", f"anthropic: {{upstream: '{provider.url}', ")
            local = local.replace("openai: {", f"openai: {{upstream: '{provider.url}/v1', ")
            assert machine.start(local).wait(PATIENCE) == 0, machine.log.read_text()
            machine.start(RECIPES["serve"], ANTHROPIC_API_KEY=KEY, OPENAI_API_KEY=KEY)
            wait_until(lambda: "Listening" in machine.log.read_text())
            yield machine, provider
            assert machine.ask("audit")["valid"]
        finally:
            print(machine.log.read_text()[-4000:])
            machine.stop()
            provider.stop()


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_call_is_allowed_one_is_stopped_and_the_budget_is_used_up(world, host):
    machine, provider = world
    lines = iter(["cat note", "rm victim", "cp note policy.yaml"])
    provider.script = metered = Metered(lambda: next(lines, "ls"), output=20_000)
    agent = machine.start(RECIPES[host])

    def has_ended():
        # Codex cannot ask, so its review waits for us. Claude Code asks, and has nobody to answer.
        for review in machine.ask("reviews")["reviews"] if host == "codex" else []:
            machine.ask("deny", review["id"], "--by", "dana")
        return agent.poll() is not None

    wait_until(has_ended)
    assert "the note's text" in provider.seen[-1].raw.decode()
    assert (machine.project / "victim").exists()
    assert not (machine.project / "policy.yaml").exists()
    assert agent.returncode != 0
    assert "is spent" in machine.log.read_text().split('"result":"budget_exceeded"')[-1].split("\n", 1)[1]

    actions = machine.actions()
    calls = [action["state"] for action in actions if action["tool"] == "Bash"]
    assert calls[:4] == ["settled", "denied" if host == "codex" else "voided", "refused", "settled"]
    assert len({action["request"]["run"] for action in actions}) == 1
    used = machine.ask("status", "--channel", "internal", "--amount", "0")["envelopes"]["models"]["used"]
    assert 18 <= Decimal(used) == metered.bill <= 20
    assert machine.ask("holds")["holds"] == []


def test_codex_runs_a_call_that_a_person_approves_in_the_inbox(world):
    machine, provider = world
    lines = iter(["rm victim"])
    provider.script = Metered(lambda: next(lines, None))
    agent = machine.start(RECIPES["codex"])
    wait_until(lambda: machine.ask("reviews")["reviews"])
    assert (machine.project / "victim").exists()
    machine.ask("approve", machine.ask("reviews")["reviews"][0]["id"], "--by", "dana")
    assert agent.wait(PATIENCE) == 0
    assert not (machine.project / "victim").exists()


def test_a_call_that_claude_code_itself_refuses_is_voided(world):
    machine, provider = world
    lines = iter(["touch made"])
    provider.script = Metered(lambda: next(lines, None))
    assert machine.start(RECIPES["claude"]).wait(PATIENCE) == 0
    assert not (machine.project / "made").exists()
    (call,) = (action for action in machine.actions() if action["tool"] == "Bash")
    assert (call["verdict"], call["state"]) == ("APPROVE", "voided")
