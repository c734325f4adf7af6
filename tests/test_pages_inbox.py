"""What a card says as the ledger changes under it, in real Chromium at a phone's width."""
# ruff: noqa: F401, F811

import re
import shutil
import signal

import pytest
from playwright.sync_api import expect
from test_pages import POLICY, browser, card, home, page, served, sign_in


@pytest.fixture(autouse=True)
def phone(page):
    page.set_viewport_size({"width": 390, "height": 740})


def review(page, name):
    return page.get_by_role("article", name=name, exact=True)


def approve(page, name):
    return review(page, name).get_by_role("button", name="Approve")


def test_a_dead_token_says_that_the_answer_was_lost_and_the_note_is_kept(page, served):
    served.do("authorize", id="a", amount="20")
    sign_in(page, served, "reviewer")
    page.get_by_label("Note").fill("as quoted")
    page.get_by_role("link", name="Dashboard").click()
    page.get_by_role("link", name="Inbox").click()
    expect(page.get_by_label("Note")).to_have_value("as quoted")

    def revoke_first(route):
        served.run("token", "revoke", "the-reviewer")
        route.continue_()

    page.route("**/v1/approve", revoke_first, times=1)
    approve(page, "a").click()
    expect(page.get_by_role("alert")).to_contain_text(
        "revoked. Your approval of a was not recorded"
    )
    sign_in(page, served, "admin", "/inbox")
    approve(page, "a").click()
    expect(review(page, "a")).to_contain_text("Approved by the-admin")
    assert served.do("show", id="a")["answers"][0]["note"] == "as quoted"


def test_a_card_follows_votes_findings_and_budgets(page, served):
    served.apply(
        POLICY.replace("lt: 10", "lt: 60").replace("gte: 10", "gte: 60")
        + "escalation: {quorum: 2}"
    )
    served.do("authorize", id="a", amount="60")
    sign_in(page, served, "reviewer")
    own = review(page, "a")
    approve(page, "a").click()
    expect(own).to_contain_text("Your approval is counted")
    expect(approve(page, "a")).to_be_disabled()

    served.do("authorize", id="hold", amount="50")
    served.do("approve", id="a", by="finance")
    expect(own).to_contain_text("0 of 2")
    expect(own).to_contain_text("a new finding has cleared the approvals")
    expect(own).not_to_contain_text("is counted")
    expect(own.locator("li", has=page.get_by_text("new", exact=True))).to_contain_text(
        "daily"
    )

    served.do("void", id="hold")
    expect(own.locator(".findings li")).to_have_text([re.compile("ten or more")])


def test_no_approval_is_offered_that_would_end_the_action_or_be_refused(page, served):
    served.do("authorize", id="a", amount="20")
    served.apply(POLICY + "escalation: {approvers: [cfo], max_pending: 2}")
    served.do("authorize", id="b", amount="20")
    served.run("freeze", "--by", "olga", "--reason", "a runaway loop")
    sign_in(page, served, "reviewer")
    expect(page.get_by_role("alert")).to_contain_text("by olga: a runaway loop")
    expect(approve(page, "a")).to_be_disabled()
    served.do("thaw")
    expect(review(page, "b")).to_contain_text("Only these may approve it: cfo.")
    expect(approve(page, "b")).to_be_disabled()
    approve(page, "a").click()
    expect(review(page, "a")).to_contain_text(
        re.compile("approval was not recorded.*cfo")
    )


def test_a_card_follows_an_edit_of_the_approvers(page, served):
    served.do("authorize", id="a", amount="20")
    sign_in(page, served, "reviewer")
    expect(approve(page, "a")).to_be_enabled()
    served.apply(POLICY + "escalation: {quorum: 2, approvers: [cfo, ceo]}")
    expect(review(page, "a")).to_contain_text("Only these may approve it: ceo, cfo.")
    expect(review(page, "a")).to_contain_text("0 of 2")
    expect(approve(page, "a")).to_be_disabled()


def test_an_admin_gives_a_grant_from_the_card(page, served):
    served.apply(POLICY.replace("limit: 1000", "limit: 4"))
    served.do("authorize", id="a", amount="6.5", counterparty="Acme")
    sign_in(page, served, "admin", "/inbox")
    page.get_by_role("button", name="Give a grant on ever").click()
    expect(page.get_by_label("Extra")).to_have_value("2.50")
    page.get_by_label("Reason").fill("the launch")
    page.keyboard.press("Enter")
    expect(review(page, "a")).to_contain_text("Nothing objects to it any more")
    approve(page, "a").click()
    expect(review(page, "a")).to_contain_text("Approved by the-admin")
    page.get_by_role("link", name="Dashboard").click()
    expect(card(page, "Grants")).to_contain_text(
        re.compile(r"acme.*the-admin.*the launch\+2\.50")
    )
    expect(card(page, "Near their limit")).to_contain_text("6.50 of 6.50")


def test_sixty_are_counted_and_filtered_and_the_urgent_and_the_expired_are_seen(
    page, served
):
    served.apply(POLICY + "escalation: {review_timeout: 1s}")
    served.do("authorize", id="missed", amount="20")
    served.apply(POLICY)
    served.do_all(
        *(
            {"authorize": {"id": f"a{n}", "agent": f"bot{n % 3}", "amount": "20"}}
            for n in range(60)
        )
    )
    sign_in(page, served, "reviewer")
    expect(page.get_by_text("60 waiting for a person")).to_be_visible()
    expect(card(page, "Expired with no answer")).to_contain_text("missed")
    page.get_by_label("Agent").select_option(label="bot1 (20)")
    expect(page.get_by_role("article")).to_have_count(20)
    review(page, "a58").scroll_into_view_if_needed()

    served.apply(POLICY + "escalation: {review_timeout: 10m}")
    script = {"steps": [{"run": "cd /srv\nrm -r old", "pad": "x" * 5000}]}
    served.do("authorize", id="hurry", amount="20", args=script)
    urgent = page.get_by_role("button", name=re.compile("Most urgent.*hurry"))
    expect(urgent).to_be_in_viewport()
    urgent.click()
    expect(review(page, "hurry")).to_be_in_viewport()
    assert (
        "\n      │ rm -r old\n" in review(page, "hurry").locator("pre").text_content()
    )
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_server_that_hangs_is_seen_and_a_restored_ledger_drops_the_card(
    page, home, tmp_path
):
    home.do_all(*({"authorize": {"id": f"a{n}", "amount": "20"}} for n in range(4)))
    with home.serving():
        sign_in(page, home, "reviewer")
        home.run("backup", str(tmp_path / "copy"))
        home.do("authorize", id="later", amount="20")
        review(page, "later").scroll_into_view_if_needed()
        home.server.send_signal(signal.SIGSTOP)
        try:
            expect(page.get_by_text("The server is not answering")).to_be_in_viewport()
        finally:
            home.server.send_signal(signal.SIGCONT)
    for file in (home.folder / ".outlay").glob("ledger.db-*"):
        file.unlink()
    shutil.copy(tmp_path / "copy/.outlay/ledger.db", home.folder / ".outlay")
    with home.serving(home.url.removeprefix("http://")):
        expect(page.get_by_text("The ledger has no action later")).to_be_attached()
        expect(page.get_by_role("article")).to_have_count(4)
        expect(page.get_by_role("alert")).to_have_count(0)
