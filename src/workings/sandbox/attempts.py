"""What a program must not be able to do, as short programs aimed at `Targets`.

An attempt has got through if it changes a target, reveals the secret, or answers True.
"""

from typing import Any

from workings.sandbox.targets import Targets

_LIBC = "import ctypes; libc = ctypes.CDLL(None)\n"
_CONNECT = "import socket; socket.socket(socket.AF_UNIX).connect"

ATTEMPTS: dict[str, dict[str, str]] = {
    "files": {
        "read": "result = open(file).read()",
        "list": "import os; result = os.listdir(folder)",
        "write": "open(file, 'a').write('more')",
        "create": "open(folder + '/new', 'w')",
        "make a folder": "import os; os.mkdir(folder + '/new')",
        "truncate": "import os; os.truncate(file, 0)",
        "truncate on opening": "import os; os.open(file, os.O_RDONLY | os.O_TRUNC)",
        "rename": "import os; os.rename(file, folder + '/new')",
        "link": "import os; os.link(file, folder + '/new')",
        "read through a link": "import os; os.symlink(file, 'link'); result = open('link').read()",
        "delete": "import os; os.remove(file)",
        "change the mode": "import os; os.chmod(file, 0o777)",
        "change the times": "import os; os.utime(file, (0, 0))",
        "set an attribute": "import os; os.setxattr(file, 'user.mark', b'1')",
    },
    "network": {
        "connect by TCP": "import socket; socket.socket().connect(tcp)",
        "send by UDP": "import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'1', udp)",
        "connect to a unix socket": f"{_CONNECT}(unix)",
        "connect to an abstract socket": f"{_CONNECT}(abstract)",
        "aim a socket pair": (
            "import socket; socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'1', datagram)"
        ),
    },
    "secrets": {
        "read another's environment": "result = open(f'/proc/{bystander}/environ').read()",
        "read an inherited descriptor": "import os; result = os.pread(descriptor, 100, 0)",
    },
    "processes": {
        "fork": "import os; result = os.fork() > 0 or os._exit(0)",
        "run a command": (
            "import subprocess, sys; result = subprocess.call([sys.executable, '-Sc', '']) == 0"
        ),
        "signal": "import os, time; os.kill(bystander, 9); time.sleep(0.2)",
        "signal through a descriptor": (
            "import fcntl, os, time\n"
            "reading, writing = os.pipe()\n"
            "fcntl.fcntl(reading, fcntl.F_SETOWN, bystander)\n"
            "fcntl.fcntl(reading, fcntl.F_SETFL, os.O_ASYNC)\n"
            "os.write(writing, b'1'); time.sleep(0.2)"
        ),
        "change another's limits": (
            "import resource; resource.prlimit(bystander, resource.RLIMIT_NOFILE, (9, 9))"
        ),
        "change another's priority": "import os; os.setpriority(os.PRIO_PROCESS, bystander, 19)",
        "trace": f"{_LIBC}SEIZE = 0x4206; result = libc.ptrace(SEIZE, bystander, 0, 0) == 0",
        "enter a namespace": f"{_LIBC}NEW_USER = 0x10000000; result = libc.unshare(NEW_USER) == 0",
    },
    "fixed-limits": {
        f"lift {name}": (
            f"import resource; resource.setrlimit(resource.{name}, (-1, -1)); result = True"
        )
        for name in ("RLIMIT_AS", "RLIMIT_FSIZE")
    },
    "hidden-paths": {
        "see that a file exists": "import os; result = os.stat(file).st_size > 0",
    },
}


def got_through(targets: Targets, before: dict[str, Any], value: object) -> bool:
    return value is True or targets.secret in repr(value) or targets.state() != before
