"""Gets a model onto the disk.

The work happens in a child process: unlike a thread, that can be stopped in the middle of a
stalled download, and it takes the converter's memory and the hub client's warnings with it.
"""

import asyncio
import json
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress

from workings.core.errors import ModelError
from workings.core.events import Emit, Notice, Progress
from workings.models.local.sources import ModelFile, Source

_CLEAN_UP_SECONDS = 2


async def fetch(source: Source | None, emit: Emit) -> ModelFile:
    emit(Progress(task="Looking for the model"))
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "workings.models.local.prepare", str(source or "")),
        stdin=DEVNULL,
        stdout=PIPE,
        stderr=PIPE,
        # Xet downloads run in native threads, which a signal does not reliably stop.
        env={"HF_HUB_DISABLE_XET": "1", "HF_HUB_DISABLE_TELEMETRY": "1", **os.environ},
        # Ctrl-C must reach it once, through us: a second signal would cut its clean-up short.
        start_new_session=True,
    )
    assert child.stdout and child.stderr
    complaints = asyncio.create_task(child.stderr.read())
    try:
        async for line in child.stdout:
            match report := json.loads(line):
                case {"type": "progress"}:
                    emit(Progress(**report))
                case {"type": "notice"}:
                    emit(Notice(**report))
                case {"type": "ready", "file": file}:
                    return ModelFile(**file)
                case {"type": "error", "message": message}:
                    raise ModelError(" ".join(message.split()))
        last_words = (await complaints).decode(errors="replace").strip().rpartition("\n")[2]
        raise ModelError(
            f"Fetching the model stopped unexpectedly ({last_words[:200] or 'it was killed'}). "
            "Check the connection and free memory, and ask again."
        )
    finally:
        complaints.cancel()
        await _end(child)


async def _end(child: Process) -> None:
    with suppress(ProcessLookupError):
        child.terminate()
        try:
            await asyncio.wait_for(child.wait(), _CLEAN_UP_SECONDS)
        except TimeoutError:
            child.kill()
            await child.wait()
