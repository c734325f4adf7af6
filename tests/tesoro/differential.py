"""Puts the same generated requests to tesoro and to outlay under the imported policy.

tesoro goes first and decides what is paid. outlay then replays that history as a scenario, so both
answer each request on the same past. Usage: differential.py OUTLAY [REQUESTS [SEED]]
"""

import dataclasses
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from datetime import UTC, datetime, timedelta
from importlib import resources
from pathlib import Path
from unittest.mock import Mock

from tesoro.clock import FixedClock
from tesoro.config import load_bundle
from tesoro.domain import Channel, Vendor
from tesoro.runtime import Paths, Tesoro

SEVERITY = ["APPROVE", "REVIEW", "ESCALATE", "REJECT"]
EXCUSED = "looser: tesoro counts refused requests against a rate"
START = datetime(2026, 3, 2, 9, tzinfo=UTC)
# tesoro slows as its history grows.
HISTORY = 60
GAPS = [2, 20, 60, 300, 1800, 3600, 6 * 3600, 86400, 4 * 86400]
GAP_WEIGHTS = [4, 5, 4, 20, 20, 10, 17, 15, 5]
RESOURCES = ["/market/snapshot", "/market/signal", "/data/feed", "/reports/q4"]
PRICES = [0.001, 0.01, 0.02, 0.05, 0.25, 0.9, 2, 6, 12]


def register(layer, setup):
    if setup == "identities":
        layer.identities.register(agent_id="ann", purpose="buy", per_action_usd="5", daily_usd="8")
        layer.identities.register(agent_id="bob", purpose="buy", per_action_usd="0.5")
    if setup == "intents":
        layer.intents.declare(
            agent_id="bob", purpose="data", maximum_usd="3", allowed_resources=["/market/*"]
        )


