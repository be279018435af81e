"""`scripts/run` and `scripts/test` for Windows. Each installs what it needs first.

py scripts/windows.py run ARGUMENTS    the workings command
py scripts/windows.py test [OPTIONS]   the tests that need no Linux; options go to pytest
"""

import hashlib
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Not .venv, which may be that of WSL or Wine's host in the same clone.
ENVIRONMENT = ROOT / ".venv-windows"
PYTHON = ENVIRONMENT / "Scripts" / "python.exe"
TEST_TOOLS = ("hypothesis", "pytest", "pytest-asyncio")
TESTS = ("tests/windows/end_to_end.py", "tests/store", "tests/tables/test_sql_only.py")


def install(name, *requirements):
    """Unless that was done already, from the same files."""
    files = b"".join((ROOT / file).read_bytes() for file in ("pyproject.toml", "constraints.txt"))
    stamp = ENVIRONMENT / f"installed-{name}"
    wanted = hashlib.sha256(files + bytes(ROOT)).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing {name} into {ENVIRONMENT.name}. This happens once.", file=sys.stderr)
    if not (ENVIRONMENT / "Scripts" / "pip.exe").exists():
        venv.create(ENVIRONMENT, clear=True, with_pip=True)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    command = [*pip, "--constraint", "constraints.txt", *requirements]
    if status := subprocess.call(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        sys.exit(status)
    stamp.write_text(wanted)


def main(action="", *arguments):
    if action not in ("run", "test") or sys.platform != "win32":
        return __doc__
    if sys.version_info < (3, 11):  # noqa: UP036 (any Python may start this)
        return "Workings needs Python 3.11 or later."
    install("Workings", "--editable", ".[server,mcp]")
    if action == "test":
        install("pytest", *TEST_TOOLS)
    # Ctrl-C reaches the command too, which decides what it means.
    signal.signal(signal.SIGINT, lambda *_: None)
    if action == "test":
        return subprocess.call([PYTHON, "-m", "pytest", *TESTS, *arguments], cwd=ROOT)
    return subprocess.call([PYTHON, "-P", "-m", "workings", *arguments])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
