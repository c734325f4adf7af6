"""Commands, outcomes and errors."""

import asyncio
import dataclasses
import datetime
import keyword
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import PurePosixPath

import outlay
import pytest
from package_support import PATIENCE, ROOT, cli, used, write_policy


def test_no_ledger_is_made_by_accident(tmp_path):
    with pytest.raises(outlay.Error, match="no ledger.*init=True") as raised:
        outlay.Governor(tmp_path)
    assert raised.value.code == "invalid"
    assert list(tmp_path.iterdir()) == []


def test_the_nearest_directory_is_found_and_kept(gov, tmp_path, monkeypatch):
    (tmp_path / "below").mkdir()
    monkeypatch.chdir(tmp_path / "below")
    found = outlay.Governor()
    monkeypatch.chdir(tmp_path.parent)
    found.close()
    assert gov.show(found.authorize(amount="1").id).state == "held"


def test_every_command_is_a_method():
    for command in outlay._native.COMMANDS:
        name = command + "_" * keyword.iskeyword(command)
        assert getattr(outlay.Governor, name).__doc__
        assert getattr(outlay.AsyncGovernor, name).__doc__


def test_an_imported_action_counts(gov):
    imported = gov.import_("a", source="old", amount=Decimal("2.50"), asset="USDC", args={"n": 0.1})
    assert (imported.state, imported.claimed, used(gov)) == ("held", True, "2.500000")


def test_a_payment_from_start_to_finish(gov, tmp_path):
    held = gov.authorize("a", amount=Decimal("2.50"), counterparty="acme")
    assert held
    assert (held.id, held.verdict, held.rule, held.amount) == ("a", "APPROVE", "small", "2.500000")
    assert (held.binding, held.overrun, held.approvals) == (None, False, [])
    assert held.envelopes["all"].headroom == "100.000000"
    assert gov.claim(id="a")
    assert not gov.show("a")
    assert gov.settle("a", "3").overrun
    assert gov.refund("a", amount="1", key="k").refunded == "1.000000"
    assert gov.dispute("a").disputed
    assert used(gov) == "2.000000"
    assert gov.show("a").to_dict() == cli(tmp_path, "show", "a")
    assert gov.record("a").to_dict().keys() == cli(tmp_path, "record", "a").keys()
    with pytest.raises(AttributeError):
        _ = held.procede
    with pytest.raises(AttributeError):
        held.proceed = False


def test_only_permission_is_true(gov):
    assert not gov.authorize(amount="1", dry_run=True)
    assert not gov.authorize(amount="1", counterparty="bad-co")
    assert gov.authorize(amount=Decimal("NaN")).control == "arithmetic"
    pending = gov.authorize("p", amount="6")
    assert not pending
    assert gov.wait("p", timeout=0.05).state == "pending"
    assert gov.approve("p", by="olga", seen=pending.seen)
    assert gov.wait("p")
    assert gov.deny(gov.authorize(amount="6").id, by="olga").denied_by == "olga"
    with pytest.raises(TypeError, match="no truth value"):
        bool(gov.status(amount="1"))


def test_operators_commands(gov):
    expires = datetime.datetime(2999, 1, 1, tzinfo=datetime.UTC)
    gov.register_agent("ada", max_amount=Decimal(2), expires=expires)
    assert gov.authorize(agent="ada", amount="3").control == "identity"
    assert gov.suspend_agent("ada").status == "suspended"
    assert gov.resume_agent("ada").status == "active"
    gov.declare_intent("i", agent="ada", total="1")
    assert gov.authorize(agent="ada", amount="2").control == "intent"
    assert gov.revoke_intent("i").intent == "i"
    assert gov.revoke_agent("ada").status == "revoked"
    assert (len(gov.agents().agents), len(gov.intents().intents)) == (1, 1)
    assert gov.freeze("drill").frozen
    assert not gov.thaw().frozen
    assert gov.reset_clock().ok
    assert gov.holds(limit=1).holds == gov.alerts().alerts == []
    assert gov.apply({"version": 1, "name": "next"}).policy == gov.overview().policy == "next"


@pytest.mark.parametrize("number", [2.5, 2])
def test_a_bare_number_is_no_amount(gov, number):
    for call in [
        lambda: gov.authorize(amount=number),
        lambda: gov.settle("a", number),
        lambda: gov.declare_intent("i", total=number),
        lambda: gov.register_agent("a", max_amount=number),
    ]:
        with pytest.raises(TypeError, match=f'write "{number}"') as raised:
            call()
        assert raised.value.code == "invalid"
    with pytest.raises(TypeError):
        gov.authorize(amount_atomic=2.0)
    assert gov.authorize(amount_atomic=2).amount == "0.000002"


def test_errors_carry_a_code(gov):
    gov.authorize("a", amount="1")
    for code, call in [
        ("unknown-id", lambda: gov.settle("nobody")),
        ("id-conflict", lambda: gov.authorize("a", amount="2")),
        ("wrong-state", lambda: gov.dispute("a")),
        ("invalid", lambda: gov.authorize(amuont="1")),
        ("invalid", lambda: gov.authorize(purpose="\ud800")),
        ("invalid", lambda: gov.approve(gov.authorize(amount="6").id)),
    ]:
        with pytest.raises(outlay.Error) as raised:
            call()
        assert pickle.loads(pickle.dumps(raised.value)).code == code


def test_arguments_keep_their_exact_values(gov):
    point = dataclasses.make_dataclass("Point", ["x"])(0.1)
    exact = Decimal("0.10000000000000000000001")
    args = {"amount": 1.5, "exact": exact, "at": point, "path": PurePosixPath("/a"), "s": {2, 1}}
    shown = gov.show(gov.authorize(args=args).id).request.args.to_dict()
    assert shown == args | {"at": {"x": Decimal("0.1")}, "path": "/a", "s": [1, 2]}


def test_an_argument_with_no_json_form_is_named(gov):
    loop = []
    loop.append(loop)
    for value, why in [(object(), "args.x is of type object"), (float("nan"), "args.x is nan")]:
        with pytest.raises(outlay.Error, match=why):
            gov.authorize(args={"x": value})
    with pytest.raises(outlay.Error, match="nested"):
        gov.authorize(args={"x": loop})


def test_threads_cannot_pass_a_limit(gov, tmp_path):
    write_policy(tmp_path, limit="1")
    with ThreadPoolExecutor(20) as pool:
        assert sum(pool.map(lambda _: bool(gov.authorize(amount="0.30")), range(20))) == 3


def test_tasks_cannot_pass_a_limit(gov, tmp_path):
    write_policy(tmp_path, limit="1")

    async def ask():
        async with outlay.AsyncGovernor(tmp_path) as awaited:
            return await asyncio.gather(*(awaited.authorize(amount="0.30") for _ in range(20)))

    assert sum(map(bool, asyncio.run(ask()))) == 3
    assert used(gov) == "0.900000"


def test_a_forgotten_await_is_no_permission(gov, tmp_path):
    call = outlay.AsyncGovernor(tmp_path).authorize(amount="1")
    with pytest.raises(TypeError, match="await"):
        bool(call)
    assert gov.show(asyncio.run(call).id)


def test_the_examples_in_the_manual_run(tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert len(blocks) > 3
    script = [sys.executable, "-c", "\n".join(blocks)]
    subprocess.run(script, cwd=tmp_path, timeout=PATIENCE, check=True)
