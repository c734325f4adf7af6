"""Month-end on the dashboard, in the report and through a server, in real Chromium."""
# ruff: noqa: F401, F811

import csv
import datetime
import io
import json
import re

import pytest
from playwright.sync_api import expect
from test_pages import browser, card, home, open_dashboard, page, served, sign_in

POLICY = """
version: 1
name: company
envelopes:
  external:
    - {name: each, limit: 1500, window: action, hard: true, earned: [{settled: 9000, limit: 5000}]}
    - {name: maps, limit: 50, window: day, per: agent, match: {counterparty: globex}}
  internal:
    - {name: calls, limit: 70, window: 24h}
rules:
  - {id: all, when: {}, then: APPROVE}
  - {id: big-model, priority: 1, when: {resource: "llm:huge"}, then: REVIEW}
"""


@pytest.fixture
def books(served):
    served.apply(POLICY)
    call = {"channel": "internal", "amount": "2", "provisional": True, "agent": "bot0"}
    small = {"amount": "0.333333", "labels": {"customer": "acme"}}
    served.do_all(
        *(
            {"register_agent": {"agent": f"bot{n}", "team": f"team{n % 2}"}}
            for n in range(4)
        ),
        {
            "authorize": {
                "id": "big",
                "amount": "1400",
                "purpose": "lorem " * 900 + "zeppelin",
            }
        },
        {"authorize": {"id": "over", "amount": "1600"}},
        {
            "authorize": {
                "id": "map",
                "amount": "7",
                "agent": "bot1",
                "counterparty": "globex",
            }
        },
        *(
            {"authorize": {"id": f"a{n}", "agent": f"bot{n}", **small}}
            for n in range(30)
        ),
        {
            "authorize": {
                "id": "cut",
                "resource": "llm:small",
                "quantities": {"tokens": 1200},
                **call,
            }
        },
        {"settle": {"id": "cut", "amount": "2", "estimated": True}},
        {"authorize": {"id": "huge", "resource": "llm:huge", **call}},
        {"void": {"id": "huge"}},
    )
    return served


@pytest.mark.parametrize("way", ["served", "report"])
def test_groups_add_up_and_open_to_their_decisions(page, books, way):
    open_dashboard(page, books, way)
    rows, found = page.locator("tbody tr"), page.locator(".decisions .sum")
    teams = page.get_by_role("table", name="Payments by team").get_by_role("row")
    expect(teams).to_contain_text(
        ["Spent", "1,408.666658", "7.666666", "0.666666", "1,416.99999"]
    )
    teams.filter(has_text="team1").get_by_role("button", name="7.666666").click()
    expect(found).to_have_text("Payments: 3 decisions, 7.666666 spent")
    expect(rows).to_have_count(3)
    page.get_by_label("Group by").select_option("model")
    expect(page.get_by_role("table", name="Running costs by model")).to_contain_text(
        "small11,2002.00"
    )
    page.get_by_role("button", name="Show all 31").click()
    expect(
        page.get_by_role("table", name="Payments by agent").get_by_role("row")
    ).to_have_count(33)

    card(page, "Refused").get_by_role("button").click()
    expect(rows).to_contain_text(["needs_review", "1,600.00"])
    rows.last.click()
    expect(page.get_by_role("dialog").locator(".findings").first).to_contain_text(
        "REJECT"
    )
    page.keyboard.press("Escape")
    page.get_by_label("Any state").select_option("")
    today = rows.first.locator("time").text_content().split(",")[0]
    for words, shown in [
        ("1,400.00", "lorem"),
        ("estimated", "llm:small"),
        ("each", "1,600.00"),
        (f"zeppelin {today}", "lorem"),
    ]:
        page.get_by_label("Search decisions").fill(words)
        expect(rows).to_have_text([re.compile(shown)])

    expect(card(page, "maps")).to_contain_text("It covers only counterparty globex")
    expect(card(page, "Total limit")).to_contain_text(
        "What maps does not cover is unlimited"
    )
    expect(card(page, "Limits on one action")).to_contain_text("rises to 5,000.00 once")
    expect(card(page, "Worst day")).to_contain_text(
        re.compile("Payments.*no limit.*calls70.00")
    )


