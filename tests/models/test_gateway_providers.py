"""Named providers in each protocol, through their official SDKs, and their prices."""

import json
from decimal import Decimal

import calls
import openai
import pytest
from calls import HELLO
from google import genai
from provider import KEY, behave, chat

CHAT = "/openai/v1/chat/completions"


@pytest.fixture
def named(configure, provider):
    def named(name, **settings):
        settings = {"upstream": provider.url, "key_env": "PROVIDER_KEY"} | settings
        return configure(providers={name: settings}).serve()

    return named


def test_gemini_is_served_in_its_own_protocol(named, provider):
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 60, "thoughtsTokenCount": 40}
    answer = {"candidates": [{"content": {"parts": [{"text": "Hello"}]}, "finishReason": "STOP"}], "usageMetadata": usage}
    provider.script = lambda exchange: (
        exchange.stream([f"data: {json.dumps(answer)}\r\n\r\n"]) if "sse" in exchange.seen.path else exchange.answer(answer)
    )
    gateway = named("gemini")
    client = genai.Client(api_key=gateway.key, http_options={"base_url": f"{gateway.url}/gemini"})
    call = {"model": "gemini-2.5-flash", "contents": "Hi", "config": {"max_output_tokens": 100}}
    assert client.models.generate_content(**call).text == "Hello"
    assert [chunk.text for chunk in client.models.generate_content_stream(**call)] == ["Hello"]
    # At its list prices of 0.30 and 2.50.
    assert gateway.used() == 2 * Decimal("0.00055")
    assert {seen.headers["x-goog-api-key"] for seen in provider.seen} == {KEY}
    gateway.policy(limit="0")
    with pytest.raises(genai.errors.ClientError, match="402.*budget_exceeded"):
        client.models.generate_content(**call)


def test_azure_has_its_own_urls_and_keys_and_a_deployment_has_its_models_price(named, provider):
    provider.script = lambda exchange: exchange.answer(chat({}, "Hello", 10)[0])
    gateway = named("eu", protocol="azure", deployments={"prod": "m"})
    client = openai.AzureOpenAI(azure_endpoint=f"{gateway.url}/eu", api_key=gateway.key, api_version="2024-10-21")
    raw = client.chat.completions.with_raw_response.create(model="prod", messages=HELLO)
    assert provider.seen[0].path == "/openai/deployments/prod/chat/completions?api-version=2024-10-21"
    assert provider.seen[0].headers["api-key"] == KEY
    action = gateway.action(raw)
    assert (action["counterparty"], action["request"]["resource"], action["amount"]) == ("eu", "llm:m", "0.000465")


def test_a_server_that_refuses_our_fields_still_serves_the_call_under_a_cap(gateway, provider):
    def strict(exchange):
        extra = [field for field in ["stream_options", "max_completion_tokens"] if field in exchange.seen.body]
        return exchange.answer({"detail": extra}, 422) if extra else behave(exchange)

    provider.script = strict
    status, text = gateway.post(CHAT, {"model": "m", "stream": True})
    assert (status, text.endswith("[DONE]\n\n")) == (200, True)
    assert provider.seen[-1].body == {"model": "m", "stream": True, "max_tokens": 8192}


def test_a_time_out_that_was_charged_is_not_tried_again(configure, provider):
    gateway = configure(timeout="1s").serve()
    for count, script in enumerate([lambda _: provider.wait(), lambda it: it.answer({}, 504)], start=1):
        provider.script = script
        with pytest.raises(openai.APIStatusError):
            calls.chat(gateway)
        assert len(provider.seen) == count


def test_logs_and_metrics_name_the_model_the_caller_and_the_reason(gateway):
    assert gateway.post(CHAT, {"model": "m"}, **{"session-id": "s1"})[0] == 200
    assert gateway.post(CHAT, {"model": "other"})[0] == 400
    gateway.wait_until(lambda: gateway.log().count('"model-call"') == 2)
    served, refused = (json.loads(line) for line in gateway.log().splitlines() if '"model-call"' in line)
    assert served.items() >= {"model": "m", "name": "ada", "run": "s1", "cost": "0.000465"}.items()
    assert (refused["model"], refused["result"], "price list" in refused["reason"]) == ("other", "unpriced", True)
    with gateway.connect() as connection:
        connection.request("GET", "/metrics", headers={"x-api-key": gateway.token("eve", "auditor")})
        metrics = connection.getresponse().read().decode()
    assert 'outlay_model_cost_total{provider="openai",model="m",agent="ada",result="ok"} 0.000465' in metrics
    assert 'outlay_model_calls_total{provider="openai",model="other",agent="ada",result="unpriced"} 1' in metrics


def test_replay_counts_what_calls_cost_and_not_what_they_held(gateway):
    calls.chat(gateway)
    (gateway.folder / "none.yaml").write_text("{version: 1, name: none, default: REJECT}")
    (shift,) = gateway.run("replay", "--policy", gateway.folder / "none.yaml")["shifts"]
    assert shift["amount"]["internal"] == "0.000465"


def test_check_warns_of_a_provider_with_no_price_and_an_update_gives_it_one(home, provider):
    home.settings(gateway={"providers": {"acme": {"preset": "vllm", "priced_as": "acme"}}})
    assert "every call will be refused" in json.dumps(home.run("check")["warnings"])
    model = {"id": "a", "match": {"equals": "a"}, "prices": {"input_mtok": 0.07, "output_mtok": 1}}
    provider.script = lambda exchange: exchange.answer([{"id": "acme", "models": [model]}])
    assert home.run("prices", "update", "--from", provider.url)["providers"] == ["acme"]
    assert "every call will be refused" not in json.dumps(home.run("check")["warnings"])
    provider.script = lambda exchange: exchange.answer(b"<html>")
    assert home.attempt("prices", "update", "--from", provider.url).returncode == 1
    assert home.run("prices", "acme")["models"][0]["price"] == {"input": "0.07", "output": "1"}
