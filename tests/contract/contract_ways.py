"""Each way in, doing one thing at the world's destination."""

import contextlib
import http.client
import json
import os
import sys
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

PAYER = [sys.executable, str(Path(__file__).with_name("payer.py"))]
PRICES = {"m": {"input": 1, "output": 1}}


@dataclass
class Way:
    name: str
    act: Callable
    settings: Callable = lambda _: {}
    # The gateway and the advisor are always beside the ledger that they charge.
    can_be_remote: bool = True
    # A model's cost cannot be learnt later, so an unknown one is charged as an estimate.
    estimates: bool = False


def outlay(world, *args, text=""):
    return world.act(os.environ["OUTLAY_BIN"], *args, text=text)


def run_a_command(world):
    can_start = world.destination.behaviour != "is untrusted"
    command = [*PAYER, "post", world.destination.url] if can_start else ["/no/such/program"]
    outlay(world, "exec", "--amount", "1", "--on-failure", "hold", "--", *command)


def call_a_tool(world):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "pay"}}
    outlay(world, "mcp", "--url", world.destination.url, text=json.dumps(call) + "\n")


def ask_the_hook(world):
    event = {"tool_name": "pay", "tool_input": {}}
    is_silent = outlay(world, "hook", text=json.dumps(event)) == ("", 0)
    world.destination.reached += is_silent


def call_a_model(world):
    if world.gateway is None:
        world.gateway = world.serve(world.folder)
        world.runner = world.processes[-1]
    body = json.dumps({"model": "m", "messages": [], "max_tokens": 5}).encode()
    url = f"{world.gateway}/openai/v1/chat/completions"
    request = urllib.request.Request(url, body, {"authorization": f"Bearer {world.token}"})
    with contextlib.suppress(OSError, http.client.HTTPException):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()


def take_advice(world):
    outlay(world, "authorize", "--tool", "question", "--amount", "10")


def in_python(wrapper):
    return lambda world: world.act(*PAYER, wrapper, world.destination.url)


WAYS = [
    Way("exec", run_a_command),
    Way("mcp", call_a_tool, lambda _: {"mcp": {"tools": [{"match": "pay", "price": 1}]}}),
    Way("hook", ask_the_hook),
    Way(
        "gateway",
        call_a_model,
        lambda url: {"gateway": {"openai": {"upstream": url}, "prices": PRICES}},
        can_be_remote=False,
        estimates=True,
    ),
    Way(
        "advisor",
        take_advice,
        lambda url: {"advisor": {"upstream": url, "model": "m", "prices": PRICES}},
        can_be_remote=False,
        estimates=True,
    ),
    Way("spend", in_python("spend")),
    Way("x402", in_python("x402")),
]
