"""A Ray cluster on loopback, in a process of its own. It ends when its standard input does."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

LOOPBACK = {
    # Otherwise Ray learns its own address from the route to a public one, and listens there.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(),
}


@contextmanager
def ray_head():
    """Gives the process and its address."""
    # Not pytest's folder, whose path is too long for Ray's unix sockets.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        # Without this file, a head node asks cloud metadata addresses where it is running.
        Path(folder, "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        environment = os.environ | LOOPBACK | {"HOME": folder}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, __file__, folder], env=environment, **pipes) as head:
            address = head.stdout.readline().strip()
            assert address.startswith("127.0.0.1:"), "the cluster did not start on loopback"
            yield head, address


def free_ports(*names):
    with ExitStack() as stack:
        held = {name: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for name in names}
        return {name: one.getsockname()[1] for name, one in held.items()}


if __name__ == "__main__":
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    # `ray.init` cannot name these ports, and on a busy machine gives up waiting to learn them.
    ports = free_ports(
        "runtime_env_agent_port",
        "metrics_agent_port",
        "metrics_export_port",
        "dashboard_agent_listen_port",
    )
    parameters = RayParams(
        node_ip_address="127.0.0.1",
        num_cpus=2,
        object_store_memory=80 * 2**20,
        include_dashboard=False,
        include_log_monitor=False,
        no_monitor=True,
        temp_dir=sys.argv[1],
        **ports,
    )
    # Any other kind of cluster tells Ray's makers that its usage reports are off.
    node = Node(parameters, head=True, ray_init_cluster=True)
    print(node.gcs_address, flush=True)
    sys.stdin.read()
