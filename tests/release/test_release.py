"""What users stored with the first release, and the programs that they wrote for it, still work."""

import gzip
import hashlib
import json
import os
import pkgutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
import release_support as support
from release_support import PATIENCE, PINNED, Sandbox
from standardwebhooks import Webhook

# The digest of SHA256SUMS, which lists every pinned file. It changes only when a release is added.
PIN = "b6e8fb6a7d221654273fa94a59a9b23436004b09e35fbc620d29b256536ce699"

TOKENS = json.loads((PINNED / "tokens.json").read_text())
JOURNAL = [json.loads(line) for line in (PINNED / "journal.jsonl").read_text().splitlines()]
DECISIONS = sum("ruling" in entry["body"] for entry in JOURNAL)

# Sentences for people may be reworded.
SENTENCES = {"detail", "meaning", "message", "permissionDecisionReason", "reason"}
# A later release may journal more, such as its own semantics, which moves all that follows.
POSITIONS = {"attested", "entries", "head", "journal_size", "length", "semantics", "seq", "size"}
# The release took four parts of the pinned list's lines for whole names, such as a bare surname.
# They now only escalate, so the two policies that name this list have other counts and digests.
CORRECTED_DIGESTS = {
    "8b5dcfa0ccddf177b4502457a8fa7b9da979d0863037ecb546c478945598bd7b": (
        "a75d29b699d88a7ddf7f19edc22934cfeee89e49917d6c6c0e18e2d324ac938c"
    ),
    "5a7c3b954ee449335eb324eba338215a90b304fc9fb26cfbf5ad6314df62f41b": (
        "e45524e39a5ed963d724d7af94c48ff711464eece299b926cf411ac905cd801c"
    ),
}
CORRECTED = {
    "digest": CORRECTED_DIGESTS,
    "policy_digest": CORRECTED_DIGESTS,
    "sanctioned": {16: 12, 15: 11},
}


def lost(old: Any, new: Any, place: str, key: str = "") -> Iterator[str]:
    """Each way in which a new answer falls short of the released one. It may have more members."""
    if isinstance(old, dict) and "$any" in old:
        if type(new).__name__ != old["$any"]:
            yield f"{place}: was a {old['$any']}, and is {new!r}"
    elif type(old) is not type(new) or isinstance(old, list) and len(old) != len(new):
        yield f"{place}: was {old!r}, and is {new!r}"
    elif isinstance(old, dict):
        for name, value in old.items():
            if name in new:
                yield from lost(value, new[name], f"{place}.{name}", name)
            else:
                yield f"{place}.{name}: is gone"
    elif isinstance(old, list):
        for index, (value, now) in enumerate(zip(old, new, strict=True)):
            yield from lost(value, now, f"{place}[{index}]")
    elif key not in SENTENCES | POSITIONS and new not in (old, CORRECTED.get(key, {}).get(old)):
        yield f"{place}: was {old!r}, and is {new!r}"


@pytest.fixture
def box(tmp_path: Path) -> Sandbox:
    return Sandbox(tmp_path, [os.environ["OUTLAY_BIN"]]).restore()


@pytest.fixture(params=["sqlite", "postgres"])
def stored(box: Sandbox, request: pytest.FixtureRequest) -> Sandbox:
    """The stored ledger, in each of the two stores."""
    if request.param == "postgres":
        url, psql = (
            request.getfixturevalue("database"),
            request.getfixturevalue("postgres") / "psql",
        )
        dump = gzip.decompress((PINNED / "postgres.sql.gz").read_bytes())
        subprocess.run([psql, "-Xq", "-v", "ON_ERROR_STOP=1", url], input=dump, check=True)
        box.environment["OUTLAY_STORE"] = url
        (box.home / ".outlay/ledger.db").unlink()
    return box


def audited(box: Sandbox, flags: str = "") -> Any:
    audit = box.json(f"audit {flags}")
    assert (audit["valid"], audit["not_rederived"]) == (True, 0)
    return audit


def test_nothing_pinned_has_changed() -> None:
    root = PINNED.parent
    files = [
        file
        for folder in [PINNED, root / "rust/src"]
        for file in folder.rglob("*")
        if file.is_file()
    ]
    found = sorted(
        f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.relative_to(root)}"
        for file in files
    )
    assert found == sorted((root / "SHA256SUMS").read_text().splitlines())
    assert hashlib.sha256((root / "SHA256SUMS").read_bytes()).hexdigest() == PIN


def test_an_answer_may_gain_members_and_lose_nothing() -> None:
    old = {"id": {"$any": "str"}, "reasons": [{"code": "rule", "detail": "x"}]}
    assert not list(
        lost(old, {"id": "a", "reasons": [{"code": "rule", "detail": "y"}], "more": 1}, "")
    )
    assert len(list(lost(old, {"id": 7, "reasons": [{"code": "other"}]}, ""))) == 3
    assert len(list(lost(old, {"id": "a", "reasons": []}, ""))) == 1


def test_the_ledger_opens_whole_and_every_decision_is_derived_again(stored: Sandbox) -> None:
    assert len({entry["kind"] for entry in JOURNAL}) == 22
    audit = audited(stored, "--anchor anchor")
    assert (audit["rederived"], audit["head"]) == (DECISIONS, JOURNAL[-1]["hash"])
    assert (audit["anchor"]["state"], audit["anchor"]["attested"]) == ("consistent", len(JOURNAL))
    assert stored.run("export").stdout == (PINNED / "journal.jsonl").read_text()
    before = stored.json("status --agent helper --amount 1 --counterparty acme")
    stored.json("rebuild")
    assert stored.json("status --agent helper --amount 1 --counterparty acme") == before
    audited(stored)


