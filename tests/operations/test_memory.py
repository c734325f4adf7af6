"""Memory follows the bytes of the input, whatever their shape."""

import contextlib
import json
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

from operations_support import CHAT, HELLO, gateway, megabytes

# How many large requests there are. OUTLAY_TEST_SCALE=10 makes it ten times as many.
REQUESTS = 18 * int(os.environ.get("OUTLAY_TEST_SCALE", "1"))
BYTES = 1_000_000


def worst_arguments(dice):
    """Each shape in turn, in about a megabyte of JSON: wide, deep, long, or with many members."""
    while True:
        depth = dice.randrange(20, 50)
        deep = ["[" * depth + "]" * depth, '{"abc":' * depth + "0" + "}" * depth]
        items = ["0", "{}", "[]", '{"a":0}', '{"id":1,"name":"row"}', *deep]
        shapes = ['{"rows":[' + ",".join([item] * (BYTES // (len(item) + 1))) + "]}" for item in items]
        shapes.append("{" + ",".join(f'"{key:x}":0' for key in range(BYTES // 10)) + "}")
        shapes.append(json.dumps({"text": dice.choice("x\n<") * (BYTES // 2)}))
        yield from dice.sample(shapes, len(shapes))


def test_the_worst_shapes_leave_the_server_and_every_reader_small(site):
    rule = {"id": "rows", "when": {"args.rows": {"state": "measured"}}, "then": "REVIEW"}
    site.init(rules=[rule]).write("outlay.yaml", {"server": {"journal_mb_per_hour": 100_000}})
    tokens = [site.token(f"agent-{number}") for number in range(4)]
    admin, shapes = site.token("ana", "admin"), worst_arguments(random.Random(1))
    bodies = [f'{{"id":"a{n}","tool":"load","args":{next(shapes)}}}' for n in range(REQUESTS)]
    site.serve()

    def send(path, token, body):
        while True:
            with contextlib.suppress(ConnectionError):
                status, answer = site.ask(path, token, body)
                if status != 503:
                    return status, answer[:200]
            time.sleep(0.05)

    def authorize(number):
        return send("/v1/authorize", tokens[number % 4], bodies[number])

    def show(number):
        return send("/v1/show", admin, {"id": f"a{number}"})

    tightest = ",".join(['{"":' * 40 + "0" + "}" * 40] * 4900)
    assert send("/v1/authorize", admin, f'{{"args":{{"rows":[{tightest}]}}}}')[0] == 413
    peaks = {}
    with ThreadPoolExecutor(18) as pool:
        for ask in [authorize, show]:
            answers = list(pool.map(ask, range(REQUESTS)))
            assert {status for status, _ in answers} == {200}, answers
            peaks[f"serve, to {ask.__name__}"] = megabytes(site.server)
    assert send("/v1/reviews", admin, {})[0] == 200
    peaks["serve"] = megabytes(site.server)
    site.stop()
    site.policy([rule], "new.yaml", history={"loads": {"per": "args.rows", "window": "1d"}})
    readers = ["audit", "replay", "rebuild", "reviews", "holds", "export", "report --out r.html"]
    for line in [*readers, "apply new.yaml"]:
        peaks[line] = site.peak_megabytes(line)
    print(peaks)
    assert peaks["audit"] < 200 and max(peaks.values()) < 300, str(peaks)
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
