"""The HTTP endpoint's guards, and an HTTP server that fails."""

import http.client
import json
import os
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from proxy_support import APPROVE_ALL, PATIENCE, RAW_SERVER, eventually, rule

VERSION = "2026-07-28"


def call(tool, id=1, stateless=True):
    meta = {"io.modelcontextprotocol/protocolVersion": VERSION} if stateless else {}
    return {
        "jsonrpc": "2.0",
        "id": id,
        "method": "tools/call",
        "params": {"name": tool, "_meta": meta},
    }


def send(url, message, method="POST", **headers):
    """Gives the response, and the last message in it."""
    headers = {"Content_Type": "application/json", **headers}
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=PATIENCE)
    connection.request(
        method, "/mcp", json.dumps(message), {k.replace("_", "-"): v for k, v in headers.items()}
    )
    response = connection.getresponse()
    body = response.read().decode().split("data: ")[-1]
    connection.close()
    return response, body and json.loads(body)


def post(url, tool, **headers):
    mirrored = {"MCP_Protocol_Version": VERSION, "Mcp_Method": "tools/call", "Mcp_Name": tool}
    return send(url, call(tool), **{**mirrored, **headers})


def listen(state, *flags, **options):
    server = [*RAW_SERVER, str(state.folder / "received")]
    return state.serve(
        state.command("mcp", "--listen", "127.0.0.1:0", *flags, "--", *server), **options
    )


def test_web_pages_and_mismatched_headers_are_refused(state):
    url = listen(state)
    assert post(url, "a", Origin="https://page.example")[0].status == 403
    assert post(url, "a", Origin="null")[0].status == 403
    assert post(url, "a", Host="page.example")[0].status == 403
    assert post(url, "a", Content_Type="text/plain")[0].status == 415
    response, answer = post(url, "a", Mcp_Name="b")
    assert (response.status, answer["error"]["code"]) == (400, -32020)
    assert send(url, [call("a")])[0].status == 400
    assert not (state.folder / "received").exists()
    assert post(url, "a", Origin="http://localhost:3000")[0].status == 200


def test_a_token_is_checked(state):
    url = listen(state, "--token-env", "TOKEN", env={**os.environ, "TOKEN": "open-sesame"})
    assert post(url, "a")[0].status == 401
    assert post(url, "a", Authorization="Bearer open")[0].status == 401
    assert post(url, "a", Authorization="Bearer open-sesame")[0].status == 200


def test_a_session_begins_and_ends(state):
    url = listen(state)
    assert send(url, call("a", stateless=False))[0].status == 400
    response, _ = send(url, {"jsonrpc": "2.0", "id": 0, "method": "initialize"})
    session = {"Mcp_Session_Id": response.headers["Mcp-Session-Id"]}
    assert send(url, call("a", stateless=False), **session)[1]["result"] == {"content": []}
    assert send(url, {}, "DELETE", **session)[0].status == 204
    assert send(url, call("a", stateless=False), **session)[0].status == 404


def test_clients_with_the_same_id_get_their_own_answers(state):
    state.configure([rule("fails", "REVIEW"), APPROVE_ALL])
    url = listen(state)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(post, url, "fails")
        [waiting] = eventually(state.pending)
        assert post(url, "a")[1] == {"jsonrpc": "2.0", "id": 1, "result": {"content": []}}
        state.run("approve", waiting["id"], "--by", "dana")
        assert first.result()[1] == {
            "jsonrpc": "2.0",
            "id": 1,
            "result": {"content": [], "isError": True},
        }


def test_a_server_that_crashed_is_started_again(state):
    url = listen(state)
    assert "error" in post(url, "crash")[1]
    assert "result" in post(url, "a")[1]


class Faulty(BaseHTTPRequestHandler):
    """Answers a call with the status, or the fault, that the tool's name gives."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers["Authorization"]))
        match request["params"].get("name"):
            case None:
                self.answer(
                    200, "application/json", json.dumps({"id": request["id"], "result": {}})
                )
            case "cut":
                self.answer(200, "text/event-stream", 'data: {"id": 1, "res')
            case "resumed":
                self.answer(200, "text/event-stream", "id: 7\nretry: 10\ndata:\n\n")
            case "dropped":
                pass
            case status:
                self.answer(int(status), "text/plain", "no")

    def do_GET(self):
        if self.headers["Last-Event-ID"] == "7":
            self.answer(200, "text/event-stream", 'data: {"id": 1,\ndata: "result": {}}\n\n')

    def answer(self, status, kind, body):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(body.encode())


@pytest.fixture
def faulty():
    with ThreadingHTTPServer(("127.0.0.1", 0), Faulty) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def call_through(state, port, tool):
    state.configure(tools=[{"match": "*", "price": 1}])
    flags = ["--url", f"http://127.0.0.1:{port}/mcp", "--header-env", "Authorization=KEY"]
    line, env = json.dumps(call(tool, stateless=False)).encode(), {**os.environ, "KEY": "Bearer k"}
    return json.loads(
        subprocess.check_output(state.command("mcp", *flags), input=line, env=env, timeout=PATIENCE)
    )


@pytest.mark.parametrize(
    ("tool", "holds"), [("401", 0), ("307", 0), ("502", 1), ("cut", 1), ("dropped", 1)]
)
def test_only_a_call_that_cannot_have_run_is_freed(state, faulty, tool, holds):
    assert "error" in call_through(state, faulty.server_port, tool)
    assert (len(state.held()), state.used()) == (holds, f"{holds}.000000")
    assert faulty.seen == [("/mcp", "Bearer k")] * 2, "the list and the call, each once"


def test_a_stream_is_resumed(state, faulty):
    assert call_through(state, faulty.server_port, "resumed") == {"id": 1, "result": {}}
    assert (state.held(), state.used()) == ([], "1.000000")


def test_a_server_that_is_down_costs_nothing(state):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        assert "error" in call_through(state, not_listening.getsockname()[1], "a")
    assert state.used() == "0.000000"


class Forgetful(Faulty):
    """Keeps sessions, and forgets them all after each call, as a server does that restarts."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        method, seen = request["method"], self.server.seen
        session = str(seen.count("tools/call"))
        if method != "initialize" and self.headers["Mcp-Session-Id"] != session:
            return self.answer(404, "text/plain", "no such session")
        seen.append(method)
        self.send_response(200 if "id" in request else 202)
        self.send_header("Mcp-Session-Id", session)
        self.end_headers()
        return self.wfile.write(json.dumps({"id": request.get("id"), "result": {}}).encode())

    def do_GET(self):
        self.answer(405, "text/plain", "no")


def test_a_server_that_restarts_gets_a_new_session_and_each_call_once(state, faulty):
    faulty.RequestHandlerClass = Forgetful
    command = state.command("mcp", "--url", f"http://127.0.0.1:{faulty.server_port}/mcp")
    proxy = state.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    greeting = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {}}
    for message in [greeting, *(call("a", id, stateless=False) for id in [1, 2, 3])]:
        proxy.stdin.write(json.dumps(message).encode() + b"\n")
        proxy.stdin.flush()
        assert json.loads(proxy.stdout.readline()) == {"id": message["id"], "result": {}}
    assert [faulty.seen.count(method) for method in ["initialize", "tools/call"]] == [3, 3]
