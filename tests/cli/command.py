"""Ways to run the command: in this process, which is quick, and at a real terminal."""

import io
import json
import os
import pty
import re
import select
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

import pytest

from tests.models.servers import VendorServer
from workings.cli import main

EXECUTABLE = str(Path(sys.executable).with_name("workings"))


@dataclass
class Ended:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Command:
    def __init__(self, folder, monkeypatch, capsys):
        self.monkeypatch, self.capsys = monkeypatch, capsys
        monkeypatch.chdir(folder)

    def __call__(self, *arguments, stdin=""):
        self.monkeypatch.setattr(sys, "argv", ["workings", *map(str, arguments)])
        self.monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as ended:
            main()
        return Ended(ended.value.code or 0, *self.capsys.readouterr())

    def asking(self, *arguments, replies, stdin=""):
        """Run a command against a scripted server, one program for each question."""
        with VendorServer("openai-compatible", replies) as self.server:
            flags = [*self.server.flags, "--strategy", "program", "--samples", "1"]
            return self(arguments[0], *flags, *arguments[1:], stdin=stdin)


class Terminal:
    def __init__(self, process, screen):
        self.process, self.screen, self.raw = process, screen, b""

    @property
    def text(self):
        return re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", self.raw.decode(errors="replace"))

    def wait_for(self, text):
        while text not in self.text:
            assert self._read(), f"{text!r} never came in:\n{self.text}"

    def type(self, keys):
        os.write(self.screen, keys.encode())

    def finish(self):
        while self._read():
            pass
        return self.process.wait(60)

    def _read(self):
        chunk = b""
        if select.select([self.screen], [], [], 120)[0]:
            with suppress(OSError):
                chunk = os.read(self.screen, 65536)
        self.raw += chunk
        return chunk


@contextmanager
def at_terminal(*arguments):
    screen, device = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), device)
    with Popen([EXECUTABLE, *arguments], env=environment, **streams) as process:
        os.close(device)
        try:
            yield Terminal(process, screen)
        finally:
            process.kill()
            os.close(screen)
