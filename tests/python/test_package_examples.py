"""The framework examples, against a scripted model on loopback."""

import json
import os
import sys

import outlay
import pytest
from package_support import PATIENCE, ROOT, completion, next_review, running, serving

ORDERS = [("weather", "0.25"), ("atlas", "20"), ("yacht", "900")]


def model(_headers, body):
    """Orders each item in turn, and then repeats what the tool said."""
    results = [m["content"] for m in json.loads(body)["messages"] if m["role"] == "tool"]
    if len(results) == len(ORDERS):
        return completion({"content": "\n".join(results)})
    item, price = ORDERS[len(results)]
    arguments = json.dumps({"vendor": "acme", "item": item, "price": price})
    call = {"id": item, "type": "function", "function": {"name": "buy", "arguments": arguments}}
    return completion({"content": None, "tool_calls": [call]})


@pytest.mark.parametrize("example", ["langgraph_buyer.py", "openai_agents_buyer.py"])
def test_an_example_buys_only_what_is_allowed(example, tmp_path):
    gov = outlay.Governor(tmp_path, init=True)
    with serving(model) as url:
        env = {name: os.environ[name] for name in ["PATH", "PYTHONPATH"] if name in os.environ}
        env |= {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "none"}
        args = [sys.executable, ROOT / "examples/python" / example, "shop"]
        with running(args, cwd=tmp_path, env=env) as agent:
            atlas = gov.approve(next_review(gov), by="olga")
            gov.deny(next_review(gov), by="olga")
            lines = agent.communicate(timeout=PATIENCE)[0].splitlines()
    assert lines[:2] == ["bought weather from acme", "bought atlas from acme"]
    assert "may not proceed: it is denied" in lines[2]
    assert gov.show(atlas.id).state == "settled"
    assert gov.status(amount="0").envelopes.daily.used == "20.250000"
