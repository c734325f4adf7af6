"""`outlay import tesoro`, on directories that the real tesoro has just written."""

import json
import os
import sqlite3
import subprocess
from datetime import UTC, datetime, timedelta
from importlib import resources
from pathlib import Path

import differential
import pytest
import yaml
from tesoro.clock import FixedClock
from tesoro.config import load_bundle
from tesoro.domain import Channel, Vendor
from tesoro.runtime import Paths, Tesoro

BINARY = os.environ["OUTLAY_BIN"]
DEFAULT = Path(str(resources.files("tesoro") / "policies" / "default.yaml")).read_text()


class Move:
    """A tesoro directory, and the place that it is to move to."""

    def __init__(self, folder, pack=DEFAULT):
        self.old, self.new = folder / "old", folder / "new"
        self.old.mkdir(parents=True)
        (self.old / "pack.yaml").write_text(pack)
        (self.old / "tesoro.yaml").write_text("policy: pack.yaml\n")
        self.journal = self.old / ".tesoro/audit.jsonl"
        self.clock = FixedClock(datetime.now(UTC) - timedelta(days=3))
        bundle, paths = load_bundle(self.old / "pack.yaml"), Paths.under(self.old / ".tesoro")
        self.layer = Tesoro(bundle=bundle, paths=paths, clock=self.clock)

    def ask(self, id, amount, agent="ann", vendor="acme", channel="external", paid=True):
        self.clock.advance(hours=1)
        self.layer.agent_id = agent
        request = self.layer.build_request(
            request_id=id,
            resource="/data/é😀",
            amount_usd=amount,
            vendor=Vendor(id=vendor, name=vendor),
            channel=Channel(channel),
        )
        verdict = self.layer.authorize(request).verdict.value
        if paid is not None:
            self.layer.record_settlement(id, success=paid)
        return verdict

    def outlay(self, *args, code=0):
        command = [BINARY, "--json", "--dir", self.new, *args]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert code is None or done.returncode == code, done.stdout + done.stderr
        return json.loads(done.stdout)

    def go(self):
        report = self.outlay("import", "tesoro", self.old)
        assert self.outlay("audit")["valid"]
        return "\n".join(f"{note['kind']}: {note['detail']}" for note in report["notes"])

    def refused(self, code):
        message = self.outlay("import", "tesoro", self.old, code=code)["error"]["message"]
        assert [path.name for path in self.old.parent.iterdir()] == ["old"]
        return message

    def used(self, *flags, agent="ann"):
        status = self.outlay("status", "--agent", agent, "--vendor", "acme", *flags)
        return status["envelopes"]["per_vendor"]["used"]

    def verdict(self, agent, amount, *flags):
        asked = ["--agent", agent, "--amount", amount, "--vendor", "acme", *flags]
        return self.outlay("decide", "--dry-run", *asked, code=2)["verdict"]


@pytest.fixture
def move(tmp_path):
    return Move(tmp_path)


def test_no_budget_starts_again(move):
    move.ask("paid", "0.000001")
    move.ask("failed", "0.2", paid=False)
    move.ask("open", "0.3", paid=None)
    assert move.ask("reviewed", "4") == "REVIEW"
    assert move.ask("waiting", "9", vendor="other", paid=None) == "REVIEW"
    move.ask("model", "0.02", channel="internal")
    move.ask("unnamed", "0.5", agent="agent-1")
    move.layer.store.mark_disputed("paid")
    notes = move.go()
    assert (move.used(), move.used("--channel", "internal")) == ("4.300001", "0.020000")
    assert (move.used(agent="bob"), move.used(agent="default")) == ("0.000000", "0.500000")
    assert [hold["id"] for hold in move.outlay("holds")["holds"]] == ["open"]
    assert not move.outlay("show", "open")["proceed"]
    assert move.outlay("show", "paid")["disputed"]
    assert "pending review of waiting" in notes
    assert "exists already" in move.outlay("import", "tesoro", move.old, code=1)["error"]["message"]


