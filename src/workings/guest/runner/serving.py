"""The confined process's main loop: report ready, then run each job that arrives."""

import gc
import os
import sys
from collections.abc import Callable
from typing import NoReturn

from .. import wire
from .channel import Channel
from .worker import Worker
from .workspace import Folder

# Under load a job comes sooner than this, and a rehearsal would only slow the others.
_IDLE_SECONDS = 0.15
_ARITHMETIC = """
price = 80
rate = 0.25
parts = [price * rate, price - price * 15 / 100]
total = sum(parts) * 1.08 - 2
result = round(total / 3, 2)
"""
_PANDAS = """
import pandas
frame = pandas.DataFrame({"key": ["a", "b", "a"], "n": [1, 2, 3], "x": [0.5, 1.5, 2.5]})
result = frame.groupby("key")["x"].sum()
"""
# A quota can never be raised again, so a rehearsal's are past any that a job could have.
_NO_QUOTAS = {"memory_mb": 2**62, "disk_mb": 2**62}
_REHEARSAL = {
    "limits": {"timeout": 60, "output_bytes": 1000, "value_bytes": 1000},
    "variables": {"today": ["date", "2025-01-31"]},
    "tools": [],
    "setup": "",
    "seed": 0,
    **dict.fromkeys(("keep", "trace", "exact", "decimal"), True),
}


def serve(channel: Channel, apply_quotas: Callable[..., None]) -> NoReturn:
    folder = Folder()
    channel.send(wire.READY)
    # A fork shares its pages until it writes to them. Given time, pay for that before the job.
    if is_idle := channel.stays_quiet(_IDLE_SECONDS):
        apply_quotas(_NO_QUOTAS, input_bytes=0, session=True)
        rehearse(folder)
    worker = Worker(channel, folder)
    if is_idle:
        gc.collect(1)
    job = channel.receive()
    apply_quotas(job["limits"], input_bytes=job["input_bytes"], session=job["session"])
    while True:
        worker.run(job)
        job = channel.receive()
        worker.resume()


def rehearse(folder: Folder | None = None) -> None:
    """Run a program of our own, with nobody listening."""
    job = _REHEARSAL | {"code": _PANDAS if "pandas" in sys.modules else _ARITHMETIC}
    incoming, sending = os.pipe()
    os.write(sending, wire.frame(wire.JOB, wire.dump(job)))
    streams, channel = (sys.stdout, sys.stderr), Channel(incoming, sending)
    Worker(channel, folder).run(channel.receive())
    sys.stdout, sys.stderr = streams
    channel.close()
