"""Resource limits. A process with no capabilities can lower them and never raise them."""

import math
import os
import resource
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..limits import EXACT_SECONDS, LONGEST_SECONDS, MAX_DESCRIPTORS, RESERVE_BYTES

_MB = 1 << 20
# For the code of libraries imported later, and for allocators' untouched reservations.
_SPARE_ADDRESS_SPACE = 4096 * _MB
# What this process was started under, which no quota may pass.
_CEILINGS = {
    which: 2**62 if (hard := resource.getrlimit(which)[1]) == resource.RLIM_INFINITY else hard
    for name in ("AS", "CORE", "CPU", "DATA", "FSIZE", "NOFILE")
    for which in [getattr(resource, f"RLIMIT_{name}")]
}


class Quotas:
    """Made once the libraries are loaded, while /proc can be read, and applied at the first job."""

    def __init__(self, *, data_limit_works: bool = True) -> None:
        pages = Path("/proc/self/statm").read_bytes().split()
        self._address_space, self._data = (int(pages[n]) * resource.getpagesize() for n in (0, 5))
        self._data_limit_works = data_limit_works

    def apply(self, limits: Mapping[str, Any], *, input_bytes: int, session: bool) -> None:
        budget = limits["memory_mb"] * _MB + RESERVE_BYTES
        if self._data_limit_works:
            # This leaves out mapped files and reserved addresses, which cost no memory.
            _lower(resource.RLIMIT_DATA, self._data + budget)
            budget += _SPARE_ADDRESS_SPACE
        _lower(resource.RLIMIT_AS, self._address_space + budget + input_bytes)
        _lower(resource.RLIMIT_FSIZE, limits["disk_mb"] * _MB)
        if not session:
            # The soft limit's signal names the cause, where the hard one's would not.
            allowed = min(limits["timeout"], LONGEST_SECONDS) + EXACT_SECONDS
            _lower(resource.RLIMIT_CPU, math.ceil(time.process_time() + allowed) + 2, 1)
        # duckdb sizes itself to the machine, unless a cluster's scheduler tells it otherwise.
        os.putenv("SLURM_MEM_PER_NODE", str(limits["memory_mb"] * 3 // 4 or 1))


def apply_fixed_quotas() -> None:
    _lower(resource.RLIMIT_CORE, 0)
    _lower(resource.RLIMIT_NOFILE, MAX_DESCRIPTORS)


def _lower(which: int, limit: int, warning_before: int = 0) -> None:
    limit = min(limit, _CEILINGS[which])
    resource.setrlimit(which, (limit - warning_before, limit))
