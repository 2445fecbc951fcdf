"""A server on the official Python SDK, with a tool, resources and a prompt. Its argument is the transport."""

import socket
import sys

import uvicorn
from mcp.server.fastmcp import FastMCP
from mcp.types import ResourceLink

server = FastMCP("books", instructions="Amounts are in cents.", log_level="WARNING")


@server.tool(structured_output=False)
def export(quarter: str) -> ResourceLink:
    """Exports a quarter's report."""
    return ResourceLink(type="resource_link", name=quarter, uri=f"report://{quarter}")


@server.resource("report://{quarter}")
def report(quarter: str) -> str:
    return f"quarter,total\n{quarter},9120\n"


@server.resource("books://logo", mime_type="image/png")
def logo() -> bytes:
    return b"\x89PNG\xff"


@server.prompt()
def review(quarter: str) -> str:
    """Asks for a review."""
    return f"Review {quarter}."


if sys.argv[1] == "stdio":
    server.run()
else:
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="warning")).run([listener])
