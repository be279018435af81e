"""An ordinary Firefox, driven by the WebDriver commands that it takes itself, through Marionette.

Playwright drives only its own build, and Debian has no geckodriver for Selenium.
"""

import json
import socket
import subprocess
from contextlib import contextmanager

from tests.server.serving import eventually

ENTER, CONTROL = "\ue006", "\ue009"
PATIENCE = 60


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.do("NewSession", timeouts={"implicit": PATIENCE * 1000})

    def do(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result.get("value")

    def script(self, body, *args):
        return self.do("ExecuteScript", script=body, args=args)

    def type(self, selector, text):
        self.do("ElementSendKeys", id=self._find("css selector", selector), text=text)

    def press(self, *keys):
        """All at once."""
        strokes = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp") for key in keys]
        self.do("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def click(self, label):
        path = f"//*[self::button or self::a][normalize-space() = '{label}']"
        self.do("ElementClick", id=self._find("xpath", path))

    def shows(self, selector, text):
        read = "return document.querySelector(arguments[0])?.textContent ?? ''"
        try:
            eventually(lambda: text in self.script(read, selector), PATIENCE)
        except AssertionError:
            raise AssertionError(f"No {text!r} in {self.script(read, 'main')!r}") from None

    def _find(self, using, value):
        (element,) = self.do("FindElement", using=using, value=value).values()
        return element

    def _receive(self):
        size = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(size)))


@contextmanager
def launched(executable, profile, downloads):
    preferences = {
        "marionette.port": 0,
        # It would otherwise look for updates and block lists.
        "network.dns.disabled": True,
        "network.proxy.type": 0,
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
    }
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    command = [executable, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = profile / "MarionetteActivePort"
            eventually(lambda: port.exists() and port.read_text(), 3 * PATIENCE)
            address = ("127.0.0.1", int(port.read_text()))
            with (
                socket.create_connection(address, 3 * PATIENCE) as link,
                link.makefile("rwb") as io,
            ):
                yield Firefox(io)
        finally:
            process.terminate()
