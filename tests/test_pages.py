"""The inbox, the dashboard and the report, in real Chromium."""

import contextlib
import csv
import io
import json
import os
import re
import shutil
import subprocess
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect, sync_playwright

POLICY = """
version: 1
name: "</title><i id=injected>"
envelopes:
  external:
    - {name: daily, limit: 100, window: 24h}
    - {name: ever, limit: 1000, window: lifetime, per: counterparty}
sanctions: {counterparties: [bad-co]}
rules:
  - {id: small, when: {amount: {lt: 10}}, then: APPROVE}
  - {id: large, when: {amount: {gte: 10}}, then: REVIEW, reason: ten or more}
"""
MARKUP = "</script><img id=injected src=x onerror=\"document.title='ran'\"><!--"
DATA_ROUTES = [
    "me",
    "inbox?limit=5",
    "action?id=a",
    "dashboard",
    "decisions",
    "csv",
    "anchors",
]
DATA_ROUTES += ["card?id=a", "sum", "spend?by=team", "worst-day", "report?table=spend"]
DATA_ROUTES += ["chart?channel=external&envelope=ever&bucket=acme"]
PATIENCE_SECONDS = 60

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


class Home:
    def __init__(self, folder):
        self.folder = folder
        self.command = [os.environ["OUTLAY_BIN"], "--dir", str(folder), "--json"]
        self.url = self.server = None
        folder.mkdir()
        (folder / "policy.yaml").write_text(POLICY)
        self.run("init")

    def run(self, *args, stdin=None):
        done = subprocess.run(
            [*self.command, *args],
            input=stdin,
            capture_output=True,
            text=True,
            check=True,
        )
        return [json.loads(line) for line in done.stdout.splitlines()]

    def do(self, command, **fields):
        return self.run("batch", stdin=json.dumps({command: fields}))[0]

    def do_all(self, *commands):
        return self.run("batch", stdin="\n".join(map(json.dumps, commands)))

    def apply(self, policy):
        (self.folder / "policy.yaml").write_text(policy)
        self.run("apply")

    def token(self, role):
        return self.run("token", "create", "--role", role, "--name", f"the-{role}")[0][
            "token"
        ]

    def report(self, name, *flags):
        path = self.folder.parent / name
        self.run("report", "--out", str(path), *flags)
        return path

    @contextlib.contextmanager
    def serving(self, listen="127.0.0.1:0"):
        command = [*self.command, "serve", "--listen", listen]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                self.url = json.loads(server.stdout.readline())["url"]
                self.server = server
                yield
            finally:
                server.terminate()

    def get(self, path, token=None, **request):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        asked = urllib.request.Request(self.url + path, headers=headers, **request)
        try:
            response = direct.open(asked, timeout=PATIENCE_SECONDS)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return response.status, response.headers, response.read().decode()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        assert not os.environ.get("OUTLAY_TEST_ALL"), "chromium is not on PATH"
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium,
            chromium_sandbox=os.name != "posix" or os.geteuid() != 0,
            args=["--disable-background-networking", "--no-proxy-server"],
        )


@pytest.fixture
def page(browser):
    """A page on which no script may fail, and nothing may breach the security policy."""
    context = browser.new_context()
    context.set_default_timeout(PATIENCE_SECONDS * 1000)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on(
        "console",
        lambda line: "Security Policy" in line.text and faults.append(line.text),
    )
    yield page
    context.close()
    assert faults == []


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture
def served(home):
    with home.serving():
        yield home


def sign_in(page, home, role, path="/"):
    page.goto(home.url + path)
    page.get_by_label("Token").fill(home.token(role))
    page.keyboard.press("Enter")


def card(page, title):
    return page.locator(
        ".card", has=page.get_by_role("heading", name=title, exact=True)
    ).first


def test_no_route_gives_data_without_a_token_or_to_an_agent(served):
    served.do("authorize", id="a", amount="20", counterparty="private-vendor")
    agent, auditor = served.token("agent"), served.token("auditor")
    for route in DATA_ROUTES:
        statuses = [
            served.get(f"/pages/{route}", token)[0] for token in (None, agent, auditor)
        ]
        assert statuses == [401, 403, 200], route
    status, headers, body = served.get("/")
    assert status == 401 and "private-vendor" not in body
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    for query in [
        "dashboard?days=0",
        "decisions?state=paid",
        "inbox?limit=0",
        "csv?typo=1",
    ]:
        assert served.get(f"/pages/{query}", auditor)[0] == 400, query


def test_signing_in_leaves_nothing_that_a_browser_sends_by_itself(page, served):
    served.do("authorize", id="a", amount="20")
    sign_in(page, served, "admin")
    expect(page.get_by_role("heading", name="Dashboard")).to_be_visible()
    assert page.context.cookies() == []
    unsigned = "fetch('/v1/approve', {method: 'POST', body: '{\"id\": \"a\"}'}).then(r => r.status)"
    assert page.evaluate(unsigned) == 401
    assert served.do("show", id="a")["state"] == "pending"


