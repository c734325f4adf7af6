"""The example engine, as WebAssembly, in the stock binary and the wheel."""

import json
import os
import shutil
from pathlib import Path

import outlay
import pytest
from operations_support import CHAT, COMPLETION, HELLO, gateway, mock

OPEN, CLOSED = {"open": 0, "close": 24}, {"open": 0, "close": 0}


@pytest.fixture
def office(site):
    folder = os.environ.get("OUTLAY_TEST_MODULES")
    if folder is None:
        assert "OUTLAY_TEST_ALL" not in os.environ, "the example's modules are needed"
        pytest.skip("OUTLAY_TEST_MODULES is not set")
    for module in Path(folder).glob("*.wasm"):
        shutil.copy(module, site.folder)
    return site


def engine(settings, module="office_hours.wasm"):
    return [{"module": module, "settings": settings}]


def test_every_decision_derives_again_after_new_settings_and_a_second_version(office):
    office.init(engines=engine(OPEN))
    first = office.json("authorize --id first --amount 1")
    assert first["proceed"] and first["facts"]["office-hours.open"]["value"] is True
    office.policy(engines=engine(CLOSED))
    second = office.json("authorize --id second --amount 1")
    assert (second["verdict"], second["control"]) == ("REVIEW", "office-hours")
    office.policy(engines=engine(CLOSED, "office_hours_2.wasm"))
    assert office.json("authorize --id third --amount 1")["control"] == "office-hours"
    for id in ["first", "second", "third"]:
        office.json(f"bundle {id} --out {id}.json")
    office.write("journal.jsonl", office.run("export").stdout)

    for module in office.folder.glob("*.wasm"):
        module.unlink()
    for source in ["", "--from journal.jsonl"]:
        assert office.json(f"audit --require-rederived {source}", exits=(0,))["rederived"] == 3
    for id in ["first", "second", "third"]:
        assert office.json(f"verify {id}.json")["action"]["derivation"] == "re-derived"


def test_it_is_removed_by_the_policy_and_not_by_losing_its_file(office):
    assert not office.init(engines=engine(CLOSED)).json("authorize --amount 1")["proceed"]
    (office.folder / "office_hours.wasm").unlink()
    refused = office.run("authorize --amount 1")
    assert refused.returncode == 1 and "office_hours.wasm" in refused.stderr
    office.policy()
    assert office.json("authorize --amount 1")["proceed"]
    office.audit()


def test_a_bad_setting_is_named_with_its_line(office):
    office.write(
        "policy.yaml",
        "version: 1\nname: a\nengines:\n  - module: office_hours.wasm\n    settings:\n      open: 25\n",
    )
    checked = office.run("check")
    assert checked.returncode == 1 and "policy.yaml:6:13" in checked.stderr


def test_the_second_version_knows_weekends_and_rules_read_its_fact(office):
    late = {"id": "late", "when": {"office-hours.open": False}, "then": "REJECT"}
    office.policy([late], engines=engine({"open": 9, "close": 17}, "office_hours_2.wasm"))
    steps = [
        step
        for at, verdict in [
            ("2026-03-06T16:59:59Z", "APPROVE"),
            ("2026-03-06T17:00:00Z", "REJECT"),
            ("2026-03-07T10:00:00Z", "REJECT"),
        ]
        for step in [{"at": at}, {"authorize": {"amount": "1"}, "expect": {"verdict": verdict}}]
    ]
    office.write("week.yaml", {"about": "a week's end", "policy": "policy.yaml", "steps": steps})
    simulated = office.run("simulate week.yaml")
    assert simulated.returncode == 0, simulated


def test_the_laws_run_on_the_compiled_module(office):
    checked = office.run("check-engine office_hours.wasm --cases 40")
    assert checked.returncode == 0, checked


def test_it_decides_in_the_server_the_gateway_the_hook_and_python(office):
    office.init(engines=engine(CLOSED))
    with mock(lambda _: (200, {}, COMPLETION)) as (port, posts):
        office.write("outlay.yaml", {"gateway": gateway(f"http://127.0.0.1:{port}")})
        token = office.token("ada")
        assert office.serve().authorize(token, amount="1")["control"] == "office-hours"
        assert "office is closed" in office.ask(CHAT, token, HELLO)[1] and not posts
    call = {
        "hook_event_name": "PreToolUse",
        "session_id": "s",
        "cwd": "/srv",
        "tool_name": "Bash",
        "tool_input": {"command": "ls"},
    }
    assert "office is closed" in office.run("hook --dir .", json.dumps(call)).stdout
    with outlay.Governor(office.folder) as governor:
        assert governor.authorize(amount="1").control == "office-hours"
    office.audit()
