"""Has a release write its ledger, evidence and answers into `pinned`. It ran once, for 0.1.0.

Usage: pin.py BINARY FAKETIME_LIBRARY, with tests/release on PYTHONPATH, that release's Python
package installed, and OUTLAY_STORE_FOR_DUMP naming an empty PostgreSQL database.
"""

import gzip
import inspect
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import outlay.x402
import release_support as support
from release_support import PINNED, Sandbox
from tesoro.clock import FixedClock
from tesoro.config import load_bundle
from tesoro.domain import Vendor
from tesoro.runtime import Paths, Tesoro

BINARY, FAKETIME = sys.argv[1:]
TOKENS = {
    "buyer": "--role agent",
    "releaser": "--role agent --may-release",
    "ana": "--role reviewer --expires 36500d",
    "auditor": "--role auditor",
    "admin": "--role admin",
    "expired": "--role admin --expires 1h",
    "revoked": "--role admin",
}
BUNDLES = {
    "whole": "w-quorum",
    "withheld": "w-quorum --withhold args,notes",
    "effect": "e-partial",
    "advised": "advised",
    "imported": "imported-paid",
    "invisible": "s-isolated-payee",
}
# The first of these that a flag accepts is pinned with it.
VALUES = ["1", "1h", "{}", "[]", "a=b", "external", "read", "0" * 64, "127.0.0.1:1", "args"]
VALUES += ["aegs-2", "vendor", "absent", "agent"]


def script(name: str) -> list[str]:
    lines = (Path(__file__).parent / name).read_text().splitlines()
    return [line for line in lines if not line.startswith("#")]


