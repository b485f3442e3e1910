"""For servers that listen on every interface: `python -m tests.private_network COMMAND…` runs it with only loopback."""

import os
import socket
import sys

UNSHARE = ["unshare", "--user", "--map-root-user", "--net", "--mount"]


def is_private():
    return all(name == "lo" or name.startswith("pod") for _, name in socket.if_nameindex())


if __name__ == "__main__":
    os.execvp("unshare", [*UNSHARE, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *sys.argv[1:]])