@pytest.mark.parametrize(
    "edit",
    [
        lambda lines: [lines[0].replace('"amountUsd":0.5', '"amountUsd":0.1'), *lines[1:]],
        lambda lines: [*lines[:-1], lines[-1].replace("true", "false")],
        lambda lines: lines[1:],
        lambda lines: [lines[0], *lines[2:]],
        lambda lines: [lines[0], lines[2], lines[1], lines[3]],
        lambda lines: [*lines, lines[-1]],
        lambda lines: [lines[0][:99], *lines[1:]],
    ],
)
def test_an_edited_chain_is_refused_whole(move, edit):
    move.ask("a", "0.5")
    move.ask("b", "0.5")
    move.journal.write_text("\n".join(edit(move.journal.read_text().splitlines())) + "\n")
    assert "edited" in move.refused(3)


def test_a_fork_counts_both_branches(move):
    move.ask("a", "0.1")
    trunk = move.journal.read_text()
    move.ask("b", "0.2")
    branch = move.journal.read_text().removeprefix(trunk)
    move.journal.write_text(trunk)
    move.ask("c", "0.4")
    move.journal.write_text(move.journal.read_text() + branch)
    assert "forked-chain" in move.go()
    assert move.used() == "0.700000"


@pytest.mark.parametrize("lost", [1, 2, 30, 150, 1000])
def test_a_torn_line_loses_no_spend(move, lost):
    move.ask("a", "0.1")
    move.ask("b", "0.2")
    move.journal.write_bytes(move.journal.read_bytes()[: -1 - lost])
    assert "torn-line" in move.go()
    assert move.used() == "0.300000"


def test_a_retried_id_keeps_what_the_database_forgot(move):
    move.ask("a", "0.5")
    assert move.ask("a", "0.1", paid=None) == "REJECT"
    move.ask("a", "0.25")
    move.layer.record_settlement("never-decided", success=True, amount_atomic=7)
    notes = move.go()
    assert "retried-id: the id a" in notes and "never-decided" in notes
    assert move.used() == "0.750000"


def test_either_file_alone_is_enough(tmp_path):
    for lost in ["history.db", "audit.jsonl"]:
        move = Move(tmp_path / lost)
        move.ask("a", "0.5")
        move.ask("b", "0.02", channel="internal")
        (move.old / ".tesoro" / lost).unlink()
        assert lost in move.go()
        assert (move.used(), move.used("--channel", "internal")) == ("0.500000", "0.020000")


def test_a_lowered_row_does_not_lower_spend(move):
    move.ask("a", "0.5")
    with sqlite3.connect(move.old / ".tesoro/history.db") as database:
        database.execute("UPDATE transactions SET amount_atomic = 1")
    assert "disagreement" in move.go()
    assert move.used() == "0.500000"


def test_identities_and_intents_bind_as_they_did(move):
    register, declare = move.layer.identities.register, move.layer.intents.declare
    register(agent_id="child", purpose="p", parent_agent_id="lead")
    register(agent_id="lead", purpose="p", per_action_usd="0.5", daily_usd="0.3")
    register(agent_id="greedy", purpose="p", parent_agent_id="lead", per_action_usd="9")
    register(agent_id="ring", purpose="p", parent_agent_id="ring", authorized_networks=["n"])
    register(agent_id="gone", purpose="p")
    move.layer.identities.set_status("gone", "revoked")
    declare(agent_id="ann", purpose="old", maximum_usd="100", now=move.clock.now())
    declare(agent_id="ann", purpose="new", maximum_usd="0.6", allowed_resources=["/data/*"])
    move.ask("a", "0.5")
    assert "authorizedNetworks" in move.go()
    asked = [
        ("child", "0.3"),
        ("child", "0.4"),
        ("greedy", "0.1"),
        ("ring", "0.1"),
        ("gone", "0.1"),
    ]
    assert [move.verdict(*it) for it in asked] == [
        "APPROVE",
        "REJECT",
        "REJECT",
        "ESCALATE",
        "REJECT",
    ]
    assert move.verdict("ann", "0.1", "--resource", "/data/a/b") == "APPROVE"
    assert move.verdict("ann", "0.1", "--resource", "/other") == "REVIEW"
    assert move.verdict("ann", "0.11", "--resource", "/data/a") == "REJECT"
    assert move.verdict("ann", "0.01", "--channel", "internal") == "REJECT"