def test_an_agent_cannot_sign_in_and_a_revoked_reviewer_is_signed_out(page, served):
    sign_in(page, served, "agent")
    expect(page.get_by_role("alert")).to_contain_text(
        "a reviewer's, an auditor's or an admin's"
    )
    sign_in(page, served, "reviewer")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    served.run("token", "revoke", "the-reviewer")
    expect(page.get_by_label("Token")).to_be_visible()


def test_a_reviewer_answers_by_keyboard_as_requests_arrive(page, served):
    served.do("authorize", id="spent", amount="5", counterparty="acme")
    seen = served.do("authorize", id="a", amount="20.000001", counterparty="acme")[
        "seen"
    ]
    sign_in(page, served, "reviewer")
    first = page.get_by_role("article", name="a", exact=True)
    for text in [
        "20.000001 USDC to acme",
        "ten or more",
        "5.00 + 20.000001 of 100.00",
        "23 h 5",
    ]:
        expect(first).to_contain_text(text)
    first.get_by_label("Note").fill("as quoted")

    served.do("authorize", id="b", amount="30")
    second = page.get_by_role("article", name="b", exact=True)
    expect(second).to_be_visible()
    with page.expect_request("**/v1/approve") as sent:
        for key in ["Tab", "Tab", "Enter"]:
            page.keyboard.press(key)
    assert sent.value.post_data_json == {"id": "a", "seen": seen, "note": "as quoted"}
    expect(first).to_contain_text("Approved by the-reviewer")
    assert served.do("show", id="a")["proceed"]

    second.get_by_role("button", name="Deny").click()
    expect(second).to_contain_text("Denied by the-reviewer")
    first.get_by_role("button", name="Every reading").click()
    expect(page.get_by_role("dialog")).to_contain_text("as quoted")


def test_a_new_finding_must_be_read_before_it_can_be_approved(page, served):
    served.do("authorize", id="a", amount="60")
    served.do("authorize", id="b", amount="60")
    sign_in(page, served, "reviewer")
    review = page.get_by_role("article", name="a", exact=True)
    approve = review.get_by_role("button", name="Approve")
    expect(approve).to_be_enabled()
    served.do("approve", id="b", by="finance")
    expect(page.get_by_role("article", name="b", exact=True)).to_contain_text(
        "Approved by finance"
    )
    expect(review).to_contain_text("20.00 over")

    approve.click()
    expect(review).to_contain_text("The findings have changed")
    expect(approve).to_be_disabled()
    assert served.do("show", id="a")["state"] == "pending"
    review.get_by_role("button", name="I have read them").click()
    approve.click()
    expect(review).to_contain_text("Approved by the-reviewer")


def test_an_auditor_only_reads_and_an_admin_freezes(page, served):
    served.do("authorize", id="a", amount="20")
    sign_in(page, served, "auditor", "/inbox")
    expect(page.get_by_role("article")).to_be_visible()
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    page.get_by_role("link", name="Dashboard").click()
    expect(card(page, "daily")).to_be_visible()
    expect(page.get_by_role("button", name="Freeze")).to_have_count(0)

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    sign_in(page, served, "admin")
    page.get_by_role("button", name="Freeze").click()
    page.get_by_label("Reason").fill("a runaway loop")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("a runaway loop")
    assert served.do("authorize", amount="1")["control"] == "freeze"
    page.get_by_role("button", name="Thaw").click()
    page.get_by_label("Reason").fill("mended")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert served.do("authorize", amount="1")["proceed"]


def open_dashboard(page, home, way):
    if way == "report":
        page.goto(home.report("report.html").as_uri())
    else:
        sign_in(page, home, "auditor")


@pytest.mark.parametrize("way", ["served", "report"])
def test_the_dashboard_adds_up_searches_and_loads_nothing_else(page, served, way):
    payments = [
        {"id": f"a{n}", "amount": "1.5", "counterparty": "Acme"} for n in range(40)
    ]
    oldest = {
        "id": "old",
        "amount": "4",
        "counterparty": "globex",
        "purpose": "Road maps",
    }
    served.run(
        "batch",
        stdin="\n".join(json.dumps({"authorize": p}) for p in [oldest, *payments]),
    )
    served.do("settle", id="old", amount="3")
    served.do("authorize", amount="1", counterparty="bad-co")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    open_dashboard(page, served, way)

    expect(card(page, "Payments")).to_contain_text("63.00")
    expect(card(page, "daily")).to_contain_text("63.00 of 100.00")
    expect(card(page, "Top counterparties").locator("li")).to_have_text(
        ["acme · 4060.00", "globex · 13.00"]
    )
    expect(card(page, "Refusals by control")).to_contain_text("sanctions1 refused")
    expect(card(page, "Hash chain")).to_contain_text("unbroken 44 entries")
    expect(card(page, "Anchors")).to_contain_text("absent")
    expect(card(page, "Total limit").locator(".usage")).to_have_text("absent")
    card(page, "daily").get_by_role("img").first.focus()
    expect(card(page, "daily").locator("output")).to_contain_text("63.00")

    rows = page.locator("tbody tr")
    expect(rows).to_have_count(25)
    page.get_by_role("button", name="Show more").click()
    expect(rows).to_have_count(42)
    page.get_by_label("Search decisions").fill("MAPS globex")
    expect(rows).to_have_count(1)
    rows.get_by_role("button").press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("trust.score")
    expect(page.get_by_role("dialog")).to_contain_text("Settled 3.00")
    looks = page.locator(".legend .reading").evaluate_all(
        "all => all.map(getComputedStyle).map(s => s.borderTopStyle + s.fontStyle)"
    )
    assert len(set(looks)) == 4
    page.keyboard.press("Escape")
    expect(rows.get_by_role("button")).to_be_focused()
    own = served.url if way == "served" else page.url
    assert [url for url in asked if not url.startswith((own, "data:"))] == []


