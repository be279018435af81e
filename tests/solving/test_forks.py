"""A solver that was used before a fork serves the child, and still serves the parent."""

import subprocess
import sys

from tests.models.servers import VendorServer

# In a process of its own, so that the child can leave as a worker does, by way of `atexit`.
SCRIPT = """
import os, sys, warnings, workings
warnings.filterwarnings("ignore", "This process .* is multi-threaded")
model, address, table = sys.argv[1:]
solver = workings.Solver(model, base_url=address, strategy="program", samples=1)
sandbox, data, session = workings.Sandbox(), solver.load(table), solver.session()

def use(who):
    runs = [solver.ask("What is 6 times 7?") for _ in range(3)] + [session.ask("And 6 times 7?")]
    print(who, *(run.answer.text for run in runs), sandbox.run("6 * 7").value, flush=True)

use("before")
parent_closed, signal = os.pipe()
if (leaver := os.fork()) == 0:
    use("leaver")
    solver.close(), sandbox.close(), data.close()
    sys.exit()
os.waitpid(leaver, 0)
if (stayer := os.fork()) == 0:
    use("stayer")
    os.read(parent_closed, 1)
    use("stayer")
    os._exit(0)
use("after")
print("table", solver.execute("result = df.n.sum()", data=data).answer.text, flush=True)
solver.close()
os.write(signal, b".")
os.waitpid(stayer, 0)
print("stored", len(solver.store.summaries(100)))
"""


def test_parent_and_children_all_answer_and_every_run_is_stored(tmp_path, monkeypatch):
    (table := tmp_path / "counts.csv").write_text("name,n\na,40\nb,2\n")
    with VendorServer("openai-compatible", ["result = 6 * 7"] * 20) as server:
        server.set_environment(monkeypatch)
        command = [sys.executable, "-c", SCRIPT, server.spec, server.base_url, table]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.stderr == ""
    users = ["after", "before", "leaver", "stayer", "stayer"]
    expected = [f"{who} 42 42 42 42 42" for who in users] + ["stored 21", "table 42"]
    assert sorted(done.stdout.splitlines()) == expected
