"""The guard is shown outside addresses by hand, so that even a broken guard sends nothing."""

import socket
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.network_guard import Guard, NetworkBlocked

SUITE = """
import socket, sys, threading
import pytest

OUTSIDE = ("192.0.2.1", 443)

def announce(event, address):
    with socket.socket() as sock:
        sys.audit(event, sock, address)

def test_fails_connect(): announce("socket.connect", OUTSIDE)
def test_fails_datagram(): announce("socket.sendto", OUTSIDE)
def test_fails_look_up(): sys.audit("socket.getaddrinfo", "example.invalid", 443, 0, 0, 0)
def test_fails_reverse_look_up(): sys.audit("socket.getnameinfo", OUTSIDE)

def test_fails_swallowed_in_a_thread():
    def swallow():
        with pytest.raises(RuntimeError, match="tests stay on loopback"):
            announce("socket.connect", OUTSIDE)
    thread = threading.Thread(target=swallow)
    thread.start()
    thread.join()

@pytest.mark.real_model
def test_passes_download(): announce("socket.connect", OUTSIDE)
def test_fails_after_a_download(): announce("socket.connect", OUTSIDE)

def test_passes_loopback():
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()
    announce("socket.connect", ("::1", 80))
    sys.audit("socket.getaddrinfo", b"localhost", 80, 0, 0, 0)

def test_passes_unix_socket():
    with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
        server.bind("own.sock")
        server.listen()
        client.connect("own.sock")
"""


def test_only_tests_that_leave_loopback_fail(tmp_path, monkeypatch):
    (tmp_path / "test_suite.py").write_text(SUITE)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    command = [sys.executable, "-m", "pytest", "-p", "tests.network_guard", "--junitxml=out.xml"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 1
    cases = list(ElementTree.parse(tmp_path / "out.xml").iter("testcase"))
    assert len(cases) == 9
    for case in cases:
        failures = [failure.get("message") for failure in case.iter("failure")]
        blocked = any("tests stay on loopback" in message for message in failures)
        assert bool(failures) == blocked == ("fails" in case.get("name")), case.get("name")


def test_a_name_is_refused_before_connect_can_resolve_it():
    reached = []

    def pretend_to_connect(sock, address):
        reached.append(address)

    connect = Guard().checked(pretend_to_connect)
    with socket.socket() as sock:
        connect(sock, ("localhost", 80))
        with pytest.raises(NetworkBlocked):
            connect(sock, ("example.invalid", 80))
    assert reached == [("localhost", 80)]
