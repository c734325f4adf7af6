"""Tokens, the provider's key, TLS, and bad input."""

import json
import ssl

import anthropic
import calls
import openai
import pytest
import trustme
from calls import HELLO
from provider import KEY, Provider

CHAT = "/openai/v1/chat/completions"


def test_only_an_agents_token_opens_the_gateway(gateway, provider):
    with pytest.raises(openai.AuthenticationError):
        gateway.openai.with_options(api_key="wrong").models.list()
    with pytest.raises(anthropic.AuthenticationError):
        gateway.anthropic.with_options(api_key=KEY).messages.create(
            model="m", messages=HELLO, max_tokens=1
        )
    assert gateway.post(CHAT, {"model": "m"}, authorization="")[0] == 401
    for role in ["reviewer", "auditor"]:
        assert (
            gateway.post(CHAT, {"model": "m"}, authorization=f"Bearer {gateway.token(role, role)}")[
                0
            ]
            == 403
        )
    assert provider.seen == []


def test_an_agent_cannot_release_the_hold_of_its_own_call(gateway, provider):
    provider.script = lambda exchange: exchange.stream([": started\n\n", provider.wait])
    gateway.key = gateway.token("bob", "agent", "--may-release")
    client = gateway.openai.with_options(api_key=gateway.key)
    with client.chat.completions.create(model="m", messages=HELLO, stream=True) as stream:
        held = {"id": stream.response.headers["x-outlay-id"]}
        assert gateway.post("/v1/void", held)[0] == 403
        assert gateway.post("/v1/settle", held | {"amount": "0"})[0] == 403
        assert json.loads(gateway.post("/v1/show", held)[1])["state"] == "held"


def test_the_provider_gets_its_own_key_and_the_callers_exact_body(gateway, provider):
    body = b'{"model": "m", "max_tokens": 5, "response_format": {"z": 1.10, "a": 2}}'
    gateway.post(CHAT, body, cookie="c", **{"openai-organization": "another"})
    gateway.anthropic.beta.messages.create(
        model="m", messages=HELLO, max_tokens=5, betas=["a-beta"]
    )
    first, second = provider.seen
    assert (first.raw, first.headers["authorization"]) == (body, f"Bearer {KEY}")
    assert not {"cookie", "openai-organization"} & set(first.headers)
    assert (second.path, second.headers["x-api-key"]) == ("/v1/messages", KEY)
    assert (second.headers["anthropic-beta"], second.headers["anthropic-version"]) == (
        "a-beta",
        gateway.anthropic.default_headers["anthropic-version"],
    )
    assert gateway.key not in str(provider.seen)


def test_the_providers_key_is_in_no_answer_log_or_entry(gateway, provider):
    for status, quoted in [(401, KEY[:12]), (400, KEY), (500, KEY)]:
        provider.script = lambda exchange, status=status, quoted=quoted: exchange.answer(
            {"error": {"message": quoted}}, status, {"x-request-id": KEY}
        )
        with pytest.raises(openai.APIStatusError) as caught:
            gateway.openai.with_options(max_retries=0).responses.create(model="m", input="Hi")
        assert caught.value.status_code == status
        assert KEY[:12] not in caught.value.response.text + str(caught.value.response.headers)
    gateway.stop()
    assert KEY[:12] not in gateway.log() + gateway.journal()


def test_a_provider_is_reached_over_tls_only_with_a_trusted_certificate(configure, home):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(home.folder / "ca.pem")
    provider = Provider(context)
    advisor = {
        "upstream": f"{provider.url}/v1",
        "model": "m",
        "timeout": "120s",
        "prices": {"m": {"input": 1, "output": 1}},
    }
    try:
        status, text = configure(provider.url).serve().post(CHAT, {"model": "m"})
        assert (status, "UnknownIssuer" in text) == (502, True)
        home.stop()
        home.settings(advisor=advisor)
        home.run("authorize", "--amount", "10")
        assert (provider.seen, home.used()) == ([], 0)

        home.settings(advisor=advisor | {"ca_file": "ca.pem"})
        home.run("authorize", "--amount", "10")
        assert len(provider.seen) == 1
        assert calls.chat_stream(configure(provider.url, {"ca_file": "ca.pem"}).serve()) == "Hello"
    finally:
        provider.stop()


def test_bad_requests_get_the_providers_error_shape(configure, provider):
    gateway = configure(max_request_mb=3).serve()
    for body in [
        b"",
        b"\xff",
        b"[" * 100_000,
        b'{"model": "free", "model": "m"}',
        {"model": "m", "max_tokens": -1},
    ]:
        status, text = gateway.post("/anthropic/v1/messages", body)
        assert (status, json.loads(text)["error"]["type"]) == (400, "invalid_request_error")
    with pytest.raises(openai.APIStatusError, match="max_request_mb"):
        gateway.openai.responses.create(model="free", input="x" * 3_000_000)
    assert provider.seen == []
    assert (
        gateway.openai.responses.create(model="free", input="x" * 2_900_000).output_text == "Hello"
    )


def test_a_server_with_bad_settings_does_not_start(configure):
    for settings, key, expected in [
        ({}, "", "PROVIDER_KEY is not set"),
        ({"prices": {"m": {"input": 1, "ouput": 2}}}, KEY, "did you mean `output`"),
        ({"price_file": "missing.json"}, KEY, "missing.json"),
        ({"each": {"ca_file": "policy.yaml"}}, KEY, "no certificate"),
    ]:
        done = configure(**settings).attempt("serve", "--listen", "127.0.0.1:0", key=key)
        assert (done.returncode, expected in done.stderr) == (1, True), done.stderr
