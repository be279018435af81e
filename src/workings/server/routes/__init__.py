"""The API, one module for each kind of thing."""

from workings.server.routes import answers, files, recipes, runs, status

__all__ = ["answers", "files", "recipes", "runs", "status"]
