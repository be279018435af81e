"""An MCP server, so that any agent can hand over its arithmetic."""

from workings.mcp.server import create_server

__all__ = ["create_server"]
