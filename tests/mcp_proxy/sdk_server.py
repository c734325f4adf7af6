"""A server on the official SDK. It notes in a file what its tools have done."""

import socket
import sys
from pathlib import Path
from typing import Annotated

import anyio
import uvicorn
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

server = MCPServer("sample", log_level="ERROR")


def note(text):
    with Path(sys.argv[1]).open("a") as file:
        print(text, file=file)
    return text


class Colour(BaseModel):
    name: str


def ask_colour() -> Elicit[Colour]:
    return Elicit("Which colour?", Colour)


@server.tool()
async def search(
    limit: Annotated[int, Field(json_schema_extra={"x-mcp-header": "Limit"})], ctx: Context
) -> str:
    await ctx.report_progress(1, 2, "half")
    return note(f"search {limit}")


@server.tool()
def paint(colour: Annotated[Colour, Resolve(ask_colour)]) -> str:
    return note(f"paint {colour.name}")


@server.tool()
def pay() -> str:
    return note("pay")


@server.tool(annotations=ToolAnnotations(destructive_hint=True))
def wipe() -> str:
    return note("wipe")


@server.tool()
async def stall() -> str:
    note("stalling")
    try:
        await anyio.sleep(600)
    finally:
        note("cancelled")
    return "done"


@server.tool()
async def announce(ctx: Context) -> str:
    await ctx.notify_tools_changed()
    return "announced"


@server.resource("note://greeting")
def greeting() -> str:
    return "hello"


if sys.argv[2:] == ["http"]:
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", file=sys.stderr, flush=True)
    app = server.streamable_http_app()
    uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1)).run(
        [listener]
    )
else:
    server.run()
