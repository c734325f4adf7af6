"""The official SDK's client through the proxy, in each generation and over each transport."""

import subprocess
import sys

import anyio
import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult
from proxy_support import APPROVE_ALL, PATIENCE, SDK_SERVER, eventually, rule

pytestmark = pytest.mark.anyio
STATELESS = "2026-07-28"


def proxy(state, front, *server):
    if front == "http":
        return state.serve(state.command("mcp", "--listen", "127.0.0.1:0", *server))
    program, *args = state.command("mcp", *server)
    return StdioServerParameters(command=program, args=args)


async def until(check):
    return await anyio.to_thread.run_sync(eventually, check)


def text(result):
    return result.content[0].text


async def blue(context, params):
    return ElicitResult(action="accept", content={"name": "blue"})


@pytest.mark.parametrize("back", ["stdio", "http"])
@pytest.mark.parametrize("front", ["stdio", "http"])
@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", STATELESS)])
async def test_a_whole_conversation(state, mode, version, front, back):
    state.configure(
        rules=[
            {"id": "safe", "when": {"action.risk": {"gte": "destructive"}}, "then": "REJECT"},
            rule("search", "APPROVE", rewrite={"cap": {"args.limit": 10}}),
            rule("pay", "REVIEW"),
            APPROVE_ALL,
        ],
        tools=[{"match": ["paint", "pay", "stall"], "price": 2}],
    )
    done = state.folder / "done"
    server = [*SDK_SERVER, str(done)]
    server = ["--url", state.serve([*server, "http"])] if back == "http" else ["--", *server]
    mode = STATELESS if mode == "auto" and back == "stdio" else mode  # A probe can time out.
    client = Client(proxy(state, front, *server), mode=mode, elicitation_callback=blue)
    with anyio.fail_after(PATIENCE * 3):
        async with client:
            assert client.protocol_version == version
            if back == "stdio":
                await (
                    client.list_tools()
                )  # The proxy's own request would not wait for a slow start.
            await refusal_and_rewrite(client)
            assert text(await client.call_tool("paint")) == "paint blue"
            assert state.used() == "2.000000", "a call with a question is charged once"
            await review(state, client)
            await cancellation(state, client, done)
            if version == STATELESS:
                await subscription(client)
    assert done.read_text().split("\n") == [
        "search 10",
        "paint blue",
        "pay",
        "stalling",
        "cancelled",
        "",
    ]


async def refusal_and_rewrite(client):
    refused = await client.call_tool("wipe")
    assert refused.is_error and "rule safe" in text(refused)
    progress = anyio.Event()

    async def on_progress(done, total, message):
        if message == "half":
            progress.set()

    found = await client.call_tool("search", {"limit": 500}, progress_callback=on_progress)
    assert text(found) == "search 10"
    await progress.wait()


async def review(state, client):
    results = []

    async def pay():
        results.append(await client.call_tool("pay"))

    for answer in ["deny", "approve"]:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(pay)
            [waiting] = await until(state.pending)
            assert (await client.read_resource("note://greeting")).contents[0].text == "hello"
            assert text(await client.call_tool("announce")) == "announced"
            state.run(answer, waiting["id"], "--by", "dana")
    assert results[0].is_error and "dana denied it" in text(results[0])
    assert text(results[1]) == "pay"
    assert state.run("show", waiting["id"])["state"] == "settled"


async def cancellation(state, client, done):
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(client.call_tool, "pay")
        tasks.start_soon(client.call_tool, "stall")
        await until(lambda: state.pending() and "stalling" in done.read_text())
        tasks.cancel_scope.cancel()
    await until(lambda: not state.pending() and "cancelled" in done.read_text())
    assert [hold["tool"] for hold in state.held()] == ["stall"]


async def subscription(client):
    async with client.listen(tools_list_changed=True) as events:
        await client.call_tool("announce")
        assert "ToolsListChanged" in type(await anext(events)).__name__


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_published_git_server(state, mode):
    work, private = state.folder / "work", state.folder / "private"
    for repository in [work, private]:
        await anyio.run_process(["git", "init", "--quiet", repository])
        (repository / "notes.txt").write_text("text")
    (work / "door").symlink_to(private)
    inside = {"resource": {"matches": f"{work.resolve()}/**"}, "action.risk": {"lte": "write"}}
    state.configure(
        rules=[{"id": "work", "when": inside, "then": "APPROVE"}],
        tools=[{"match": "git_*", "paths": "repo_path", "risk": "read"}],
        default="REJECT",
    )

    def staged(repository):
        return subprocess.check_output(["git", "-C", repository, "ls-files"], text=True)

    server = proxy(state, "stdio", "--", sys.executable, "-m", "mcp_server_git")
    async with Client(server, mode=mode, read_timeout_seconds=PATIENCE) as client:
        assert "git_add" in [tool.name for tool in (await client.list_tools()).tools]
        for path, refused in [(work, False), (work / "../private", True), (work / "door", True)]:
            added = await client.call_tool(
                "git_add", {"repo_path": str(path), "files": ["notes.txt"]}
            )
            assert added.is_error == refused, text(added)
        # The settings call it a read, but the server says that it is destructive.
        reset = await client.call_tool("git_reset", {"repo_path": str(work)})
        assert text(reset).startswith("outlay refused")
    assert (staged(work), staged(private)) == ("notes.txt\n", "")
