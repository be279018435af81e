"""The API, one module for each kind of thing."""

from workings.server.routes import answers, chat, files, recipes, runs, status

__all__ = ["answers", "chat", "files", "recipes", "runs", "status"]
