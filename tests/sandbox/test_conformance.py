import os
import shutil
from functools import partial

import pytest

from workings.core.errors import SandboxError
from workings.sandbox import open_sandbox
from workings.testing import conformance


def lacks(name, runtime=None):
    if runtime and not shutil.which(runtime):
        return f"{runtime} is not installed: run scripts/prepare-container-tests"
    try:
        open_sandbox(name, runtime=runtime)
    except SandboxError as error:
        return str(error)
    return None


def needs(name, runtime=None):
    reason = None if name == "native" and os.environ.get("CI") else lacks(name, runtime)
    return pytest.mark.skipif(reason is not None, reason=reason or "")


@needs("native")
class TestNative(conformance.SandboxConformance):
    open_backend = staticmethod(partial(open_sandbox, "native"))
    reads_tables = True


@needs("native")
class TestNativeWithoutNamespaces(conformance.SandboxConformance):
    from workings.sandbox.native import NativeBackend

    open_backend = staticmethod(partial(NativeBackend, namespaces=False))
    weaker = frozenset({"hidden-paths", "disk-cap"})


class TestMonty(conformance.SandboxConformance):
    open_backend = staticmethod(partial(open_sandbox, "monty"))
    weaker = frozenset({"libraries"})
    reads_tables = True


@needs("container", "runc")
class TestPodman(conformance.SandboxConformance):
    open_backend = staticmethod(partial(open_sandbox, "container", runtime="runc"))


@needs("container", "runsc")
class TestGVisor(conformance.SandboxConformance):
    open_backend = staticmethod(partial(open_sandbox, "container", runtime="runsc"))
