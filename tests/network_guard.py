"""A pytest plugin that keeps the test process on loopback and unix sockets.

Python raises an audit event before each connection, datagram and name look-up, so an exception
from the hook stops it before a packet leaves. The test fails even if it swallows that exception.
Tests marked `real_model` may download a model, and are let through. Child processes, and native
code with sockets of its own, raise no events here and are not covered.
"""

import socket
import sys
from ipaddress import ip_address

import pytest

_LOOK_UPS = {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"}
_SENDS = {"socket.connect", "socket.sendto", "socket.sendmsg"}
_INTERNET = (socket.AF_INET, socket.AF_INET6)


class NetworkBlocked(RuntimeError):
    """Not an `OSError`, so that no client takes it for an outage and tries again."""


def is_local(host):
    if isinstance(host, bytes):
        host = host.decode()
    if host in (None, "", "localhost"):
        return True
    try:
        address = ip_address(host)
    except ValueError:
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    # A server looks up the unspecified address in order to bind it.
    return address.is_loopback or address.is_unspecified


def _host(event, arguments):
    if event in _LOOK_UPS:
        return arguments[0]
    if event == "socket.getnameinfo":
        return arguments[0][0]
    if event in _SENDS and arguments[0].family in _INTERNET and arguments[1]:
        return arguments[1][0]
    return None


class Guard:
    def __init__(self):
        self.active = True
        self.blocked = []

    def audit(self, event, arguments):
        if event.startswith("socket.") and self.active:
            self.check(event, _host(event, arguments))

    def check(self, action, host):
        if self.active and not is_local(host):
            self.blocked.append(f"{action} {host!r}")
            raise NetworkBlocked(f"tests stay on loopback: {self.blocked[-1]}")

    def checked(self, method):
        """These methods resolve a name before they raise their event, so they are checked first."""

        def checked_method(sock, *arguments):
            if sock.family in _INTERNET and arguments and isinstance(arguments[-1], tuple):
                self.check(f"socket.{method.__name__}", arguments[-1][0])
            return method(sock, *arguments)

        return checked_method

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        self.active = item.get_closest_marker("real_model") is None
        try:
            return (yield)
        finally:
            self.active = True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self):
        report = yield
        blocked, self.blocked = self.blocked, []
        if blocked and not report.failed:
            report.outcome = "failed"
            report.longrepr = f"tests stay on loopback: {', '.join(blocked)}"
        return report


def pytest_configure(config):
    guard = Guard()
    sys.addaudithook(guard.audit)
    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    for name in ("connect", "connect_ex", "sendto"):
        patch.setattr(socket.socket, name, guard.checked(getattr(socket.socket, name)))
    config.pluginmanager.register(guard, "network-guard")
