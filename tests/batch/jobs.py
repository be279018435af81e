"""Files of questions whose answers are known, and models that answer them."""

import json
import re
import threading
import time

from tests.models.servers import VendorServer
from tests.models.turns import Says

ONE_CALL = {"strategy": "program", "samples": 1}
ONE_CALL_FLAGS = ["--strategy", "program", "--samples", "1"]


def write_questions(path, count):
    rows = ({"id": f"q{n}", "question": f"What is twice {n}?"} for n in range(count))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def number_in(text):
    return int(re.findall(r"What is twice (\d+)", text)[-1])


def doubling(request):
    """A script for `ScriptedModel`."""
    return program_for(number_in(request.messages[-1].content))


def program_for(number):
    return f"```python\nresult = {number} * 2\n```"


def results_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def assert_each_once_and_right(path, count):
    answers = sorted((one["input_id"], one["answer"]["value"]) for one in results_in(path))
    assert answers == sorted((f"q{n}", 2 * n) for n in range(count))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


class DoublingServer(VendorServer):
    """Answers `free` requests, and holds the rest until `gate` is set."""

    def __init__(self, free=0):
        super().__init__("openai-compatible", [])
        self.free, self.gate = free, threading.Event()

    def next_turn(self, request):
        with self.lock:
            self.requests.append(request)
            is_held = len(self.requests) > self.free
        if is_held:
            self.gate.wait(120)
        return Says(program_for(number_in(request.data.decode())))