@pytest.mark.parametrize("way", ["served", "report"])
def test_an_unpriced_call_is_marked_and_says_why(page, served, way):
    call = {"channel": "internal", "provisional": True, "resource": "llm:new"}
    served.do_all({"authorize": {**call, "amount": "unpriced", "purpose": "it has no price"}})
    open_dashboard(page, served, way)
    card(page, "Refused").get_by_role("button").click()
    page.get_by_label("Any mark").select_option("unpriced")
    expect(page.locator("tbody tr")).to_contain_text(["it has no price"])
    page.locator("tbody tr").click()
    findings = page.get_by_role("dialog").locator(".findings")
    expect(findings.first).to_contain_text("it has no price")


def test_the_address_holds_the_view_and_rows_stay_current(page, books):
    page.clock.install()
    sign_in(page, books, "auditor", "/dashboard?period=7&q=bot&by=team,labels.customer")
    rows = page.locator("tbody tr")
    page.get_by_role("button", name="Show more").click()
    expect(rows).to_have_count(33)
    books.do("void", id="map")
    page.clock.fast_forward(10_000)
    expect(rows.last).to_contain_text(re.compile("globex.*voided"))

    card(page, "maps").get_by_label("Chart one agent").fill("bot2")
    page.keyboard.press("Enter")
    expect(card(page, "maps").locator(".plotted > p")).to_have_text("bot2")
    page.get_by_role("link", name="Inbox").click()
    page.get_by_role("link", name="Dashboard").click()
    expect(page.get_by_label("7 days")).to_be_checked()
    expect(page.get_by_label("Search decisions")).to_have_value("bot")
    with page.expect_download() as download:
        page.get_by_role("button", name="Spend as CSV").click()
    written = books.report("spend.csv", "--days", "7", "--by", "team,labels.customer")
    assert download.value.path().read_bytes() == written.read_bytes()

    page.get_by_label("Month").select_option(index=4)
    expect(page.get_by_text("Nothing was spent in this period")).to_be_visible()
    expect(page).to_have_url(re.compile(r"period=\d{4}-\d\d(&|$)"))


def test_a_server_gives_the_files_that_the_directory_does(books):
    remote = ["--server", books.url, "--token", books.token("auditor")]
    for flags in ["--table=budgets", "--by=labels.customer,model", "--from=2020-01-01"]:
        local = books.report("local.csv", flags).read_bytes()
        assert books.report("remote.csv", flags, *remote).read_bytes() == local
    rows = {
        row["id"]: row for row in csv.DictReader(io.StringIO(local.decode("utf-8-sig")))
    }
    assert (rows["over"]["rule"], rows["over"]["envelope"]) == ("", "each")
    later = [rows["cut"][column] for column in ["team", "model", "tokens", "marks"]]
    assert later == ["team0", "small", "1200", "estimated"]
    assert json.loads(rows["a0"]["labels"]) == {"customer": "acme"}
    assert "zeppelin" in books.report("remote.html", *remote).read_text()


def test_totals_outlast_erasure_and_an_archive_that_is_away(home, tmp_path):
    home.do_all(
        *(
            {
                "authorize": {
                    "id": name,
                    "amount": "2",
                    "purpose": f"for {name}-Zebediah",
                }
            }
            for name in "ab"
        ),
        *({"settle": {"id": name}} for name in "ab"),
        {"authorize": {"id": "last", "amount": "1"}},
    )
    token = home.token("auditor")

    def ask(path):
        status, _, body = home.get(f"/pages/{path}", token)
        assert status == 200, body
        return json.loads(body)

    with home.serving():
        assert len(ask("decisions?q=zebediah")["rows"]) == 2
        home.run("erase", "--by", "dpo", "--id", "a")
        assert [row["id"] for row in ask("decisions?q=zebediah")["rows"]] == ["b"]
        assert not any(
            b"a-zebediah" in file.read_bytes().lower()
            for file in (home.folder / ".outlay").iterdir()
        )
    home.run(
        "archive",
        "--before",
        datetime.datetime.now(datetime.UTC).isoformat(),
        "--to",
        str(tmp_path / "old"),
    )
    assert b"5.000000,3" in home.report("spend.csv", "--table=spend").read_bytes()
    (tmp_path / "old").rename(tmp_path / "away")
    with home.serving():
        home.do("authorize", amount="3")
        activity = ask("dashboard")["activity"]
        assert activity["channels"]["external"]["total"]["amount"] == "8.000000"
        assert activity["chain"]["problems"] == 0
        assert "archive that is away" in ask("decisions")["rows"][-1]["purpose"]
        assert "Spending report" in ask("report?decisions=9")["text"]
