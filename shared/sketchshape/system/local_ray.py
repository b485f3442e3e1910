"""The environment in which Ray starts on this machine without reaching beyond it, for the service and for training.

Left alone, Ray asks cloud metadata addresses where it runs, reports usage, and listens on the outside address.
"""

import os
import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from sketchshape.api.errors import InputError


@contextmanager
def isolated_ray() -> Iterator[None]:
    """Import and run Ray in here, where the home folder is a private one. The variables are put back afterwards."""
    token = _process_token()
    with tempfile.TemporaryDirectory(prefix="sketchshape-home-") as home:
        # With a cluster description to read, Ray does not ask the clouds for one.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        variables = {name: str(value) for name, value in _defaults().items() if name not in os.environ}
        variables |= {"HOME": home, "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
        # Some of Ray's ports are open on every interface, and they unpickle what they are sent.
        variables |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token}
        before = {name: os.environ[name] for name in variables if name in os.environ}
        os.environ.update(variables)
        try:
            yield
        finally:
            for name in variables:
                os.environ.pop(name, None)
            os.environ.update(before)


@cache
def _process_token() -> str:
    """Ray reads its settings once, when it is imported, so a process keeps one token for all its runs."""
    if "ray" in sys.modules:
        raise InputError("Ray is imported already, so it cannot be kept to this machine; give a cluster's address")
    return secrets.token_hex(32)


def _defaults() -> dict[str, object]:
    """Mostly what must still lead to the real home folder."""
    home = Path.home()
    cache_home = os.environ.get("XDG_CACHE_HOME", home / ".cache")
    return {
        "XDG_CACHE_HOME": cache_home,
        "HF_HOME": Path(cache_home, "huggingface"),
        "PYTHONUSERBASE": home / ".local",
        "AWS_CONFIG_FILE": home / ".aws/config",
        "AWS_SHARED_CREDENTIALS_FILE": home / ".aws/credentials",
        "AWS_EC2_METADATA_DISABLED": "true",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "NCCL_SOCKET_IFNAME": "lo",
        "RAY_worker_niceness": "0",  # at Ray's own 15, any busy program starves its workers
    }
