"""Bad messages, failing servers and constraints, line by line over stdio."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from proxy_support import APPROVE_ALL, PATIENCE, RAW_SERVER, eventually, rule

PRICED = [{"match": "fails_free", "free_on_error": True}, {"match": "*", "price": 1}]
STATELESS = {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}


class Wire:
    def __init__(self, state, *flags):
        self.log = state.folder / "received"
        command = state.command("mcp", *flags, "--", *RAW_SERVER, str(self.log))
        self.process = state.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.last_id = 0

    def write(self, line):
        self.process.stdin.write(line.encode() + b"\n")
        self.process.stdin.flush()

    def read_line(self):
        pool = ThreadPoolExecutor(1)
        try:
            return pool.submit(self.process.stdout.readline).result(PATIENCE).decode()
        finally:
            pool.shutdown(wait=False)

    def read(self):
        return json.loads(self.read_line())

    def send(self, tool, arguments=None, **more):
        self.last_id += 1
        params = {"name": tool, "arguments": arguments or {}, **more}
        self.write(
            json.dumps(
                {"jsonrpc": "2.0", "id": self.last_id, "method": "tools/call", "params": params}
            )
        )
        return self.last_id

    def call(self, tool, arguments=None, **more):
        id = self.send(tool, arguments, **more)
        answer = self.read()
        assert answer["id"] == id
        return answer

    def calls_received(self):
        messages = map(json.loads, self.log.read_text().splitlines() if self.log.exists() else [])
        return [
            message["params"]["name"] for message in messages if message["method"] == "tools/call"
        ]


def refusal(answer):
    """The words of a refusal, or nothing."""
    result = answer["result"]
    return result["content"][0]["text"] if result.get("isError") else ""


def test_nothing_is_smuggled_and_the_proxy_goes_on(state):
    state.configure(rules=[rule("bad", "REJECT"), APPROVE_ALL])
    wire = Wire(state)
    call = '{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"bad"}}'
    for line in [
        f"[{call}]",
        call.replace('"name"', '"name":"good","name"'),
        call.replace('"method"', '"method":"ping","method"'),
        call.replace('"method"', '"method":"ping","METHOD"'),
        call.replace('"id":9,', ""),
        '{"jsonrpc":"2.0","method":"x"}\r' + call,
        "x" * (65 << 20),
    ]:
        wire.write(line)
        assert "error" in wire.read(), line[:100]
    wire.write('\ufeff{"jsonrpc":"2.0","method":"x","params":{"a":\r' + call + "\r}}\r\n")
    assert not refusal(wire.call("good"))
    assert wire.calls_received() == ["good"]


def test_numbers_keep_their_digits_both_ways(state):
    wire = Wire(state)
    params = '{"name":"exact","arguments":{"n":12345678901234567890.123456789}}'
    wire.write(f'{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}')
    assert wire.read_line() == '{"id": 1, "result": {"z": 1.0, "a": 0.10000000000000000001}}\n'
    assert "12345678901234567890.123456789" in wire.log.read_text()


def test_annotations_tighten_and_never_loosen(state):
    reads = {"id": "reads", "when": {"action.risk": "read"}, "then": "APPROVE"}
    state.configure([reads], [{"match": ["wipe", "plain"], "risk": "read"}], default="REJECT")
    wire = Wire(state)
    assert [bool(refusal(wire.call(tool))) for tool in ["wipe", "harmless", "plain"]] == [
        True,
        True,
        False,
    ]


def test_a_refusal_has_the_shape_of_its_generation(state):
    state.configure(rules=[], default="REJECT")
    wire = Wire(state)
    assert "resultType" not in wire.call("a")["result"]
    assert wire.call("a", _meta=STATELESS)["result"]["resultType"] == "complete"


@pytest.mark.parametrize(("tool", "used"), [("fine", 1), ("fails", 1), ("fails_free", 0)])
def test_what_an_answer_costs(state, tool, used):
    state.configure(tools=PRICED)
    Wire(state).call(tool)
    assert (state.used(), state.held()) == (f"{used}.000000", [])


def test_calls_at_once_stop_at_the_limit(state):
    state.configure(tools=[{"match": "*", "price_from": "sum"}])
    wires = [Wire(state), Wire(state)]
    for wire in wires * 10:
        wire.send("pay", {"sum": 3})
    assert [refusal(wire.read()) for wire in wires * 10].count("") == 3
    assert "needs one value" in refusal(wires[0].call("pay"))
    assert "negative" in refusal(wires[0].call("pay", {"sum": -3}))
    assert wires[0].calls_received() == ["pay"] * 3


def test_a_crash_keeps_the_hold_until_an_operator_resolves_it(state):
    state.configure(tools=PRICED)
    wire = Wire(state)
    assert "may have run" in wire.call("crash")["error"]["message"]
    assert wire.process.wait(PATIENCE) == 1
    [hold] = state.held()
    [unknown] = state.run("reconcile")["actions"]
    assert (unknown["id"], unknown["attempt"]["state"]) == (hold["id"], "unknown")
    state.run("reconcile", hold["id"], "--as", "absent", "--by", "dana")
    assert state.used() == "0.000000"


def test_a_timeout_keeps_the_hold_and_a_late_answer_settles_it(state):
    state.configure([rule("silent", "APPROVE", constraints={"timeout_seconds": 0.1}), APPROVE_ALL])
    wire = Wire(state)
    assert "timeout_seconds" in refusal(wire.call("silent"))
    eventually(lambda: "notifications/cancelled" in wire.log.read_text())
    assert len(state.held()) == 1
    wire.write('{"jsonrpc":"2.0","id":1,"method":"unknown"}')
    assert "another request has this id" in wire.read()["error"]["message"]
    wire.call("release", {"id": 1})
    assert state.held() == []


def test_constraints_are_enforced_or_refuse_the_call(state):
    small = {"max_size_mb": 0.001}
    limits = {"rows": {"max_rows": 5}, "large": small, "small": small, "rate": {"rate_limit": 1}}
    state.configure([rule(tool, "APPROVE", constraints=each) for tool, each in limits.items()])
    wire = Wire(state)
    assert "max_rows" in refusal(wire.call("rows"))
    assert "max_size_mb" in refusal(wire.call("small", {"text": "x" * 2000}))
    assert "task" in refusal(wire.call("small", task={}))
    assert not refusal(wire.call("small"))
    assert "withheld" in refusal(wire.call("large"))
    assert not refusal(wire.call("rate"))
    assert "rate_limit" in refusal(Wire(state).call("rate"))
    assert (wire.calls_received(), state.held()) == (["small", "large", "rate"], [])


def test_only_the_very_call_goes_on_after_a_question(state):
    state.configure(tools=PRICED)
    wire = Wire(state)
    wire.call("asks", {"to": "a"})
    wire.call("asks", {"to": "a"}, requestState="s")
    assert state.used() == "1.000000"
    wire.call("asks", {"to": "b"}, requestState="s")
    assert state.used() == "2.000000"
    state.run("freeze", "--reason", "drill")
    assert refusal(wire.call("asks", {"to": "a"}, requestState="s"))
    assert len(wire.calls_received()) == 3


@pytest.mark.parametrize(
    "leave", [lambda p: p.stdin.close(), lambda p: p.terminate()], ids=["eof", "signal"]
)
def test_a_client_that_leaves_withdraws_its_review(state, leave):
    state.configure(rules=[])
    wire = Wire(state)
    wire.send("pay", _meta={"progressToken": "t"})
    progress = wire.read()["params"]
    [waiting] = state.pending()
    assert progress["progressToken"] == "t" and waiting["id"] in progress["message"]
    leave(wire.process)
    assert wire.process.wait(PATIENCE) == 0
    assert (state.pending(), wire.calls_received()) == ([], [])


def test_a_review_can_expire(state):
    state.configure(rules=[], escalation={"review_timeout": "1s"})
    assert "nobody answered" in refusal(Wire(state).call("pay"))


def test_a_link_that_moves_during_a_review_stops_the_call(state):
    state.configure(rules=[], tools=[{"match": "*", "paths": "path"}])
    wire = Wire(state)
    wire.send("write", {"path": str(state.folder / "notes")})
    [waiting] = eventually(state.pending)
    (state.folder / "notes").symlink_to("policy.yaml")
    state.run("approve", waiting["id"], "--by", "dana")
    assert "lead elsewhere" in refusal(wire.read())
    assert (wire.calls_received(), state.held()) == ([], [])


def test_a_shell_tool_has_its_line_split(state):
    git = {"id": "git", "when": {"args.command": {"matches": "git *"}}, "then": "APPROVE"}
    state.configure([git], [{"match": "run", "shell": "line"}], default="REJECT")
    wire = Wire(state)
    assert refusal(wire.call("run", {"line": "git status; rm x"}))
    assert "computed" in refusal(wire.call("run", {"line": "git $VERB"}))
    assert not refusal(wire.call("run", {"line": "git status"}))
    assert '"arguments":{"line":"git status"}' in wire.log.read_text()


def test_a_policy_that_goes_bad_refuses_calls(state):
    wire = Wire(state)
    assert not refusal(wire.call("a"))
    (state.folder / "policy.yaml").write_text("version: 1\nname: x\nrulez: []")
    assert "rulez" in refusal(wire.call("b"))
    assert wire.calls_received() == ["a"]


def test_entries_for_one_server_need_its_name(state):
    state.configure(tools=[{"match": "*", "server": "paid", "price": 1}])
    for flags in [[], ["--name", "piad"]]:
        assert Wire(state, *flags).process.wait(PATIENCE) == 1
    Wire(state, "--name", "paid").call("a")
    assert state.used() == "1.000000"


@pytest.mark.parametrize(("code", "holds"), [(-32602, 1), (-32601, 0), (-32042, 0)])
def test_only_an_error_from_before_the_tool_frees_its_hold(state, code, holds):
    state.configure(tools=PRICED)
    assert Wire(state).call("error", {"code": code})["error"]["code"] == code
    assert (state.used(), len(state.held())) == (f"{holds}.000000", holds)


def test_tools_are_listed_again_once_their_list_is_stale(state):
    no_harm = {"id": "no", "when": {"action.risk": {"gte": "destructive"}}, "then": "REJECT"}
    state.configure(rules=[no_harm, APPROVE_ALL])
    wire = Wire(state)
    refused = [bool(refusal(wire.call(tool))) for tool in ["changing", "harden", "changing"]]
    assert refused == [False, False, True]


def test_a_question_that_is_never_answered_is_closed_on_the_record(state):
    state.configure(tools=PRICED)
    wire = Wire(state)
    wire.call("asks")
    (hold,) = state.held()
    wire.process.stdin.close()
    assert wire.process.wait(PATIENCE) == 0
    closed = state.run("show", hold["id"])
    assert (closed["state"], closed["estimated"]) == ("settled", True)


def test_what_a_wrapper_has_started_ends_with_the_proxy(state):
    reader, writer = os.pipe()
    stubborn = f"(trap '' TERM; echo started >&{writer}; exec sleep 300) & wait"
    proxy = state.start(state.command("mcp", "--", "bash", "-c", stubborn), stdin=subprocess.PIPE, pass_fds=[writer])
    os.close(writer)
    with open(reader) as pipe, ThreadPoolExecutor(1) as pool:
        assert pipe.readline() == "started\n"
        proxy.stdin.close()
        # The pipe ends only when every process that has it is gone.
        assert pool.submit(pipe.read).result(PATIENCE) == ""
