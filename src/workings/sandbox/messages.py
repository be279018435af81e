"""What the host says to a guest, and how it reads the replies, any of which may be forged."""

import keyword
import re
from typing import Any

from workings.core.errors import InputError
from workings.core.execution import ExactRun, Failure, Job, Step
from workings.core.row_steps import read_row_steps
from workings.core.values import Value, plain_form
from workings.guest import codec, wire
from workings.guest.limits import MAX_STEPS, Limit, breach

MALFORMED = (ValueError, TypeError, LookupError, RecursionError)
"""What reading a forged message raises."""

_PROGRAM_FAULTS = ("syntax", "runtime", "timeout", "memory", "output-limit", "no-result")
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_MAX_MESSAGE = 2000
_MAX_TRACEBACK = 10_000


def job_frame(job: Job, *, seed: int, input_bytes: int, session: bool) -> bytes:
    message = {
        "code": job.code,
        "setup": job.setup,
        "variables": encode_variables(job),
        "tools": list(job.tools.names) if job.tools else [],
        "limits": vars(job.limits),
        "seed": seed,
        "trace": job.trace,
        "exact": job.exact,
        "decimal": job.decimal,
        "keep": job.keep or not session,
        "input_bytes": input_bytes,
        "session": session,
    }
    return wire.frame(wire.JOB, wire.dump(message))


def tool_result_frame(result: Value) -> bytes:
    return wire.frame(wire.TOOL_REPLY, wire.dump({"result": codec.encode(result)}))


def tool_error_frame(error: Exception) -> bytes:
    return wire.frame(wire.TOOL_REPLY, wire.dump({"error": str(error)}))


def encode_variables(job: Job) -> dict[str, Any]:
    encoded = {}
    for name, value in job.variables.items():
        if not (isinstance(name, str) and name.isidentifier()) or keyword.iskeyword(name):
            raise InputError(f"{name!r} cannot name a variable. Use a Python identifier.")
        try:
            encoded[name] = codec.encode(plain_form(value))
        except (ValueError, RecursionError) as error:
            raise InputError(f"The variable {name} cannot enter the sandbox: {error}.") from error
    return encoded


def parse(payload: bytes) -> Any:
    message = wire.load(payload)
    # Half of a surrogate pair could be neither printed nor stored.
    has_halves = b"\\u" in payload and _SURROGATE.search(payload)
    return wire.load(wire.dump(message)) if has_halves else message


def read_tool_call(payload: bytes) -> tuple[str, tuple[Value, ...], dict[str, Value]]:
    match codec.decode(parse(payload)):
        case [str(name), tuple(args), dict(kwargs)] if all(type(key) is str for key in kwargs):
            return name, args, kwargs
    raise ValueError("not a tool call")


def read_report(payload: bytes) -> dict[str, Any]:
    report = parse(payload)
    return {
        "value": codec.decode(report["value"]),
        "error": _read_failure(report["error"]) if report["error"] else None,
        "steps": _read_steps(report["steps"]),
        "row_steps": read_row_steps(entries) if (entries := report.get("row_steps")) else (),
        "cpu_seconds": _within(report["cpu_seconds"], 10**9),
        "peak_memory_bytes": int(_within(report["peak_memory_bytes"], 2**53)),
        "exact_follows": report["exact_follows"] is True,
    }


def read_exact_report(payload: bytes) -> ExactRun | None:
    if (report := parse(payload)) is None:
        return None
    return ExactRun(value=codec.decode(report["value"]), steps=_read_steps(report["steps"]))


def limit_failure(limit: Limit, job: Job) -> Failure:
    return Failure(**breach(limit, vars(job.limits)))


def _read_failure(fields: Any) -> Failure:
    failure = Failure.model_validate(fields)
    if failure.kind not in _PROGRAM_FAULTS:
        raise ValueError("not a program's fault")
    return Failure(
        kind=failure.kind,
        message=" ".join(failure.message[:_MAX_MESSAGE].split()),
        line=failure.line and _within(failure.line, 2**31),
        traceback=failure.traceback and failure.traceback[:_MAX_TRACEBACK],
    )


def _read_steps(steps: Any) -> tuple[Step, ...]:
    return tuple(
        Step(line=_within(line, 2**31), name=name, value=codec.decode(value))
        for line, name, value in steps[:MAX_STEPS]
    )


def _within(number: Any, ceiling: int) -> Any:
    if not 0 <= number <= ceiling:
        raise ValueError("a number is out of range")
    return number
