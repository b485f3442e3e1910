"""Starting Ray on this machine without reaching beyond it.

Left alone, Ray asks cloud metadata addresses where it runs, reports usage, and listens on the
machine's outside address.
"""

import os
import secrets
import sys
from pathlib import Path


def isolate_ray(home: Path) -> None:
    """Call this before Ray is imported. `home` becomes the home folder of this process and Ray's."""
    if "ray" in sys.modules:
        raise RuntimeError("Ray reads these settings when it is imported, which it already is")
    real = Path.home()
    cache = os.environ.setdefault("XDG_CACHE_HOME", str(real / ".cache"))
    for name, value in {
        "HF_HOME": Path(cache, "huggingface"),
        "PYTHONUSERBASE": real / ".local",
        "AWS_CONFIG_FILE": real / ".aws/config",
        "AWS_SHARED_CREDENTIALS_FILE": real / ".aws/credentials",
        "AWS_EC2_METADATA_DISABLED": "true",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "NCCL_SOCKET_IFNAME": "lo",
        "RAY_worker_niceness": "0",  # at Ray's own 15, any busy program starves its workers
    }.items():
        os.environ.setdefault(name, str(value))
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    # With a cluster description to read, Ray does not ask the clouds for one.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.update(
        HOME=str(home),
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        RAY_USAGE_STATS_ENABLED="0",
        # Some of Ray's ports are open on every interface, and they unpickle what they are sent.
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=secrets.token_hex(32),
    )
