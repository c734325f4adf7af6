"""A program written against the Python package of outlay 0.1.0.

It runs beside a copy of the stored ledger, and takes the URL and an agent's token of a server on it.
"""

import asyncio
import json
import pickle
import sys
from datetime import UTC, datetime
from decimal import Decimal

import outlay
from outlay.x402 import Asset, Guard

URL, TOKEN = sys.argv[1:]
POLICY = {
    "version": 1,
    "name": "shop",
    "envelopes": {"external": [{"name": "all", "limit": 100, "window": "lifetime", "hard": True}]},
    "rules": [
        {"id": "small", "when": {"amount": {"lte": 5}}, "then": "APPROVE"},
        {"id": "few-rows", "when": {"tool": "query", "args.rows": {"lte": 10}}, "then": "APPROVE"},
    ],
}


def raised(kind: type[Exception], function: object, *args: object, **fields: object) -> Exception:
    try:
        function(*args, **fields)
    except kind as error:
        return error
    raise AssertionError(f"{function} raised no {kind}")


def commands(gov: outlay.Governor) -> None:
    assert gov.apply(POLICY).policy == "shop"
    outcome = gov.authorize("a", amount=Decimal(12), counterparty="acme", args={"rate": 0.5})
    assert isinstance(outcome, outlay.Outcome) and not outcome and outcome.reason
    assert (outcome.verdict, outcome.state, outcome.binding) == ("REVIEW", "pending", None)
    assert [review.id for review in gov.reviews(limit=5).reviews] == ["a"]
    assert raised(outlay.Error, gov.approve, "a", by="default").code == "self-approval"
    gov.approve("a", by="olga", note="fine", seen=outcome.seen)
    assert gov.wait("a", timeout=60) and gov.holds().holds[0].id == "a"
    assert gov.claim("a").claimed and gov.settle("a", "11.50").amount == "11.500000"
    assert gov.refund("a", amount="1.50", key="k").refunded == "1.500000"
    assert gov.dispute("a").disputed and gov.show("a").to_dict()["state"] == "settled"
    assert gov.status(amount="0").envelopes["all"].used == "10.000000"
    assert isinstance(gov.record("a", profile="aegs-2"), outlay.Answer)
    gov.authorize("b", amount="50")
    assert gov.deny("b", by="olga").denied_by == "olga"
    assert isinstance(raised(outlay.AmountTypeError, gov.authorize, amount=0.5), TypeError)
    assert raised(outlay.Error, gov.void, "nothing").code == "unknown-id"
    raised(TypeError, bool, gov.overview())

    gov.register_agent(
        "lead", team="research", max_amount="2", expires=datetime(2999, 1, 1, tzinfo=UTC)
    )
    gov.register_agent("scout", parent="lead", capabilities=[{"tool": "fs.*"}])
    assert gov.authorize(agent="scout", tool="fs.read", amount="3").control == "identity"
    gov.declare_intent("errand", agent="lead", total="1", resources=["/shop/**"], purpose="milk")
    assert gov.authorize(agent="lead", amount="2", resource="/shop/milk").control == "intent"
    assert gov.intents().intents[0].purpose == "milk" and gov.revoke_intent("errand").ok
    assert (
        gov.suspend_agent("lead").ok and gov.resume_agent("lead").ok and gov.revoke_agent("lead").ok
    )
    assert [agent.agent for agent in gov.agents().agents] == ["lead", "scout"]
    assert gov.freeze("a drill").frozen and gov.authorize(amount="1").control == "freeze"
    assert not gov.thaw().frozen and gov.alerts().alerts == []
    assert pickle.loads(pickle.dumps(gov)).show("a").state == "settled"


def spending(gov: outlay.Governor) -> None:
    def spend(
        id: str, error: Exception | None = None, amount: str = "1", **options: object
    ) -> None:
        with gov.spend(id, amount=amount, **options):
            if error:
                raise error

    with gov.spend(amount="0.25", counterparty="acme") as paid:
        paid.cost = "0.20"
    assert isinstance(paid, outlay.Spend) and paid.outcome.amount == "0.200000"
    with gov.spend(amount="1") as unused:
        unused.nothing_spent()
    assert gov.show(unused.id).state == "voided"
    spend("once")
    raised(outlay.Error, spend, "once")
    raised(KeyError, spend, "doubtful", KeyError())
    raised(KeyError, spend, "unsent", KeyError(), void_on=KeyError)
    assert [gov.show(id).state for id in ["once", "doubtful", "unsent"]] == [
        "settled",
        "held",
        "voided",
    ]
    refusal = raised(outlay.Refused, spend, "waits", amount="9")
    assert (refusal.code, refusal.outcome.state) == ("refused", "pending")
    gov.approve("waits", by="olga")
    spend("waits", amount="9")

    @gov.tool(amount=lambda price: price, cost=lambda receipt: receipt["paid"], on_refusal=str)
    def buy(price: str) -> dict[str, str]:
        return {"paid": price}

    @gov.tool("query", skip=["connection"])
    def select(rows: int, connection: object) -> int:
        return rows

    assert buy("0.10") == {"paid": "0.10"} and "may not proceed" in buy("5000")
    assert select(10, object()) == 10
    assert raised(outlay.Refused, select, 11, object()).outcome.tool == "query"


def paying(gov: outlay.Governor) -> None:
    guard = Guard(gov, agent="payer", assets=[Asset("eip155:8453", "0x" + "3" * 40, "USD", 18)])
    seller, url = "0x" + "1" * 40, "https://seller.example/quote"
    terms = {"scheme": "exact", "network": "base", "maxAmountRequired": "10000", "payTo": seller}
    terms |= {"asset": "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913", "maxTimeoutSeconds": 60}
    [offer] = guard.offers({}, json.dumps({"x402Version": 1, "accepts": [terms]}).encode())
    signed = {"to": seller, "value": "10000", "from": "0x2", "nonce": "0x3", "validBefore": "4"}
    payload = {
        "x402Version": 1,
        "scheme": "exact",
        "network": "base",
        "payload": {"authorization": signed},
    }
    for status, state in [(200, "settled"), (500, "held")]:
        with guard.payment(offer, url) as payment:
            assert list(payment.headers(payload)) == ["X-PAYMENT"]
            payment.finish(status, {})
        assert (payment.outcome.state, payment.outcome.amount) == (state, "0.010000")
    assert [payment.signed.nonce for payment in guard.unresolved()] == ["0x3"]


async def awaiting() -> None:
    async with outlay.AsyncGovernor("books") as gov:

        @gov.tool(amount="0.01")
        async def fetch(name: str) -> str:
            return name

        async with gov.spend(amount="0.05") as spend:
            assert await fetch("x") == "x"
        assert (await gov.show(spend.id)).state == "settled"


with outlay.Governor("books", init=True) as books:
    commands(books)
    spending(books)
    paying(books)
asyncio.run(awaiting())

with outlay.Governor("home") as stored:
    assert stored.show("w-paid").request.purpose == "a quote, ünd 😀"
    assert stored.approve("open-review", by="ana")

remote = outlay.Governor(URL, token=TOKEN)
with remote.spend(amount="0.25", counterparty="acme") as spend:
    pass
assert (remote.show(spend.id).agent, spend.outcome.state) == ("buyer", "settled")
assert raised(outlay.Error, remote.freeze).code == "forbidden"