def run(binary, *args):
    done = subprocess.run([binary, "--json", *map(str, args)], capture_output=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def imported(binary, folder, pack, setup):
    """Imports a fresh tesoro directory, and gives its policy and the steps that register the rest."""
    source, home = folder / f"{pack.stem}-{setup}", folder / f"{pack.stem}-{setup}-imported"
    layer = Tesoro(bundle=load_bundle(pack), paths=Paths.under(source / ".tesoro"))
    register(layer, setup)
    layer.close()
    (source / "tesoro.json").write_text(json.dumps({"policy": str(pack)}))
    run(binary, "import", "tesoro", source, "--dir", home)
    steps = []
    for agent in run(binary, "agents", "--dir", home)[0]["agents"]:
        steps.append({"register_agent": {key: agent[key] for key in agent if key != "status"}})
    for listed in run(binary, "intents", "--dir", home)[0]["intents"]:
        intent = listed["intent"]
        revoked = intent.pop("revoked", False)
        steps.append({"declare_intent": intent})
        steps += [{"revoke_intent": {"intent": intent["intent"]}}] * revoked
    return home / "policy.yaml", steps


def requests(dice):
    """Mostly list prices from a few vendors, with raised prices and amounts of every size mixed in."""
    agents = ["ann", "bob"][: dice.randint(1, 2)]
    prices = PRICES[: dice.randint(3, len(PRICES))]
    offers = [
        (vendor, resource, dice.choice(prices))
        for vendor in ["acme", "globex", "initech"][: dice.randint(1, 3)]
        for resource in dice.sample(RESOURCES, dice.randint(1, 2))
    ]
    for number in range(HISTORY):
        channel, (vendor, resource, price) = "external", dice.choice(offers)
        if dice.random() < 0.12:
            channel, vendor, resource = "internal", "models", "llm:small"
            price = dice.uniform(0.001, 0.05)
        elif dice.random() < 0.1:
            price *= dice.choice([0.5, 1.5, 2, 4])
        elif dice.random() < 0.15:
            price = 10 ** dice.uniform(-4, 2.8)
        sanctioned = dice.random() < 0.02
        yield {
            "id": f"r{number}",
            "agent": dice.choice(agents),
            "channel": channel,
            "counterparty": "bad-co" if sanctioned else vendor,
            "sanctioned": sanctioned,
            "resource": resource,
            "amount": f"{price:.6f}",
        }


def without_refusals(layer, request, allowed):
    """tesoro's verdict, had its rates counted only what was allowed."""
    now = layer.clock.now()
    midnight = now.replace(hour=0, minute=0, second=0)
    own = [at for at, who in allowed if who == (request.agent_id, request.channel)]
    since = {
        "count_last_60s": now - timedelta(seconds=60),
        "count_last_1h": now - timedelta(hours=1),
        "count_today": midnight,
        "count_month": midnight.replace(day=1),
    }
    counts = {name: sum(at >= start for at in own) for name, start in since.items()}
    snapshot = dataclasses.replace(layer.snapshot_for(request), **counts)
    clamps = layer.intent_for(request), layer.identity_for(request)
    return layer.governor.decide(request, snapshot, *clamps).verdict.value


def carry_out(layer, dice, request, verdict):
    """Settles in tesoro, and gives the steps that do the same; None if nothing is allowed."""
    if verdict == "REJECT" or verdict != "APPROVE" and dice.random() < 0.4:
        return None
    which, luck = {"id": request.id}, dice.random()
    steps = [{"approve": {**which, "by": "finance"}}]
    if verdict == "APPROVE" and luck < 0.02:
        return steps
    if verdict == "APPROVE" and luck < 0.07:
        layer.record_settlement(request.id, success=False)
        return [*steps, {"void": which}]
    paid = request.amount_atomic * (9 if luck > 0.95 else 10) // 10
    layer.record_settlement(request.id, success=True, amount_atomic=paid)
    steps.append({"settle": {**which, "amount_atomic": paid}})
    if dice.random() < 0.005:
        layer.store.mark_disputed(request.id)
        steps.append({"dispute": which})
    return steps


def live(folder, bundle, setup, dice):
    """Runs one history in tesoro. Gives outlay's steps, and tesoro's answers by id."""
    clock = FixedClock(START)
    layer = Tesoro(bundle=bundle, paths=Paths.ephemeral(tempfile.mkdtemp(dir=folder)), clock=clock)
    # No decision reads these two, and tesoro reads each whole to add to it.
    layer.audit, layer.queue = Mock(), Mock()
    register(layer, setup)
    steps, answers, allowed = [], {}, []
    for fields in requests(dice):
        gap = dice.choices(GAPS, GAP_WEIGHTS)[0]
        clock.advance(seconds=gap)
        layer.agent_id = fields["agent"]
        vendor = fields["counterparty"]
        request = layer.build_request(
            request_id=fields["id"],
            resource=fields["resource"],
            amount_usd=fields["amount"],
            channel=Channel(fields["channel"]),
            vendor=Vendor(id=vendor, name=vendor, sanctioned=fields["sanctioned"]),
        )
        lenient = without_refusals(layer, request, allowed)
        decision = layer.authorize(request)
        sequel = carry_out(layer, dice, request, decision.verdict.value)
        answers[request.id] = decision, lenient, sequel is not None
        steps += [{"wait": f"{gap}s"}, {"authorize": {**fields, "dry_run": sequel is None}}]
        if sequel is not None:
            steps += sequel
            allowed.append((clock.now(), (request.agent_id, request.channel)))
    layer.close()
    return steps, answers


def kind_of(ours, theirs, lenient):
    verdict = SEVERITY.index(ours["verdict"])
    if ours["verdict"] == theirs.verdict.value:
        return "same"
    if verdict < SEVERITY.index(theirs.verdict.value):
        return EXCUSED if verdict >= SEVERITY.index(lenient) else "LOOSER"
    facts = {name: fact.get("value", 0) for name, fact in ours["facts"].items()}
    reprice = next(term.value for term in theirs.risk.terms if term.name == "reprice")
    codes = {reason["code"] for reason in ours["reasons"]}
    if "over-total" in codes or "over-limit" in codes and theirs.budget.ok:
        return "stricter: an open hold counts against a budget"
    if "over-limit" in codes:
        return "stricter: a breach of a hard envelope is always REJECT"
    if "outside-resources" in codes and ours["verdict"] == "ESCALATE":
        return "stricter: high risk escalates what an intent only reviews"
    if float(facts["risk.repricing"]) > reprice + 1e-4:
        return "stricter: the median price is bounded from below"
    if float(facts["trust.score"]) < theirs.trust.value - 1e-5:
        return "stricter: a counterparty's age counts in steps, from its first settlement"
    return "stricter: other"


def compare(binary, total, seed=1):
    """For each pack, how many requests fell in each kind; and the ones that need a look."""
    kinds, suspects = {}, []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for pack in ["default", "strict"]:
            path = Path(str(resources.files("tesoro") / "policies" / f"{pack}.yaml"))
            bundle, dice = load_bundle(path), random.Random(f"{seed}{pack}")
            setups = {
                it: imported(binary, folder, path, it) for it in ["plain", "identities", "intents"]
            }
            counted = kinds[pack] = Counter()
            while counted.total() < total // 2:
                setup = dice.choices(list(setups), [4, 1, 1])[0]
                (policy, first), (steps, answers) = setups[setup], live(folder, bundle, setup, dice)
                scenario = {
                    "start": START.isoformat(),
                    "policy": str(policy),
                    "steps": first + steps,
                }
                (folder / "history.json").write_text(json.dumps(scenario))
                commands = [step for step in scenario["steps"] if "wait" not in step]
                outcomes = run(binary, "simulate", folder / "history.json")
                for command, ours in zip(commands, outcomes, strict=True):
                    if "authorize" not in command or counted.total() == total // 2:
                        continue
                    theirs, lenient, was_allowed = answers[ours["id"]]
                    kind = kind_of(ours, theirs, lenient)
                    counted[kind] += 1
                    kinds.setdefault("tesoro's verdicts", Counter())[theirs.verdict.value] += 1
                    if kind in ["LOOSER", "stricter: other"]:
                        suspects.append((kind, pack, ours, theirs.as_dict()))
                    # Nobody can approve past a REJECT, so from here on the pasts would differ.
                    if was_allowed and ours["verdict"] == "REJECT":
                        break
    return kinds, suspects


def main(binary, total="10000", seed="1"):
    kinds, suspects = compare(binary, int(total), seed)
    for suspect in suspects[:5]:
        print(*suspect, sep="\n", file=sys.stderr)
    for name, counted in sorted(kinds.items()):
        print(f"{name}: {counted.total()} requests")
        for kind, count in counted.most_common():
            print(f"{count:>8} {100 * count / counted.total():6.2f} %  {kind}")
    return int(any(kind == "LOOSER" for kind, *_ in suspects))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
