"""What the gateway holds, charges and refuses."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import anthropic
import calls
import openai
import pytest
from calls import HELLO
from provider import behave, chat

REFUSED = (openai.APIStatusError, anthropic.APIStatusError)


def refusal(call, *args, **options):
    with pytest.raises(REFUSED) as caught:
        call(*args, **options)
    return caught.value


def test_the_same_call_costs_the_same_on_every_route(gateway, provider):
    # 100 fresh tokens at 3, 50 cached at 0.30 and 10 of output at 15.
    for count, call in enumerate(calls.TEXT, start=1):
        assert call(gateway) == "Hello"
        assert gateway.used() == count * Decimal("0.000465"), call
    assert gateway.holds() == []
    assert len({seen.port for seen in provider.seen}) < len(calls.TEXT), (
        "connections are used again"
    )


def test_a_tiny_call_is_not_free_and_is_its_tokens_agents(gateway):
    raw = gateway.openai.embeddings.with_raw_response.create(
        model="embedder", input="private words", extra_headers={"x-outlay-run": "r1"}
    )
    assert raw.headers["x-outlay-cost"] == "0.000001"
    action = gateway.action(raw)
    assert (action["state"], action["agent"], action["tool"]) == (
        "settled",
        "ada",
        "openai.embeddings",
    )
    assert (action["request"]["resource"], action["request"]["run"]) == ("llm:embedder", "r1")
    assert "private words" not in gateway.journal() + gateway.log()


def test_a_spent_budget_stops_every_route_once_and_the_provider_sees_nothing(gateway, provider):
    gateway.policy(limit="0")
    for call in calls.BILLABLE:
        error = refusal(call, gateway)
        assert error.status_code == 402
        assert error.body.get("error", error.body)["code"] == "budget_exceeded"
        assert "models" in error.message
    assert gateway.journal().count('"over-limit"') == len(calls.BILLABLE), "no SDK tried again"
    assert refusal(gateway.openai.images.generate, prompt="a cat").code == "unpriced_route"
    assert (
        refusal(gateway.anthropic.messages.batches.create, requests=[]).body["error"]["type"]
        == "not_found_error"
    )
    assert provider.seen == []


def test_an_overspent_budget_still_serves_what_is_free(gateway):
    calls.chat(gateway)
    gateway.policy(limit="0.0001")
    assert refusal(calls.chat, gateway).status_code == 402
    assert [call(gateway, model="free") for call in calls.TEXT] == ["Hello"] * len(calls.TEXT)
    assert (
        gateway.openai.models.list().data[0].id == gateway.anthropic.models.list().data[0].id == "m"
    )
    assert gateway.anthropic.messages.count_tokens(model="m", messages=HELLO).input_tokens == 7
    assert gateway.used() == Decimal("0.000465")


def test_what_has_no_price_is_refused(gateway, provider):
    for model in ["other", "M", "m ", "openai/m"]:
        for call in calls.BILLABLE:
            assert "unpriced" in refusal(call, gateway, model=model).message
    tools = [{"type": "image_generation"}]
    painting = refusal(gateway.openai.responses.create, model="m", input="Hi", tools=tools)
    assert (painting.status_code, painting.code) == (400, "unpriced")
    assert provider.seen == []


def test_a_call_with_no_price_is_on_record_as_refused(gateway):
    error = refusal(gateway.openai.responses.create, model="other", input="a private prompt")
    action = gateway.action(error.response)
    assert (action["state"], action["agent"], gateway.used()) == ("refused", "ada", 0)
    report = gateway.attempt("report", "--table", "decisions").stdout.removeprefix("\ufeff")
    (row,) = csv.DictReader(report.splitlines())
    assert (row["marks"], row["model"], row["amount"]) == ("unpriced", "other", "unknown")
    assert "price list" in row["reason"]
    assert "private" not in gateway.journal()
    assert gateway.attempt("audit").returncode == 0


def test_a_long_prompt_is_held_at_the_long_rate(gateway, provider):
    gateway.policy(limit="0.45")
    error = refusal(
        gateway.openai.responses.create, model="long", input="x" * 300_000, max_output_tokens=16
    )
    assert error.status_code == 402
    assert Decimal(gateway.action(error.response)["amount"]) >= Decimal("0.60")
    assert provider.seen == []


def test_a_hundred_parallel_streams_cannot_pass_the_limit(gateway, provider):
    def slowly(exchange):
        _, events = chat(exchange.seen.body, "Hello", 1000)
        exchange.stream([events[0], provider.wait, *events[1:]])

    def attempt(_):
        try:
            return calls.chat_stream(gateway)
        except openai.APIStatusError as error:
            refused.append(error.status_code)

    # Each holds a little over 0.015, so ten fit.
    provider.script, refused = slowly, []
    gateway.policy(limit="0.16")
    with ThreadPoolExecutor(100) as pool:
        answers = pool.map(attempt, range(100))
        try:
            gateway.wait_until(lambda: len(refused) + len(provider.seen) == 100)
        finally:
            provider.gate.set()
        assert list(answers).count("Hello") == 10
    assert refused == [402] * 90
    assert gateway.used() == 10 * Decimal("0.015315")


def test_a_bill_above_the_hold_is_recorded_in_full(gateway, provider):
    provider.script = lambda exchange: behave(exchange, output=100_000)
    raw = gateway.openai.chat.completions.with_raw_response.create(model="m", messages=HELLO)
    assert provider.seen[0].body["max_completion_tokens"] == 8192
    assert (gateway.action(raw)["amount"], gateway.action(raw)["overrun"]) == ("1.500315", True)


def test_a_call_that_would_wait_for_a_person_is_withdrawn(gateway, provider):
    gateway.policy(rules=[{"id": "ask", "when": {"resource": "llm:m"}, "then": "REVIEW"}])
    error = refusal(calls.messages, gateway)
    assert (error.status_code, error.body["error"]["code"]) == (403, "needs_review")
    assert gateway.action(error.response)["state"] == "voided"
    assert gateway.run("reviews")["reviews"] == provider.seen == []


def test_a_freeze_stops_even_a_free_model(gateway, provider):
    gateway.run("freeze")
    assert "frozen" in refusal(calls.chat, gateway, model="free").message
    assert provider.seen == []


def test_a_rules_constraints_are_enforced_or_stop_the_call(gateway, provider):
    def constrain(**constraints):
        gateway.policy(
            rules=[{"id": "bounded", "when": {}, "then": "APPROVE", "constraints": constraints}]
        )

    for constraints in [{"max_size_mb": "0.00001"}, {"max_rows": 5}, {"timeout_seconds": 0}]:
        constrain(**constraints)
        assert next(iter(constraints)) in refusal(calls.chat, gateway).message
    assert (provider.seen, gateway.used()) == ([], 0)
    constrain(max_size_mb=1, audit_required=True)
    assert calls.chat(gateway) == "Hello"
    constrain(timeout_seconds=1)
    provider.script = lambda _: provider.wait()
    assert gateway.post("/openai/v1/chat/completions", {"model": "m"})[0] == 504


def test_prices_come_from_a_litellm_file(configure):
    home = configure(price_file="litellm.json")
    row = {"input_cost_per_token": 5.46875e-07, "output_cost_per_token": 2e-06, "mode": "chat"}
    (home.folder / "litellm.json").write_text(
        "\ufeff" + json.dumps({"listed": row}), encoding="utf-8"
    )
    calls.chat(home.serve(), model="listed")
    assert home.used() == Decimal("0.000103")
