"""Memory follows the bytes of the input, whatever their shape."""

import contextlib
import json
import os
import random
from concurrent.futures import ThreadPoolExecutor

from operations_support import CHAT, HELLO, gateway, megabytes

# How many large requests there are. OUTLAY_TEST_SCALE=10 makes it ten times as many.
REQUESTS = 24 * int(os.environ.get("OUTLAY_TEST_SCALE", "1"))
BYTES = 1_000_000


def worst_arguments(dice):
    """About a megabyte of JSON that is wide, deep, long or has many members."""
    depth = dice.randrange(20, 50)
    items = ["0", "{}", "[]", '{"a":0}', '{"id":1,"name":"row"}', "[" * depth + "]" * depth]
    item = dice.choice([*items, "keys", "text"])
    if item == "keys":
        return "{" + ",".join(f'"{key:x}":0' for key in range(BYTES // 10)) + "}"
    if item == "text":
        return json.dumps({"text": dice.choice("x\n<") * (BYTES // 2)})
    return '{"rows":[' + ",".join([item] * (BYTES // (len(item) + 1))) + "]}"


def test_the_worst_shapes_leave_the_server_and_every_reader_small(site):
    dice = random.Random(1)
    rule = {"id": "rows", "when": {"args.rows": {"state": "measured"}}, "then": "REVIEW"}
    site.init(rules=[rule]).write("outlay.yaml", {"server": {"journal_mb_per_hour": 100_000}})
    tokens = [site.token(f"agent-{number}") for number in range(4)]
    bodies = [f'{{"tool":"load","args":{worst_arguments(dice)}}}' for _ in range(REQUESTS)]
    site.serve()

    def send(number):
        while True:
            with contextlib.suppress(ConnectionError):
                status, body = site.ask("/v1/authorize", tokens[number % 4], bodies[number])
                if status != 503:
                    return status, body[:200]

    with ThreadPoolExecutor(24) as pool:
        answers = list(pool.map(send, range(REQUESTS)))
    assert {status for status, _ in answers} == {200}, answers
    peaks = {"serve": megabytes(site.server)}
    site.stop()
    for line in ["audit", "replay", "rebuild", "reviews", "holds", "export", "report --out r.html"]:
        peaks[line] = site.peak_megabytes(line)
    print(peaks)
    assert peaks.pop("serve") < 300 and max(peaks.values()) < 200, peaks
    assert (site.folder / "r.html").stat().st_size < REQUESTS * BYTES / 10


def test_large_prompts_over_budget_leave_the_gateway_small(site):
    site.init(envelopes={"internal": [{"name": "none", "limit": 0, "window": "day"}]})
    site.write("outlay.yaml", {"gateway": gateway("http://127.0.0.1:1")})
    token = site.token("ada")
    prompt = json.dumps(HELLO | {"messages": [{"role": "user", "content": "x" * 20 * BYTES}]})
    site.serve()

    def send(_):
        with contextlib.suppress(ConnectionError):
            return site.ask(CHAT, token, prompt)[0]

    with ThreadPoolExecutor(REQUESTS) as pool:
        statuses = set(pool.map(send, range(REQUESTS)))
    assert statuses - {503, None} and 200 not in statuses
    assert megabytes(site.server) < 300
