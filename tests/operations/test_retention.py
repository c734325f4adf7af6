"""Erasing and archiving, beside a server and under kills."""

import json
import os
import subprocess
import threading
import time

import pytest
from operations_support import eventually

BUDGETS = {
    "external": [
        {"name": "total", "limit": 100000, "window": "lifetime"},
        {"name": "account", "limit": 10, "window": "lifetime", "per": ["args.account"]},
    ]
}


@pytest.fixture(params=["sqlite", "postgres"])
def anywhere(request, site):
    if request.param == "postgres":
        site.write("outlay.yaml", {"store": request.getfixturevalue("database")})
    return site.init(envelopes=BUDGETS)


def pay(site, count):
    """Settled payments, of which every other is the customer ada's."""
    commands = []
    for n in range(count):
        who = ["ada", "ben"][n % 2]
        args = {"account": f"{who}-text-{n}", "note": f"{who}-text " * (n % 40) ** 2}
        request = {"id": f"p{n}", "amount": "9", "labels": {"customer": who}, "args": args}
        request |= {"counterparty": who.upper(), "purpose": f"{who}-text"}
        commands += [{"authorize": request}, {"settle": {"id": f"p{n}"}}]
    assert [answer["state"] for answer in site.batch(commands)] == ["held", "settled"] * count


def on_disk(site):
    return b"".join(path.read_bytes() for path in (site.folder / ".outlay").glob("ledger.db*"))


def test_erased_text_is_in_no_file_and_the_evidence_stands(site, tmp_path_factory):
    anchor = tmp_path_factory.mktemp("anchor")
    site.init(envelopes=BUDGETS)
    token = site.token("bot")
    site.serve()
    pay(site, 100)
    assert site.authorize(token, id="open", amount="1", counterparty="ada")["proceed"]
    site.json(f"anchor --to {anchor}")
    site.json("bundle p0 --out before.json")
    verdict = site.run("verify before.json").returncode
    assert b"ada-text" in on_disk(site)

    done = site.json("erase --by dpo --counterparty ada", exits=(2,))
    assert done == {"chosen": 51, "erased": 50, "open": ["open"]}
    assert b"ada-text" not in on_disk(site)
    assert b"ben-text" in on_disk(site)
    assert "no action meets" in site.run("erase --by dpo --label customer=adda").stdout

    again = site.authorize(token, amount="2", args={"account": "ada-text-0"})
    assert again["binding"] == "account"
    assert json.loads(site.ask("/v1/authorize", token, {"amount": "1"})[1])["proceed"]
    audit = site.json(f"audit --anchor {anchor}", exits=(0,))
    assert audit["not_rederived_because"] == {"erased": 50}
    assert site.run("verify before.json").returncode == verdict
    site.json("bundle p0 --out after.json")
    assert site.run("verify after.json").returncode == 3
    assert site.run("record p0").returncode == 0
    assert site.run("replay --policy policy.yaml").returncode == 0


@pytest.mark.parametrize("by_a_server", [False, True])
def test_what_is_due_is_erased(anywhere, by_a_server):
    site = anywhere
    pay(site, 4)
    assert "erase_after" in site.run("erase --due").stderr
    with (site.folder / "outlay.yaml").open("r+") as file:
        text = file.read()
        settings = json.loads(text) if text.startswith("{") else {}
    site.write("outlay.yaml", settings | {"retention": {"erase_after": "1s"}})
    if by_a_server:
        # It looks when it starts, and then only once a minute.
        time.sleep(2.5)
        site.serve()
    eventually(lambda: (by_a_server or site.json("erase --due")) and "-text" not in site.run("export").stdout)
    assert site.json("audit", exits=(0,))["erased"] == 4


