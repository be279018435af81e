"""Finding a back end by name, or the strongest one that starts when it is tried."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from workings.core.errors import InputError, SandboxError
from workings.core.execution import SandboxBackend

if TYPE_CHECKING:
    from workings.sandbox.container import ContainerBackend
    from workings.sandbox.native import NativeBackend

ENTRY_POINT_GROUP = "workings.sandboxes"
BUILT_IN = ("native", "container", "monty")


def open_sandbox(name: str | None = None, *, runtime: str | None = None) -> SandboxBackend:
    """A back end, which keeps no process until it is warmed or used.

    `runtime` names a container runtime, such as gVisor's `runsc`, and so implies `container`.
    """
    if runtime and name not in (None, "container"):
        raise InputError(f"The {name} sandbox takes no runtime. Use the container sandbox.")
    if name or runtime:
        return _open(name or "container", runtime)
    for strongest in BUILT_IN[:-1]:
        with suppress(SandboxError):
            if (backend := _open_confined(strongest, None)).can_start():
                return backend
    return _open(BUILT_IN[-1], None)


def _open(name: str, runtime: str | None) -> SandboxBackend:
    if name == "monty":
        from workings.sandbox.monty import MontyBackend

        return MontyBackend()
    return _open_confined(name, runtime) if name in BUILT_IN else _open_plugin(name)


def _open_confined(name: str, runtime: str | None) -> "NativeBackend | ContainerBackend":
    if name == "native":
        if sys.platform != "linux":
            raise SandboxError("The native sandbox needs Linux. Use container or monty.")
        from workings.sandbox.native import NativeBackend

        return NativeBackend()
    from workings.sandbox.container import ContainerBackend

    return ContainerBackend(runtime=runtime)


def _open_plugin(name: str) -> SandboxBackend:
    from importlib.metadata import entry_points

    plugins = entry_points(group=ENTRY_POINT_GROUP)
    if name not in plugins.names:
        known = ", ".join([*BUILT_IN, *sorted(plugins.names)])
        raise InputError(f"There is no sandbox named {name!r}. Choose one of: {known}.")
    backend: SandboxBackend = plugins[name].load()()
    return backend
