"""Runs untrusted Python, confined by the kernel, a container or Monty."""

from workings.sandbox.choice import open_sandbox
from workings.sandbox.facade import Sandbox, Session
from workings.sandbox.toolbox import Toolbox

__all__ = ["Sandbox", "Session", "Toolbox", "open_sandbox"]
