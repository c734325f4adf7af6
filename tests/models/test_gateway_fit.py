"""`hold: fit`: nearly all of a budget can be spent, and never more."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import calls
import openai
import pytest
from calls import HELLO
from metered import CLAUDE, CODEX, Metered
from provider import behave

CHAT = "/openai/v1/chat/completions"


def session(gateway, model, name, context, stop):
    """Calls as that model's coding agent does, until a refusal. Gives the refusal's status."""
    text = {"role": "user", "content": name + "word" * context}
    conversation = [text]
    while not stop.is_set():
        if model == CLAUDE:
            path, more = "/anthropic/v1/messages", {"max_tokens": 128_000, "cache_control": {"type": "ephemeral"}}
            body = {"messages": conversation, "metadata": {"user_id": name}} | more
        else:
            path, body = "/openai/v1/responses", {"input": conversation, "prompt_cache_key": name}
        status, answer = gateway.post(path, body | {"model": model, "stream": True})
        if status != 200:
            stop.set()
            return status, answer
        conversation += [{"role": "assistant", "content": "Done."}, {"role": "user", "content": "Go on."}]
    return None


@pytest.mark.parametrize("sessions", [1, 10])
@pytest.mark.parametrize("context", [10_000, 75_000, 150_000])
@pytest.mark.parametrize("model", [CLAUDE, CODEX])
def test_sessions_spend_nine_tenths_of_the_budget_and_no_more(configure, provider, model, context, sessions):
    provider.script = metered = Metered(output=4000, pause=0.02 if sessions > 1 else 0)
    gateway, stop = configure(hold="fit", prices={}).serve(), threading.Event()
    gateway.policy(limit="20")
    with ThreadPoolExecutor(sessions) as pool:
        ends = pool.map(lambda number: session(gateway, model, f"s{number}", context, stop), range(sessions))
        refusals = [end for end in ends if end]
    assert {status for status, _ in refusals} == {402}
    spent = min(Decimal(re.search(r"([\d.]+) is spent", text)[1]) for _, text in refusals)
    print(f"{model}, {context} tokens, {sessions} at once: {spent} spent at the first refusal")
    assert 18 <= spent <= metered.bill == gateway.used() <= 20
    assert '"overrun"' not in gateway.journal()


def test_the_cap_is_lowered_and_the_answer_says_so(configure, provider):
    gateway = configure(hold="fit").serve()
    gateway.policy(limit="0.02")
    raw = gateway.openai.chat.completions.with_raw_response.create(model="m", messages=HELLO, max_tokens=8000)
    cap = int(raw.headers["x-outlay-max-output-tokens"])
    assert provider.seen[0].body["max_tokens"] == cap
    assert Decimal("0.01998") < Decimal(gateway.action(raw)["request"]["amount"]) <= Decimal("0.02")
    assert "REJECT" not in gateway.journal()


def test_a_file_is_bounded_by_the_providers_count(configure, provider):
    pdf = [{"role": "user", "content": [{"type": "document", "source": {"type": "file", "file_id": "f"}}]}]
    gateway = configure(hold="fit").serve()
    raw = gateway.anthropic.messages.with_raw_response.create(model="m", messages=pdf, max_tokens=9)
    assert gateway.action(raw)["request"]["args"]["max_input_tokens"] == 7 + 64
    provider.script = lambda exchange: exchange.answer({}, 404)
    other = {"model": "m", "messages": pdf, "system": "Another conversation"}
    assert "max_input_tokens" in gateway.post("/anthropic/v1/messages", other)[1]


@pytest.mark.parametrize(("wait", "status"), [("2m", 200), ("1s", 402)])
def test_a_call_waits_a_bounded_time_for_other_calls_holds(configure, provider, wait, status):
    provider.script = lambda exchange: (provider.wait(), behave(exchange))
    gateway = configure(hold="fit", wait=wait).serve()
    gateway.policy(limit="0.02")
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(gateway.post, CHAT, {"model": "m"})
        gateway.wait_until(lambda: provider.seen)
        second = pool.submit(gateway.post, CHAT, {"model": "m"})
        try:
            assert "0.000000 is spent, 0.0199" in second.result(3 if status == 200 else None)[1]
        except TimeoutError:
            assert len(provider.seen) == 1
        finally:
            provider.gate.set()
        assert (first.result()[0], second.result()[0]) == (200, status)


@pytest.mark.parametrize("window", ["day", "1h"])
def test_a_refusal_says_when_the_window_opens_again(gateway, window):
    gateway.policy(envelopes={"internal": [{"name": "models", "limit": "0.0156", "window": window}]})
    raw = gateway.openai.chat.completions.with_raw_response.create(model="m", messages=HELLO, max_tokens=1000)
    at = datetime.fromisoformat(gateway.action(raw)["at"])
    with pytest.raises(openai.APIStatusError, match="0.000465 is spent, 0.000000 is held") as caught:
        calls.chat(gateway)
    midnight = datetime.combine(at.date() + timedelta(days=1), datetime.min.time(), UTC)
    opens = re.search(r"opens again at (\S+Z)", json.dumps(caught.value.body))[1]
    assert datetime.fromisoformat(opens) == (midnight if window == "day" else at + timedelta(hours=1))
