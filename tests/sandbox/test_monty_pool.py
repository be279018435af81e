"""Monty's own threads, at exit and at a fork. Each test needs a process of its own."""

import subprocess
import sys

import pytest

# Holds Monty's thread inside Python while the rest runs on, as a busy machine now and then does.
SLOW_THREADS = """
import asyncio.selector_events, atexit, sys, threading, time
Loop = asyncio.selector_events.BaseSelectorEventLoop

def wake_and_linger(loop, wake=Loop._write_to_self):
    wake(loop)
    if threading.get_ident() not in [thread.ident for thread in threading.enumerate()]:
        time.sleep(0.2)

class SlowToExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)

Loop._write_to_self, sys.slow = wake_and_linger, SlowToExit()
atexit.register(lambda: sys.argv[1] == "closed at exit" and sandbox.close())

import workings
sandbox = workings.Sandbox("monty")
print(sandbox.run("6 * 7").value)
"""

FORKING = """
import os, signal, sys, warnings, workings
warnings.filterwarnings("ignore", "This process .* is multi-threaded")
sandbox = workings.Sandbox("monty")

def use():
    try:
        print(sandbox.run("6 * 7").value, flush=True)
    except workings.SandboxError as error:
        print(error, flush=True)

for _ in range(2):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        use()
        sandbox.close()
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0
    use()
"""


def output_of(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (ended.returncode, ended.stderr) == (0, "")
    return ended.stdout.splitlines()


@pytest.mark.parametrize("ending", ["left open", "closed at exit"])
def test_python_exits_cleanly_however_late_montys_thread_is(ending):
    assert output_of(SLOW_THREADS, ending) == ["42"]


def test_a_child_forked_too_late_is_told_so_and_the_parent_is_unharmed():
    early_child, parent, late_child, parent_again = output_of(FORKING)
    assert early_child == parent == parent_again == "42"
    assert "first question after the fork" in late_child
