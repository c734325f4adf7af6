"""Sign-in, in real Chromium against the real `oidc-provider`."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import time
import urllib.parse

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright
from server_support import PATIENCE, Home, eventually, free_port

SECRET = "a made-up secret: with +&= in it"
PEOPLE = {
    "u-ann": {"email": "ann@acme.test", "email_verified": True, "groups": ["staff", "finance"]},
    "u-root": {"email": "root@acme.test", "groups": ["finance", "platform"]},
    "u-aud": {"email": "aud@acme.test", "groups": "audit"},
    "u-guest": {"email": "<i id=injected>@acme.test", "groups": ["staff"]},
    "u-alone": {"email": "alone@acme.test"},
    "u-claimed": {"email": "ann@acme.test", "email_verified": False, "groups": ["finance"]},
}
ROLES = {"admin": "platform", "reviewer": ["finance"], "auditor": ["audit"]}


class World:
    def __init__(self, home, browser, port, issuer):
        self.home, self.browser, self.issuer = home, browser, issuer
        self.url = f"http://127.0.0.1:{port}"
        self.configure()
        self.server = home.serve(port, CLIENT_SECRET=SECRET)

    def configure(self, **more):
        sign_in = {
            "name": "Acme",
            "issuer": self.issuer,
            "client_id": "outlay",
            "client_secret_env": "CLIENT_SECRET",
            "scopes": ["email", "groups"],
            "roles": ROLES,
        }
        self.home.configure(server={"public_url": self.url, "sign_in": sign_in | more})

    def behave(self, **behaviour):
        httpx.post(f"{self.issuer}/test", json=behaviour, trust_env=False).raise_for_status()

    def new_page(self):
        context = self.browser.new_context()
        self.home.callback(context.close)
        context.set_default_timeout(PATIENCE * 1000)
        return context.new_page()

    def sign_in(self, person):
        """Gives the page once it is back from the provider, and the requests that it made."""
        page, asked = self.new_page(), []
        page.on("request", lambda request: asked.append(request))
        page.goto(self.url)
        page.locator("a#sso", has_text="Acme").click()
        page.locator("[name=login]").fill(person)
        page.locator("[name=password]").fill("any")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Continue").click()
        page.locator("#sign-out, a#sso").wait_for()
        return page, asked

    def fetch_answer(self, person):
        """Goes through the provider with no browser. Gives the unsent callback, and our cookie."""
        with httpx.Client(trust_env=False, timeout=PATIENCE) as http:
            answer = http.get(f"{self.url}/auth/login")
            cookie = answer.headers["set-cookie"].split(";")[0]
            steps = [{"prompt": "login", "login": person, "password": "any"}, {"prompt": "consent"}]
            while (url := answer.next_request.url).path != "/auth/callback":
                is_form = url.path.startswith("/interaction/")
                answer = http.post(url, data=steps.pop(0)) if is_form else http.get(url)
        return url.raw_path.decode(), cookie

    def deliver(self, path, cookie, server=None):
        answer = (server or self.server).http.get(path, headers={"Cookie": cookie})
        root, _, fragment = answer.headers["location"].partition("#")
        assert root == f"{self.url}/"
        return dict(urllib.parse.parse_qsl(fragment))

    def sessions(self):
        return [it for it in self.home.run("token", "list")["tokens"] if "identity" in it]


@pytest.fixture
def world(isolated, node_modules, tmp_path):
    chromium = shutil.which("chromium")
    if chromium is None:
        assert "OUTLAY_TEST_ALL" not in os.environ, "chromium is not on PATH"
        pytest.skip("chromium is not on PATH")
    port, provider_port = free_port(), free_port()
    (tmp_path / "node_modules").symlink_to(node_modules)
    script = shutil.copy(os.path.join(os.path.dirname(__file__), "provider.mjs"), tmp_path)
    callback = f"http://127.0.0.1:{port}/auth/callback"
    terms = {"port": provider_port, "callback": callback, "secret": SECRET, "people": PEOPLE}
    with contextlib.ExitStack() as stack:
        provider = subprocess.Popen(
            [shutil.which("node"), script, json.dumps(terms)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={"HOME": str(tmp_path)},
        )
        stack.enter_context(provider)
        browser = stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=chromium,
            chromium_sandbox=os.geteuid() != 0,
            args=["--disable-background-networking", "--no-proxy-server"],
        )
        assert "ready\n" in provider.stdout
        home = stack.enter_context(Home(tmp_path / "home"))
        # Another site than the server's, so that the cookie must survive the way back.
        yield World(home, browser, port, f"http://localhost:{provider_port}")


def token_of(asked):
    return next(it.headers["authorization"] for it in asked if "authorization" in it.headers)[7:]


def shows(page, text):
    expect(page.locator("body")).to_contain_text(re.compile(text), timeout=PATIENCE * 1000)


def is_refused(page, why):
    shows(page, why)
    assert page.locator("#sign-out, #injected").count() == 0


def test_a_reviewer_signs_in_approves_and_signs_out(world):
    home, server = world.home, world.server
    home.run("authorize", "--id", "a", "--amount", "20")
    page, asked = world.sign_in("u-ann")
    shows(page, "ann@acme.test.*reviewer")
    assert "#" not in page.url
    assert page.context.cookies(world.url) == []
    with page.expect_response("**/v1/approve"):
        page.get_by_role("button", name="Approve").click()
    [answer] = home.run("show", "a")["answers"]
    assert (answer["by"], answer["identity"]) == ("ann@acme.test", f"{world.issuer} u-ann")

    token = token_of(asked)
    assert server.get("/v1/whoami", token).status_code == 200
    page.locator("#sign-out").click()
    page.locator("a#sso").wait_for()
    assert server.get("/v1/whoami", token).status_code == 401

    [callback] = [it.url for it in asked if it.url.startswith(f"{world.url}/auth/callback")]
    page.goto(callback)
    is_refused(page, "has been used")
    assert server.stop() == 0
    assert "error" not in home.run("audit")
    log = server.log.read_text()
    assert "signed-in" in log and token not in log and "code=" not in log


def test_a_wrong_audience_an_expired_answer_and_no_role_are_refused_on_the_page(world):
    is_refused(world.sign_in("u-guest")[0], "<i id=injected>@acme.test is in no group")
    world.behave(claims={"aud": "another-app"})
    is_refused(world.sign_in("u-ann")[0], "Invalid audience")
    world.behave(claims={"exp": 1_000_000_000})
    is_refused(world.sign_in("u-ann")[0], "expired")
    assert world.sessions() == []


def test_a_rotated_key_is_good_at_once_and_an_unpublished_one_never(world):
    assert "session" in world.deliver(*world.fetch_answer("u-ann"))
    world.behave(rotate="RS256")
    shows(world.sign_in("u-root")[0], "root@acme.test.*admin")
    world.behave(stranger=True)
    is_refused(world.sign_in("u-ann")[0], "Signature verification failed")


def test_an_answer_is_good_once_in_its_own_browser_and_on_any_server(world):
    other = world.home.serve(CLIENT_SECRET=SECRET)
    path, cookie = world.fetch_answer("u-ann")
    other_path, other_cookie = world.fetch_answer("u-root")
    for wrong in ["", other_cookie]:
        assert "another browser" in world.deliver(path, wrong)["refused"]
    code = re.compile("code=[^&]+")
    swapped = code.sub(code.search(other_path)[0], path)
    assert "invalid_grant" in world.deliver(swapped, cookie)["refused"]
    assert "another provider" in world.deliver(path.replace("localhost", "x"), cookie)["refused"]

    token = world.deliver(path, cookie, other)["session"]
    assert world.server.get("/v1/whoami", token).json()["name"] == "ann@acme.test"
    assert "refused" in world.deliver(path, cookie)
    assert world.server.post("/auth/logout", token).json() == {"ended": True}
    assert other.get("/v1/whoami", token).status_code == 401

    for claims, why in [
        ({"nonce": "another"}, "nonce"),
        ({"iss": "http://localhost:1"}, "issuer"),
        ({"aud": ["outlay", "another-app"]}, "audience"),
        ({"azp": "another-app"}, "another application"),
    ]:
        world.behave(claims=claims)
        assert why in world.deliver(*world.fetch_answer("u-ann"))["refused"]
    world.behave(codeSeconds=1)
    late = world.fetch_answer("u-ann")
    time.sleep(2)
    assert "invalid_grant" in world.deliver(*late)["refused"]


def test_groups_give_roles_and_a_session_speaks_only_for_its_person(world):
    home, server = world.home, world.server
    world.behave(rotate="ES256", fullIdToken=True)
    returned = {person: world.deliver(*world.fetch_answer(person)) for person in PEOPLE}
    assert "no claim `groups`" in returned["u-alone"]["refused"]
    assert "not verified" in returned["u-claimed"]["refused"]
    assert [it["role"] for it in world.sessions()] == ["reviewer", "admin", "auditor"]

    home.run("authorize", "--id", "a", "--amount", "20")
    root, operator = returned["u-root"]["session"], home.token("admin", "ops")
    for token, fields in [
        (returned["u-aud"]["session"], {}),
        (root, {"by": "ann@acme.test"}),
        (root, {"identity": "somebody else"}),
        (operator, {"identity": f"{world.issuer} u-ann"}),
    ]:
        assert server.post("/v1/approve", token, id="a", **fields).status_code == 403
    assert server.post("/v1/freeze", root, by="ops").status_code == 403
    assert server.post("/v1/freeze", root).status_code == 200
    assert server.post("/v1/overview", root).json()["frozen_by"] == "root@acme.test"

    assert server.post("/auth/logout", operator).json() == {"ended": False}
    assert server.get("/v1/whoami", operator).status_code == 200
    home.run("token", "revoke", "root@acme.test")
    assert server.get("/v1/whoami", root).status_code == 401

    world.configure(session="1s")
    server.process.send_signal(signal.SIGHUP)
    eventually(lambda: "reloaded" in server.log.read_text())
    brief = world.deliver(*world.fetch_answer("u-aud"))["session"]
    eventually(lambda: "expired" in server.get("/v1/whoami", brief).text)
    assert "root@acme.test" not in [it["name"] for it in world.sessions()]


def test_tokens_need_no_provider_and_bad_settings_are_named(isolated, tmp_path):
    with Home(tmp_path / "home") as home:
        assert home.serve().http.get("/auth/provider").status_code == 404
        good = {"issuer": "http://127.0.0.1:1", "client_id": "outlay", "roles": ROLES}
        for url, change, why in [
            ("http://outlay.test", {}, "server.public_url"),
            ("https://outlay.test", {"issuer": "http://id.test"}, "https://"),
            ("https://outlay.test", {"roles": {"agent": "x"}}, "agent"),
            ("https://outlay.test", {"roles": {}}, "at least one group"),
            ("https://outlay.test", {"client_secret_env": "UNSET"}, "UNSET"),
        ]:
            home.configure(server={"public_url": url, "sign_in": good | change})
            assert why in home.run("serve", "--listen", "127.0.0.1:0")["error"]["message"]

        home.configure(server={"public_url": "https://outlay.test/x", "sign_in": good})
        server = home.serve()
        away = server.http.get("/auth/login").headers["location"]
        assert away.startswith("https://outlay.test/x/#refused=The%20provider%20cannot%20be")
        assert server.post("/v1/authorize", home.token("agent", "a"), amount="1").json()["proceed"]
