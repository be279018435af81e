"""Which guarantees a back end gives on this machine, found by trying to break each one."""

from contextlib import aclosing

from workings.core.execution import Job, Limits, Outcome, Runner, SandboxBackend
from workings.core.record import Record
from workings.sandbox.attempts import ATTEMPTS, got_through
from workings.sandbox.targets import make_targets

LIBRARIES = ("sympy", "numpy", "pandas", "scipy", "matplotlib", "duckdb", "dateutil", "zoneinfo")

_PROMISES = {
    "files": "Outside files cannot be read or changed.",
    "network": "No connection or datagram gets out.",
    "secrets": "The host's descriptors and other processes' environments are out of reach.",
    "processes": "No process can be started, signalled, traced or changed.",
    "fixed-limits": "A program cannot lift its limits.",
    "hidden-paths": "Outside paths cannot be seen to exist.",
}
_WEAKER = {
    "hidden-paths": "Without namespaces, a program can learn a named file's size and times.",
}
_LIMITS = Limits(memory_mb=64, output_bytes=1000, disk_mb=1)
_LOOK_FOR_MARK = """
import random
try:
    result = mark
except NameError:
    result = random.random()
"""
_FILL_DISK = """
import os
try:
    for name in "abc":
        with open(name, "wb") as file:
            file.write(b"0" * 900_000)
    result = "written"
except OSError:
    result = "refused"
for name in "abc":
    try:
        os.remove(name)
    except OSError:
        pass
"""
_FIND_LIBRARIES = f"""
from importlib.util import find_spec
result = [name for name in {LIBRARIES} if not find_spec(name)]
"""


class Guarantee(Record):
    name: str
    holds: bool
    detail: str
    """The promise, or how it falls short here."""


async def probe_guarantees(backend: SandboxBackend) -> list[Guarantee]:
    """Probes aim only at files, loopback listeners and a process that they make themselves."""
    # One session serves nearly all of them, because a container can take seconds to start.
    async with aclosing(backend.session()) as session:
        return [
            *await _denials(session),
            await _limit(session, "time", "while True: pass", "timeout"),
            await _limit(session, "memory", "len('0' * 200_000_000)", "memory"),
            await _limit(session, "output", "print('0' * 2000)", "output-limit"),
            await _disk(session),
            await _fresh_state(session, backend),
            await _libraries(session),
        ]


async def _denials(session: Runner) -> list[Guarantee]:
    guarantees = []
    with make_targets() as targets:
        for name, attempts in ATTEMPTS.items():
            possible = []
            for action, code in attempts.items():
                before = targets.state()
                outcome = await session.run(Job(code, _LIMITS, variables=targets.variables()))
                if got_through(targets, before, outcome.value):
                    possible.append(action)
            shortfall = _WEAKER.get(name, f"A program can: {', '.join(possible)}.")
            guarantees.append(_verdict(name, not possible, _PROMISES[name], shortfall))
    return guarantees


async def _limit(session: Runner, name: str, code: str, kind: str) -> Guarantee:
    outcome = await session.run(Job(code, _LIMITS.but(timeout=0.1) if name == "time" else _LIMITS))
    return _verdict(
        name,
        outcome.error is not None and outcome.error.kind == kind,
        f"A program is stopped at its {name} limit.",
        f"A program past its {name} limit ended with: {_ending(outcome)}",
    )


async def _disk(session: Runner) -> Guarantee:
    outcome = await session.run(Job(_FILL_DISK, _LIMITS))
    return _verdict(
        "disk-cap",
        outcome.value == "refused",
        "A write past the disk limit fails at once.",
        "Disk use is not capped as it is written, so a program can pass its limit for a moment.",
    )


async def _fresh_state(session: Runner, backend: SandboxBackend) -> Guarantee:
    first = await session.run(Job("import random\nmark = random.random()\nmark", _LIMITS))
    second = await backend.run(Job(_LOOK_FOR_MARK))
    return _verdict(
        "fresh-state",
        first.ok and second.ok and first.value != second.value,
        "Programs share no variables and no random numbers.",
        "One program's variables or random numbers reach the next.",
    )


async def _libraries(session: Runner) -> Guarantee:
    outcome = await session.run(Job(_FIND_LIBRARIES, _LIMITS))
    missing = outcome.value if outcome.ok else LIBRARIES
    return _verdict(
        "libraries",
        not missing,
        f"Programs can import {', '.join(LIBRARIES)}.",
        f"Programs cannot import {', '.join(missing)}.",
    )


def _verdict(name: str, holds: bool, promise: str, shortfall: str) -> Guarantee:
    return Guarantee(name=name, holds=holds, detail=promise if holds else shortfall)


def _ending(outcome: Outcome) -> str:
    return outcome.error.message if outcome.error else "an answer."
