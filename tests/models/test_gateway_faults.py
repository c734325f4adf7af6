"""Streams, callers that leave, and providers that fail."""

import json
from decimal import Decimal

import anthropic
import calls
import openai
import pytest
from calls import HELLO
from provider import ANSWERS, chat

CHAT = "/openai/v1/chat/completions"


def events_for(exchange):
    return ANSWERS[exchange.seen.path](exchange.seen.body, "x" * 100, 1000)[1]


def open_stream(gateway):
    return gateway.openai.chat.completions.create(
        model="m", messages=HELLO, max_tokens=2000, stream=True
    )


def assert_charged_its_whole_hold(action):
    assert (action["state"], action["estimated"]) == ("settled", True)
    assert action["amount"] == action["request"]["amount"]


def test_a_stream_comes_as_it_is_sent_and_a_caller_who_leaves_pays_for_all(gateway, provider):
    def pause_after_five(exchange):
        events = events_for(exchange)
        exchange.stream([*events[:5], provider.wait, *events[5:]])

    provider.script = pause_after_five
    with open_stream(gateway) as stream:
        assert [next(stream).choices[0].delta.content for _ in range(5)] == ["x"] * 5
        assert gateway.action(stream.response)["claimed"]
    provider.gate.set()
    gateway.wait_until(lambda: not gateway.holds())
    assert gateway.used() == Decimal("0.015315")


def test_a_caller_who_leaves_before_a_whole_answer_pays_for_it(gateway, provider):
    def late(exchange):
        provider.wait()
        exchange.answer(chat({}, "Hello", 10)[0])

    provider.script = late
    with gateway.connect() as connection:
        connection.request("POST", CHAT, json.dumps({"model": "m"}), {"x-api-key": gateway.key})
        gateway.wait_until(lambda: provider.seen)
    provider.gate.set()
    gateway.wait_until(lambda: not gateway.holds())
    assert gateway.used() == Decimal("0.000465")


def test_usage_is_asked_for_and_the_caller_sees_the_stream_that_it_asked_for(gateway, provider):
    def chunks(text):
        return [json.loads(line[6:]) for line in text.splitlines() if line.startswith("data: {")]

    request = {"model": "m", "stream": True}
    _, text = gateway.post(CHAT, request)
    assert provider.seen[0].body["stream_options"] == {"include_usage": True}
    assert chunks(text) == chunks("".join(chat(request, "Hello", 10)[1]))
    assert text.endswith("data: [DONE]\n\n")

    request["stream_options"] = {"include_usage": True}
    assert gateway.post(CHAT, request)[1] == "".join(chat(request, "Hello", 10)[1])
    assert gateway.used() == 2 * Decimal("0.000465")


def test_a_stream_with_no_usage_costs_its_hold(gateway, provider):
    provider.script = lambda exchange: exchange.stream(chat({}, "Hello", 10)[1])
    stream = open_stream(gateway)
    assert len(list(stream)) == 5
    assert_charged_its_whole_hold(gateway.action(stream.response))


def test_a_stream_that_breaks_off_raises_and_costs_its_hold(gateway, provider):
    provider.script = lambda exchange: exchange.stream(events_for(exchange)[:5], end=False)
    for call in calls.STREAMS:
        with pytest.raises((openai.APIError, anthropic.APIError), match="broke off"):
            call(gateway)
    assert gateway.journal().count('"estimated":true') == 3
    assert gateway.used() > 3 * Decimal("0.015")


def test_fifty_refusals_by_the_provider_cost_nothing(gateway, provider):
    behave, body = (
        provider.script,
        {"error": {"message": "bad prompt", "type": "invalid_request_error"}},
    )
    provider.script = lambda exchange: exchange.answer(body, 400)
    gateway.policy(limit="0.02")
    for count in range(50):
        with pytest.raises((openai.BadRequestError, anthropic.BadRequestError), match="bad prompt"):
            calls.TEXT[count % len(calls.TEXT)](gateway)
    assert (gateway.used(), gateway.holds()) == (0, [])
    provider.script = behave
    assert calls.chat(gateway) == "Hello"


def test_the_sdk_retries_a_rate_limit_and_only_the_answer_is_charged(gateway, provider):
    behave = provider.script
    provider.script = lambda exchange: (
        behave(exchange)
        if len(provider.seen) > 1
        else exchange.answer({}, 429, {"retry-after-ms": 1})
    )
    assert calls.chat(gateway) == "Hello"
    assert gateway.used() == Decimal("0.000465")


def test_a_provider_that_cannot_be_reached_costs_nothing(configure, home):
    gateway = configure(f"http://127.0.0.1:{home.free_port()}").serve()
    status, text = gateway.post(CHAT, {"model": "m"})
    assert (status, gateway.used()) == (502, 0)
    assert "can't be reached" in text


def test_a_provider_that_takes_the_call_and_fails_costs_the_hold(configure, provider):
    gateway = configure(timeout="3s").serve()
    client = gateway.openai.with_options(max_retries=0)
    for script, status in [
        (lambda exchange: exchange.hang_up(), 502),
        (lambda _: provider.wait(), 504),
    ]:
        provider.script = script
        with pytest.raises(openai.APIStatusError) as caught:
            client.chat.completions.create(model="m", messages=HELLO)
        assert caught.value.status_code == status
        assert_charged_its_whole_hold(gateway.action(caught.value.response))


def test_a_redirect_is_not_followed(gateway, provider):
    provider.script = lambda exchange: exchange.answer(
        {}, 307, {"location": f"{provider.url}/elsewhere"}
    )
    assert gateway.post(CHAT, {"model": "m"})[0] == 502
    assert (len(provider.seen), gateway.used()) == (1, 0)


@pytest.mark.parametrize("finishes", [True, False])
def test_a_stopping_server_leaves_no_call_uncharged(configure, provider, finishes):
    def pause_after_one(exchange):
        first, *rest = events_for(exchange)
        exchange.stream([first, provider.wait, *rest])

    provider.script = pause_after_one
    gateway = configure(server={"grace": "120s" if finishes else "1s"}).serve()
    with open_stream(gateway) as stream:
        next(stream)
    gateway.server.terminate()
    gateway.wait_until(lambda: "stopping" in gateway.log())
    if finishes:
        provider.gate.set()
    gateway.wait_until(lambda: gateway.server.poll() is not None)
    if finishes:
        assert gateway.used() == Decimal("0.015315")
    else:
        assert_charged_its_whole_hold(gateway.action(stream.response))
