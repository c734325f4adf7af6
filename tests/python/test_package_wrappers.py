"""The context manager and the tool decorator."""

import asyncio
import inspect
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import outlay
import pytest
from package_support import PATIENCE, next_review, running, used


def test_it_claims_before_it_acts_and_then_settles(gov):
    with gov.spend(amount="2") as spend:
        assert gov.show(spend.id).claimed
        with pytest.raises(TypeError):
            spend.cost = 1.5
        spend.cost = "1.5"
    assert (spend.outcome.state, used(gov)) == ("settled", "1.500000")


def test_an_exception_keeps_the_hold(gov):
    with pytest.raises(TimeoutError, match="stays held"), gov.spend("a", amount="2"):
        raise TimeoutError
    assert (gov.show("a").state, used(gov)) == ("held", "2.000000")
    with pytest.raises(outlay.Refused, match="run already"), gov.spend("a", amount="2"):
        pytest.fail("it ran twice")


def test_the_hold_is_freed_when_nothing_was_spent(gov):
    with pytest.raises(KeyError), gov.spend(amount="2", void_on=KeyError):
        raise KeyError
    with gov.spend(amount="2") as spend:
        spend.nothing_spent()
    assert used(gov) == "0.000000"


def test_a_known_cost_is_settled_despite_an_exception(gov):
    with pytest.raises(KeyError), gov.spend(amount="2", void_on=KeyError) as spend:
        spend.cost = "3"
        raise KeyError
    assert used(gov) == "3.000000"


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({"amount": "1", "counterparty": "bad-co"}, "refused"),
        ({"amount": "1", "dry_run": True}, None),
        ({"amount": "6"}, "voided"),
        ({"amount": "6", "wait": 0.05}, "voided"),
        ({"amount": "6", "id": "mine"}, "pending"),
    ],
)
def test_without_permission_nothing_runs(gov, fields, state):
    with pytest.raises(outlay.Refused) as raised, gov.spend(**fields):
        pytest.fail("it ran")
    assert raised.value.outcome.state == state


def test_an_approved_action_runs_once(gov):
    ran = []
    pay = gov.tool(id="a", amount="6", on_refusal=str)(lambda: ran.append(1))
    assert "pending" in pay()
    gov.approve("a", by="olga")
    gov.freeze()
    with pytest.raises(outlay.Error, match="cannot claim"):
        pay()
    gov.thaw()

    def attempt(_):
        try:
            pay()
        except outlay.Error as error:
            assert error.code == "wrong-state"

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(attempt, range(8)))
    assert ran == [1]


@pytest.mark.parametrize("meanwhile", ["freeze", "claim"])
def test_a_spend_that_cannot_start_frees_no_hold_that_another_caller_made(gov, meanwhile):
    assert gov.authorize("a", amount="1")
    gov.freeze() if meanwhile == "freeze" else gov.claim("a")
    with pytest.raises(outlay.Error), gov.spend(id="a", amount="1"):
        pytest.fail("it ran")
    assert gov.show("a").state == "held"


def test_a_tool_is_described_by_its_arguments(gov):
    class Shop:
        @gov.tool(id="a", amount=lambda price: price, cost=lambda bill: bill["total"], skip=["db"])
        def buy(self, db, price, tip=0.5, **more):
            """Buys."""
            return {"total": "1"}

    assert Shop().buy(object(), "2", colour="red") == {"total": "1"}
    action = gov.show("a")
    assert (action.tool, action.amount) == ("buy", "1.000000")
    assert action.request.args.to_dict() == {"price": "2", "tip": 0.5, "colour": "red"}
    assert (Shop.buy.__doc__, next(iter(inspect.signature(Shop().buy).parameters))) == (
        "Buys.",
        "db",
    )


def test_a_tool_that_has_run_keeps_its_result(gov, caplog):
    assert gov.tool(id="a", amount="2", cost=lambda result: 0.5)(lambda: "goods")() == "goods"
    assert gov.show("a").state == "held"
    assert "stays held" in caplog.text


def test_a_refusal_inside_a_tool_is_not_its_own(gov):
    inner = gov.tool(counterparty="bad-co", amount="1")(lambda: None)
    with pytest.raises(outlay.Refused):
        gov.tool(id="outer", amount="1", on_refusal=str)(lambda: inner())()
    assert gov.show("outer").state == "held"


def test_mistakes_in_a_decorator_are_named(gov):
    def generator():
        yield

    for why, call in [
        ("parentheses", lambda: gov.tool(generator)),
        ("generator", lambda: gov.tool()(generator)),
        ("no field 'amuont'", lambda: gov.tool(amuont="1")(lambda: 1)),
        ("no parameter 'prise'", lambda: gov.tool(amount=lambda prise: prise)(lambda price: 1)),
        ("gave None", lambda: gov.tool(amount=lambda price: price)(lambda price: 1)(None)),
        ("with", lambda: bool(gov.spend(amount="1"))),
    ]:
        with pytest.raises(TypeError, match=why):
            call()


def test_an_async_tool_waits_for_a_person(gov):
    @gov.tool(amount=lambda price: price, wait=True)
    async def buy(price):
        return price

    async def main():
        task = asyncio.create_task(buy("6"))
        gov.approve(await asyncio.to_thread(next_review, gov), by="olga")
        assert await task == "6"
        task = asyncio.create_task(buy("7"))
        waiting = await asyncio.to_thread(next_review, gov)
        task.cancel()
        await asyncio.wait([task])
        assert (task.cancelled(), gov.show(waiting).state) == (True, "voided")

    asyncio.run(main())
    assert used(gov) == "6.000000"


def test_a_task_cancelled_while_authorizing_leaves_no_hold(gov):
    async def buy():
        async with gov.spend(amount="1"):
            pytest.fail("it ran")

    async def main():
        task = asyncio.create_task(buy())
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()

    asyncio.run(main())
    assert used(gov) == "0.000000"


def test_ctrl_c_ends_a_wait_and_withdraws_the_action(gov, tmp_path):
    script = """
import outlay, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
with outlay.Governor().spend(amount="6", wait=True):
    print("ran")
"""
    with running([sys.executable, "-c", script], cwd=tmp_path) as process:
        waiting = next_review(gov)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=PATIENCE)[0] == ""
        assert process.returncode == -signal.SIGINT
    assert gov.show(waiting).state == "voided"
