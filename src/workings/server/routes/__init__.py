"""The API, one module for each kind of thing."""

from workings.server.routes import answers, files, runs, status

__all__ = ["answers", "files", "runs", "status"]
