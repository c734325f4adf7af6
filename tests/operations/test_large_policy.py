"""A short-lived process reads only the part of a large policy that it needs, and decides the same."""

import contextlib
import sqlite3

import pytest

NAMES = [f"Listed Trading {number} Ltd" for number in range(3000)]


@pytest.fixture
def large(site):
    site.write("names.txt", "\n".join(NAMES) + "\nlark\n")
    rules = [
        {"id": f"v{number}", "when": {"counterparty": f"v{number}"}, "then": "ESCALATE"}
        for number in range(500)
    ]
    site.init(rules=rules, sanctions={"files": ["names.txt"]})
    assert site.json("authorize --amount 1")["proceed"]
    return site


def verdicts(site, *payees):
    return [site.json(f"authorize --amount 1 --counterparty {payee}")["verdict"] for payee in payees]


def test_a_part_decides_as_the_whole_does_and_follows_an_edit(large):
    assert verdicts(large, "LARK", "v499", "v500") == ["REJECT", "ESCALATE", "APPROVE"]
    large.write("names.txt", "\n".join(NAMES) + "\nv500\n")
    assert verdicts(large, "LARK", "v500") == ["APPROVE", "REJECT"]
    large.audit()


@pytest.mark.parametrize("edit", ["DELETE FROM side WHERE", "UPDATE side SET value = x'5b5d' WHERE"])
def test_an_edited_part_never_decides(large, edit):
    with contextlib.closing(sqlite3.connect(large.folder / ".outlay/ledger.db")) as database, database:
        assert database.execute(f"{edit} instr(value, CAST('lark' AS BLOB))").rowcount == 1
    assert verdicts(large, "lark") == ["REJECT"]
    large.audit()


def test_a_bundle_holds_a_policy_once(large):
    large.json("authorize --id a --amount 1")
    large.json("authorize --id b --amount 1 --upstream a")
    large.json("bundle b --out b.json")
    assert (large.folder / "b.json").read_text().lower().count("listed trading 2999 ltd") == 1
    assert large.run("verify b.json").returncode == 0