def save(name: str, rows: list[Any]) -> None:
    (PINNED / name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def set_clock(box: Sandbox, time: str) -> None:
    """Each command starts at this time, in UTC."""
    box.environment |= {"LD_PRELOAD": FAKETIME, "FAKETIME": f"@{time}", "TZ": "UTC"}
    box.environment["DONT_FAKE_MONOTONIC"] = "1"


def import_from_tesoro(box: Sandbox) -> None:
    old = box.folder / "old"
    old.mkdir()
    shutil.copy(Path(inspect.getfile(Tesoro)).parent / "policies/default.yaml", old / "pack.yaml")
    (old / "tesoro.yaml").write_text("policy: pack.yaml\n")
    clock = FixedClock(datetime(2026, 1, 2, tzinfo=UTC))
    layer = Tesoro(
        bundle=load_bundle(old / "pack.yaml"), paths=Paths.under(old / ".tesoro"), clock=clock
    )
    for id in ["imported-paid", "imported-failed"]:
        vendor = Vendor(id="acme", name="acme")
        layer.authorize(
            layer.build_request(
                request_id=id, resource="/data/quote", amount_usd="0.005", vendor=vendor
            )
        )
        layer.record_settlement(id, success=id == "imported-paid")
    set_clock(box, "2026-01-05 09:00:00")
    box.json("import tesoro old")
    shutil.copy(box.home / "policy.yaml", PINNED / "policies/imported.yaml")


def write_history(box: Sandbox) -> None:
    shutil.copy(PINNED / "policies/sanctioned.txt", box.home)
    for line in script("history.txt"):
        line = re.sub(
            r"\\(?:u(\w{4})|U(\w{8}))", lambda code: chr(int(code[1] or code[2], 16)), line
        )
        word, _, rest = line.partition(" ")
        if word == "at":
            set_clock(box, rest)
        elif word == "policy":
            shutil.copy(PINNED / "policies" / rest, box.home / "policy.yaml")
        else:
            assert "error" not in (answer := box.json(line, exits=(0, 1, 2, 124))), (line, answer)


def ask_an_advisor(box: Sandbox) -> None:
    message = {"content": '{"verdict": "ESCALATE", "reason": "an unusual payee"}'}
    reply = {
        "choices": [{"message": message}],
        "usage": {"prompt_tokens": 400, "completion_tokens": 20},
    }
    with support.receiver(0, 200, reply) as (port, _):
        advisor = {
            "upstream": f"http://127.0.0.1:{port}/v1",
            "model": "m",
            "prices": {"m": {"input": 1, "output": 5}},
        }
        (box.home / "outlay.yaml").write_text(json.dumps({"advisor": advisor}))
        assert (
            box.json("authorize --id advised --amount 20 --counterparty hooli", (2,))["control"]
            == "eiap"
        )
    (box.home / "outlay.yaml").write_text("{}\n")
    box.json("deny advised --by ana")


def leave_a_webhook_waiting(box: Sandbox) -> None:
    (box.home / "outlay.yaml").write_text(support.WEBHOOK_SETTINGS)
    set_clock(box, "2026-02-06 09:00:00")
    with support.receiver(support.WEBHOOK_PORT, 503) as (_, posts), box.listening("serve"):
        box.json("authorize --id open-review --agent buyer --amount 30 --counterparty globex", (2,))
        headers, body = support.eventually(lambda: posts)[0]
    save("webhook.json", [{"id": headers["webhook-id"], "body": body.decode()}])
    box.json("authorize --id open-unannounced --amount 31 --counterparty initech", (2,))
    (box.home / "outlay.yaml").write_text("{}\n")


def keep_evidence(box: Sandbox) -> None:
    (box.folder / "bundles").mkdir()
    for name, words in BUNDLES.items():
        box.json(f"bundle --out bundles/{name}.json {words}")
    box.json("anchor --to anchor")
    with box.listening(f"witness --state witness --log {box.run('key').stdout}") as url:
        box.json(f"anchor --to {url}")
    (PINNED / "journal.jsonl").write_text(box.run("export").stdout)
    for folder in ["bundles", "anchor", "witness", "home"]:
        shutil.copytree(box.folder / folder, PINNED / folder)
    (PINNED / "home/.outlay").rename(PINNED / "home/state")
    (PINNED / "home/state/.gitignore").unlink(missing_ok=True)


def dump_postgres(box: Sandbox) -> None:
    url = os.environ["OUTLAY_STORE_FOR_DUMP"]
    box.json(f"migrate --to {url}")
    dump = subprocess.check_output(["pg_dump", "--no-owner", "--no-privileges", url])
    # Only the newest versions of psql know these two lines.
    dump = re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", dump)
    (PINNED / "postgres.sql.gz").write_bytes(gzip.compress(dump, mtime=0))


def agreed(one: Any, other: Any) -> Any:
    """What two runs have in common. A value that differs is pinned by its type alone."""
    if isinstance(one, dict):
        return {key: agreed(value, other[key]) for key, value in one.items()}
    if isinstance(one, list):
        return [agreed(*pair) for pair in zip(one, other, strict=True)]
    return one if one == other else {"$any": type(one).__name__}


def record_answers(tokens: dict[str, str]) -> None:
    steps: list[dict[str, Any]] = []
    for line in script("session.txt"):
        if route := re.fullmatch(r"(\w+) (/\S+) ?(.*)", line):
            steps.append(
                {
                    "token": tokens[route[1]],
                    "path": route[2],
                    "body": json.loads(route[3] or "null"),
                }
            )
        else:
            command, _, stdin = line.partition(" <<< ")
            steps.append({"run": f"--json {command}", "stdin": stdin})
    steps.append({"run": f"--json --server SERVER --token {tokens['buyer']} settle open-hold"})
    runs = []
    for offset in ["+0", "+4000d"]:
        with tempfile.TemporaryDirectory() as folder:
            box = Sandbox(Path(folder), [BINARY]).restore()
            box.environment |= {
                "LD_PRELOAD": FAKETIME,
                "FAKETIME": offset,
                "DONT_FAKE_MONOTONIC": "1",
            }
            with box.listening("serve") as url:
                runs.append([box.answer(step, url) for step in steps])
                paths = json.loads(support.request(f"{url}/openapi.json", tokens["admin"])[1])[
                    "paths"
                ]
                metrics = support.request(f"{url}/metrics", tokens["admin"])[1]
            tables = {
                table: box.run(f"report --out - --format csv --table {table}")
                for table in ["decisions", "budgets"]
            }
    save(
        "session.jsonl",
        [step | {"answer": agreed(*both)} for step, *both in zip(steps, *runs, strict=True)],
    )
    names = {
        "routes": [f"{method} {path}" for path in paths for method in paths[path]],
        "metrics": re.findall(r"(?m)^# TYPE .*", metrics),
        "columns": {table: done.stdout.splitlines()[0] for table, done in tables.items()},
    }
    save("names.json", [names])


def record_flags(box: Sandbox) -> None:
    """A command line for every flag and listed value that the parser knows."""
    completions = box.run("completions bash").stdout
    lines = []
    for name, words in re.findall(r'(?m)^ +outlay__subcmd__(\w+)\)\n +opts="(.*)"', completions):
        command = next(
            spelt
            for spelt in [name.replace("__subcmd__", "-"), name.replace("__subcmd__", " "), "help"]
            if "help" in spelt or box.run(f"{spelt} --help").returncode == 0
        )
        if "help" in command:
            continue
        uses = []
        for flag in re.findall(r"(?<!\S)-[-\w]+", words):
            if flag in ("-h", "--help"):
                continue

            def accepted(use: str, command: str = command) -> bool:
                return "Usage:" in box.run(f"{command} {use} --help").stdout

            refusal = box.run(f"{command} {flag}=? --help").stderr
            listed = re.search(r"possible values: ([^]]*)", refusal)
            valued = [
                f"{flag}={shlex.quote(value)}"
                for value in (listed[1].split(", ") if listed else VALUES)
            ]
            valued = list(filter(accepted, valued))[: None if listed else 1]
            uses.append(
                [flag] * accepted(flag) + valued or [f'{flag}="{box.run("key").stdout.strip()}"']
            )
        lines += [f"{command} {use}" for own in uses for use in own]
    (PINNED / "flags.txt").write_text("\n".join(lines) + "\n")


def record_python() -> None:
    rows = []
    for module in [outlay, outlay.x402]:
        for name in module.__all__:
            item, path = getattr(module, name), f"{module.__name__}:{name}"
            rows.append([path, None])
            for member, value in inspect.getmembers(item) if inspect.isclass(item) else []:
                if inspect.isfunction(value) and not member.startswith("_"):
                    rows.append([f"{path}.{member}", support.parameters(value)])
    save("python.jsonl", rows)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        box = Sandbox(Path(folder), [BINARY])
        for name in ["starter", "strict", "hook"]:
            box.json(f"init --dir {name} --policy {name}")
            shutil.copy(box.folder / name / "policy.yaml", PINNED / f"policies/{name}.yaml")
        import_from_tesoro(box)
        write_history(box)
        tokens = {
            name: box.run(f"token create --name {name} {flags}").stdout.strip()
            for name, flags in TOKENS.items()
        }
        box.json("token revoke revoked")
        save("tokens.json", [tokens])
        ask_an_advisor(box)
        leave_a_webhook_waiting(box)
        keep_evidence(box)
        dump_postgres(box)
        record_flags(box)
    record_answers(tokens)
    record_python()


main()