def test_archiving_beside_a_server_survives_kills(anywhere, tmp_path_factory):
    site, anchor = anywhere, tmp_path_factory.mktemp("anchor")
    token = site.token("bot")
    pay(site, 150)
    journal = site.run("export").stdout
    site.serve()
    stop, answers = threading.Event(), []

    def spend():
        while not stop.wait(0.05):
            answers.append(site.authorize(token, tool="read"))

    spender = threading.Thread(target=spend)
    spender.start()
    archive = "archive --before 2100-01-01T00:00:00Z --to cold"
    try:
        # It is killed as its file appears, and then at later moments.
        for delay in (0, 0.02, 0.1):
            known = set((site.folder / "cold").glob("*"))
            with site.start(archive, stdout=subprocess.DEVNULL) as process:
                while process.poll() is None and set((site.folder / "cold").glob("*")) <= known:
                    time.sleep(0.001)
                time.sleep(delay)
                process.kill()
            assert site.run("export").stdout.startswith(journal)
        assert site.json(f"{archive} --shrink")["archived"] >= 300
    finally:
        stop.set()
        spender.join()
    assert all(answer["proceed"] for answer in answers)
    assert site.run("export").stdout.startswith(journal)

    os.rename(site.folder / "cold", site.folder / "moved")
    assert site.authorize(token, id="new", tool="read")["proceed"]
    site.json(f"anchor --to {anchor}")
    site.json("bundle new --out new.json")
    for line in ("refund p0", "bundle p0", "audit"):
        assert "cold/000000000000-" in site.run(line).stderr
    site.json(f"audit --archive moved --require-rederived --anchor {anchor}", exits=(0,))
    os.rename(site.folder / "moved", site.folder / "cold")
    assert site.json("refund p0")["refunded"] == "9.000000"
    site.json("bundle p0 --out old.json")
    assert site.run("verify old.json").returncode == site.run("verify new.json").returncode
    assert site.json("erase --by dpo --label customer=ada")["erased"] == 75
    assert "ada-text" not in site.run("export").stdout


def test_a_servers_reports_follow_an_erasure_and_outlast_the_archive(anywhere):
    site = anywhere
    pay(site, 6)
    token = site.token("finance", "auditor")

    def report(table):
        done = site.run(f"report {table} --server http://{site.address} --token {token}")
        assert done.returncode == 0, done.stderr
        return done.stdout

    site.serve()
    spend = report("--by labels.customer")
    assert "ada,external,27.000000,3" in spend
    assert "ada-text" in report("--table decisions")
    site.json("erase --by dpo --label customer=ada")
    decisions = report("--table decisions")
    assert "ada-text" not in decisions and decisions == site.run("report --table decisions").stdout

    site.json("archive --before 2100-01-01 --to cold")
    (site.folder / "cold").rename(site.folder / "moved")
    site.stop()
    site.serve()
    assert report("--by labels.customer") == spend


def test_a_backup_and_its_original_erase_apart(site, tmp_path_factory):
    site.init(envelopes=BUDGETS)
    pay(site, 4)
    site.json("archive --before 2100-01-01 --to cold")
    journal, elsewhere = site.run("export").stdout, tmp_path_factory.mktemp("backups")
    site.json(f"backup {elsewhere}/first")
    assert site.json("erase --by dpo --label customer=ada")["erased"] == 2
    erased = site.run("export").stdout

    site.json(f"backup {elsewhere}/second --dir {elsewhere}/first")
    restored = f"--dir {(elsewhere / 'second').rename(elsewhere / 'restored')}"
    assert site.run(f"export {restored}").stdout == journal
    assert site.json(f"erase --by dpo --label customer=ben {restored}")["erased"] == 2
    site.json(f"audit {restored}", exits=(0,))
    assert site.run(f"export --dir {elsewhere}/first").stdout == journal
    assert site.run("export").stdout == erased

    (site.folder / "cold").rename(site.folder / "moved")
    assert "archive is away" in site.run(f"backup {elsewhere}/third").stderr


def test_an_archived_ledger_moves_to_postgres(site, database):
    site.init(envelopes=BUDGETS)
    pay(site, 3)
    site.json("archive --before 2100-01-01T00:00:00Z --to cold")
    journal = site.run("export").stdout
    site.json(f"migrate --to {database}")
    site.write("outlay.yaml", {"store": database})
    assert site.run("export").stdout == journal
    site.audit()


def test_the_journal_says_who_froze_and_what_reviewers_wrote(site):
    two = {"id": "two", "when": {}, "then": "REVIEW"}
    site.init(rules=[two], escalation={"quorum": 2})
    site.json("authorize --id a --amount 1")
    for note in ("first", "second"):
        site.json(f"approve a --by ann --note {note}")
    answers = site.json("deny a --by bob --note no")["answers"]
    said = [(answer["by"], answer["approved"], answer["note"]) for answer in answers]
    assert said == [("ann", True, "second"), ("bob", False, "no")]
    assert "bob: no" in site.run("show a").stdout
    site.json("freeze drill --by ops")
    status = site.json("status")
    assert (status["frozen_by"], status["frozen_reason"]) == ("ops", "drill")
    site.json("erase --by dpo --id a")
    assert not any("note" in answer for answer in site.json("show a")["answers"])
    site.audit()
