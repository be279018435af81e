"""The frames that a host and a guest exchange: a kind, a length and that many bytes."""

import json
import struct
from typing import Any

HEADER = struct.Struct(">cI")

# From the host.
JOB = b"J"
TOOL_REPLY = b"A"
# From the guest.
READY = b"Y"
REFUSAL = b"N"
STDOUT = b"O"
STDERR = b"E"
TOOL_CALL = b"T"
FILE_NAME = b"F"
FILE_DATA = b"D"
REPORT = b"R"
EXACT_REPORT = b"X"

CHUNK_BYTES = 1 << 20
# Room in a report for the trace and the traceback, beside the value.
REPORT_MARGIN_BYTES = 1 << 20

_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"))
_DECODER = json.JSONDecoder()


def frame(kind: bytes, payload: bytes = b"") -> bytes:
    return HEADER.pack(kind, len(payload)) + payload


def dump(message: Any) -> bytes:
    return _ENCODER.encode(message).encode(errors="replace")


def load(payload: bytes) -> Any:
    """What `dump` wrote. `json.loads` would first look for an encoding and for white space."""
    return _DECODER.raw_decode(payload.decode())[0]