@pytest.mark.parametrize("way", ["served", "report"])
def test_markup_stays_text_and_long_text_fits_a_phone(page, served, way):
    texts = dict.fromkeys(["agent", "counterparty", "tool", "run", "resource"], MARKUP)
    served.do("authorize", id="small", amount="1", **texts)
    purpose = f"{MARKUP} pay\u202egpj.exe {'w' * 500}"
    served.do(
        "authorize", id=MARKUP, amount="20", purpose=purpose, args={"n": 2**70}, **texts
    )
    page.set_viewport_size({"width": 360, "height": 740})

    def stays_text(shown):
        expect(shown).to_contain_text(MARKUP)
        assert page.locator("#injected").count() == 0 and page.title() != "ran"
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    open_dashboard(page, served, way)
    stays_text(card(page, "Top agents"))
    page.locator("tbody tr").first.click()
    stays_text(page.get_by_role("dialog"))
    expect(page.get_by_role("dialog")).to_contain_text("pay\\u{202e}gpj.exe")
    expect(page.get_by_role("dialog")).to_contain_text(str(2**70))
    if way == "served":
        page.goto(served.url + "/inbox")
        stays_text(page.get_by_role("article"))


def test_no_total_is_shown_while_the_journal_is_being_read(page, served):
    served.do("authorize", amount="7")

    def still_reading(route):
        route.fulfill(json={**route.fetch().json(), "activity": None, "read": 1})

    page.route("**/pages/dashboard?*", still_reading)
    sign_in(page, served, "auditor")
    expect(page.get_by_text("1 of 2 entries so far")).to_be_visible()
    expect(card(page, "Payments").locator(".big")).to_have_text("unknown")
    expect(card(page, "daily")).to_contain_text("7.00 of 100.00")
    page.unroute_all(behavior="wait")
    expect(card(page, "Payments").locator(".big")).to_contain_text("7.00")


def test_the_anchor_is_shown_with_its_state(page, home, tmp_path):
    anchor = tmp_path / "anchor"
    home.do("authorize", amount="1")
    (home.folder / "outlay.yaml").write_text(json.dumps({"anchors": [str(anchor)]}))
    open_dashboard(page, home, "report")
    expect(card(page, "Anchors").locator(".reading")).to_have_text("unknown")
    with home.serving():
        assert (
            home.get("/healthz")[0] == 200
        )  # It has published by the time that it stops.
    with home.serving():
        open_dashboard(page, home, "served")
        expect(card(page, "Anchors").locator(".tag")).to_have_text("consistent")


def test_the_download_is_the_reports_csv_and_holds_no_formula(page, served):
    served.do(
        "authorize",
        id="a",
        amount="2",
        counterparty="=1+1",
        purpose='Müller, "two"\nlines',
    )
    served.do("authorize", id="b", tool="@SUM(A1)")
    served.do("authorize", id="c", amount="-1")
    sign_in(page, served, "auditor")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    written = served.report("decisions.csv").read_bytes()
    assert download.value.path().read_bytes() == written

    c, b, a = csv.DictReader(io.StringIO(written.decode("utf-8-sig"), newline=""))
    assert (a["counterparty"], a["purpose"]) == ("'=1+1", 'Müller, "two"\nlines')
    assert (a["spent"], b["amount"], c["amount"]) == ("2.000000", "absent", "unknown")
    assert not any(
        re.match(r"\s*[-=+@]", cell) for row in (a, b, c) for cell in row.values()
    )


@pytest.mark.parametrize("way", ["served", "report"])
def test_quantities_grants_and_what_is_only_observed_are_shown(page, served, way):
    envelopes = """    - {name: tokens, limit: 100, unit: tokens, window: day, per: labels.customer}
    - {name: trial, limit: 1, window: day, mode: observe}
"""
    served.apply(POLICY.replace("sanctions:", envelopes + "sanctions:"))
    served.do(
        "grant", grant="g", envelope="tokens", bucket="acme", limit="500", by="ana"
    )
    served.do(
        "authorize", amount="2", labels={"customer": "acme"}, quantities={"tokens": 300}
    )
    open_dashboard(page, served, way)
    expect(card(page, "tokens")).to_contain_text("300 of 500 tokens today")
    expect(card(page, "tokens")).to_contain_text("per labels.customer")
    stopped = card(page, "Only observed, and would have stopped")
    expect(stopped).to_contain_text(re.compile(r"trial · REVIEW\s*1 action, 2\.00"))