def test_a_freeze_holds_and_an_unreadable_file_is_not_empty(move):
    intents = move.old / ".tesoro/intents.json"
    intents.write_text("{")
    assert "intents.json" in move.refused(1)
    intents.unlink()
    (move.old / ".tesoro/freeze.json").write_text('{"frozen": true, "reason": "a drill"}')
    move.go()
    assert move.verdict("ann", "0.1") == "REJECT"


def test_rules_keep_their_order_and_doubt_is_strict(tmp_path):
    pack = """
version: 1
config: {treasury: {dayly_usd: 5}}
derived: [{name: tiny, all: [{amount_usd: {lt: 0.1}}, {budget.ok: yes}]}]
rules:
  - {id: z-first, priority: 1, when: {derived.tiny: true}, then: approve}
  - {id: b, when: {amount_usd: {lt: 2}}, then: APPROVE}
  - {id: a, when: {purpose: compute, amount_usd: {lt: 1}}, then: REJECT}
  - {id: c, when: {budget.headroom_usd: {gt: 1}, amount_usd: {lt: 3}}, then: APPROVE}
  - {id: d, when: {amount_usd: {gt: 5}}, then: REVIEW}
  - {id: rest, priority: 900, then: REJECT}
"""
    move = Move(tmp_path, pack)
    notes = move.go()
    assert all(
        name in notes for name in ["treasury.dayly_usd", "args.purpose", "budget.headroom_usd"]
    )
    verdicts = [move.verdict("ann", amount) for amount in ["0.05", "0.5", "1.5", "2.5", "6"]]
    assert verdicts == ["APPROVE", "REJECT", "APPROVE", "REJECT", "REVIEW"]
    assert move.verdict("ann", "0.5", "--args", '{"purpose": "service"}') == "APPROVE"


def test_with_no_pack_named_the_default_applies(tmp_path):
    def policy(name, settings):
        move = Move(tmp_path / name)
        (move.old / "tesoro.yaml").write_text(settings)
        move.go()
        converted = yaml.safe_load((move.new / "policy.yaml").read_text())
        rules = [(rule["id"], rule["when"], rule["then"]) for rule in converted["rules"]]
        return converted["envelopes"], converted["roi"], rules

    assert policy("named", "policy: pack.yaml") == policy("unnamed", "profile: aegs-1")


def test_files_saved_on_windows_read_the_same(move):
    move.ask("a", "0.5")
    for file in [move.journal, move.old / "pack.yaml", move.old / "tesoro.yaml"]:
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))
    move.go()
    assert move.used() == "0.500000"


def test_tesoros_spellings_work(move):
    move.go()
    move.outlay("identity", "--register", "buy", "--agent", "ann", "--per-action", "5")
    assert "spendingLimits" not in move.outlay("identity", "--agent", "ann", "--show", "vendor")
    declared = ["--declare", "data", "--agent", "ann", "--maximum", "3", "--expires-in", "1.5"]
    intent = move.outlay("intent", *declared, "--resource", "/data/*")["intent"]
    asked = ["--agent", "ann", "--amount", "2", "--vendor", "acme", "--resource", "/data/a/b"]
    pending = move.outlay("decide", *asked, code=2)
    assert (pending["verdict"], pending["control"]) == ("REVIEW", "policy")
    assert move.outlay("reviews", "--resolve", pending["id"], "--as", "approved")["proceed"]
    assert move.outlay("intent", "--revoke", intent)["status"] == "revoked"
    assert (
        move.outlay("identity", "--agent", "ann", "--status", "suspended")["status"] == "suspended"
    )


def test_never_looser_than_tesoro():
    kinds, suspects = differential.compare(BINARY, 600)
    assert not suspects
    assert kinds["default"]["same"] + kinds["strict"]["same"] >= 585
    assert len(kinds["tesoro's verdicts"]) == 4