def test_what_was_left_open_is_finished_in_the_same_journal(stored: Sandbox) -> None:
    assert stored.json("settle open-hold --amount 19")["state"] == "settled"
    assert stored.json("void open-claimed")["state"] == "voided"
    assert stored.json("approve open-review --by ana")["proceed"]
    assert stored.json("approve open-escalation --by ben", (1,))["error"]["code"] == "not-approver"
    assert stored.json("approve open-escalation --by olga")["proceed"]
    assert stored.json("reconcile e-unknown --as absent --by olga")["state"] == "voided"
    assert stored.json("refund w-over --amount 1 --key credit-17")["refunded"] == "1.000000"
    assert stored.json("authorize --id new --amount 1 --upstream w-quorum")["proceed"]
    assert audited(stored, "--anchor anchor")["rederived"] == DECISIONS + 3

    # Each of these bundles holds entries of the release beside entries of this version.
    for id in ["open-review", "new"]:
        stored.json(f"bundle {id} --out {id}.json")
        assert stored.json(f"verify {id}.json")["action"]["derivation"] == "re-derived"
    stored.json("anchor --to anchor")
    stored.json("rebuild")
    (stored.folder / "both.jsonl").write_text(stored.run("export").stdout)
    assert audited(stored, "--from both.jsonl")["rederived"] == DECISIONS + 3


def test_old_tokens_work_and_waiting_webhooks_are_delivered(stored: Sandbox) -> None:
    (stored.home / "outlay.yaml").write_text(support.WEBHOOK_SETTINGS)
    with (
        support.receiver(support.WEBHOOK_PORT, 200) as (_, posts),
        stored.listening("serve") as url,
    ):
        statuses = {
            name: support.request(f"{url}/v1/whoami", token)[0] for name, token in TOKENS.items()
        }
        assert statuses == dict.fromkeys(TOKENS, 200) | {"expired": 401, "revoked": 401}
        support.eventually(lambda: len(posts) >= 2)
    events = [Webhook(support.WEBHOOK_SECRET).verify(body, headers) for headers, body in posts]
    assert {event["data"]["id"] for event in events} == {"open-review", "open-unannounced"}
    waiting = json.loads((PINNED / "webhook.json").read_text())
    assert (waiting["id"], waiting["body"].encode()) in [
        (headers["webhook-id"], body) for headers, body in posts
    ]


def test_a_witness_goes_on_from_what_it_stored(box: Sandbox) -> None:
    with box.listening(f"witness --state witness --log {box.run('key').stdout}") as url:
        assert audited(box, f"--anchor {url}")["anchor"]["attested"] == len(JOURNAL)
        box.json("authorize --amount 1")
        box.json(f"anchor --to {url}")
        assert audited(box, f"--anchor {url}")["anchor"]["unattested"] == 0


def test_commands_and_routes_give_the_released_answers(box: Sandbox) -> None:
    names, problems = json.loads((PINNED / "names.json").read_text()), []
    with box.listening("serve") as url:
        for step in map(json.loads, (PINNED / "session.jsonl").read_text().splitlines()):
            place = f"`{step.get('run') or step['path']}` "
            problems += lost(step["answer"], box.answer(step, url), place)
        paths = json.loads(support.request(f"{url}/openapi.json", TOKENS["admin"])[1])["paths"]
        metrics = support.request(f"{url}/metrics", TOKENS["admin"])[1]
    assert not problems, "\n".join(problems)
    assert set(names["routes"]) <= {f"{method} {path}" for path in paths for method in paths[path]}
    assert set(names["metrics"]) <= set(metrics.splitlines())
    for table, columns in names["columns"].items():
        assert box.run(f"report --out - --format csv --table {table}").stdout.startswith(columns)


def test_every_released_flag_is_accepted(box: Sandbox) -> None:
    # The parser reads each flag and value in turn, and reaches `--help` only if it took them all.
    assert box.run("settle --amount=1 --no-such-flag --help").returncode == 4
    for line in (PINNED / "flags.txt").read_text().splitlines():
        done = box.run(f"{line} --help")
        assert done.returncode == 0 and "Usage:" in done.stdout, f"{line}: {done.stderr}"


def test_released_settings_load(box: Sandbox) -> None:
    (box.folder / "settings.yaml").replace(box.home / "outlay.yaml")
    assert box.json("check")["valid"]


def test_the_python_program_runs(box: Sandbox) -> None:
    with box.listening("serve") as url:
        program = [sys.executable, "program.py", url, TOKENS["buyer"]]
        environment = os.environ | {"no_proxy": "127.0.0.1"}
        subprocess.run(program, cwd=box.folder, env=environment, timeout=PATIENCE, check=True)


def test_python_names_and_parameters_stay() -> None:
    for path, released in map(json.loads, (PINNED / "python.jsonl").read_text().splitlines()):
        item = pkgutil.resolve_name(path)
        if released is not None:
            present = support.parameters(item)
            assert [own for own in present if own in released] == released, path
            assert all(
                is_optional for *_, is_optional in (own for own in present if own not in released)
            ), path
            positional = [own for own in released if own[1] == "POSITIONAL_OR_KEYWORD"]
            assert present[: len(positional)] == positional, path
