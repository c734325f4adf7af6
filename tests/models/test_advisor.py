"""Every way in asks the advisor that outlay.yaml names."""

import json
from decimal import Decimal

import pytest
from provider import KEY, behave


@pytest.fixture
def advised(home, provider):
    def advised(**more):
        prices = {"m": {"input": 1, "output": 2}}
        section = {
            "upstream": f"{provider.url}/v1",
            "key_env": "PROVIDER_KEY",
            "model": "m",
            "prices": prices,
            "timeout": "120s",
        }
        home.settings(advisor=section | more)
        return home

    provider.script = lambda exchange: behave(
        exchange, json.dumps({"verdict": "REJECT", "reason": f"odd {KEY}"})
    )
    return advised


@pytest.mark.parametrize("protocol", ["openai", "anthropic"])
def test_the_command_line_a_batch_and_the_server_all_ask(advised, provider, protocol):
    home = advised(provider=protocol)
    outcomes = [
        home.run("authorize", "--amount", "10"),
        json.loads(home.attempt("batch", input='{"authorize": {"amount": "10"}}\n').stdout),
        json.loads(home.serve().post("/v1/authorize", {"amount": "10"})[1]),
    ]
    assert [(outcome["verdict"], outcome["control"]) for outcome in outcomes] == [
        ("REJECT", "eiap")
    ] * 3
    assert home.used() == 3 * Decimal("0.000170")
    assert all(KEY in str(seen.headers) for seen in provider.seen)
    assert "odd [key]" in home.journal()
    assert KEY not in home.journal() + home.log()


def test_a_bad_section_stops_new_decisions_and_nothing_else(home, advised):
    held = home.run("authorize", "--amount", "10")
    advised(model="unlisted")
    for command in [["authorize", "--amount", "10"], ["check"]]:
        done = home.attempt(*command)
        assert (done.returncode, "unpriced" in done.stderr) == (1, True), done.stderr
    assert home.run("settle", held["id"])["state"] == "settled"
    assert home.attempt("freeze").returncode == 0
