"""A real Milvus server, from its makers' last wheel that holds one."""

import subprocess
import sys
from contextlib import contextmanager, suppress
from urllib.request import urlopen

from sketchshape import Runtime
from sketchshape_services.ports import free_port
from sketchshape_services.stack.children import Child
from tests.private_network import is_private
from tests.samples import ROOT
from tests.stack import eventually

WHEEL = Runtime().cache / "environments/milvus-2.3.5"
# Writes the server's config for free ports, and unpacks its programs.
CONFIGURE = """
import sys, milvus
milvus.MilvusServerConfig(data_dir=sys.argv[1], proxy_port=sys.argv[2]).resolve()
milvus._initialize_data_files(sys.argv[3])
"""


def install():
    if not (WHEEL / "milvus").exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", WHEEL, "milvus==2.3.5"]
        subprocess.run(pip, check=True)


@contextmanager
def running_milvus(folder):
    """A `Child` with a `url`. Its etcd has the settings that Compose gives it."""
    assert is_private(), "it listens on every interface, so run this within python -m tests.private_network"
    folder.mkdir(parents=True, exist_ok=True)
    port, health = free_port(), free_port()
    subprocess.run([sys.executable, "-c", CONFIGURE, folder, str(port), WHEEL], cwd=WHEEL, check=True)
    variables = {"DEPLOY_MODE": "STANDALONE", "METRICS_PORT": str(health), "LD_LIBRARY_PATH": str(WHEEL / "bin")}
    variables |= {"MILVUS_RUN_DIR": str(folder / "run"), "ETCD_CONFIG_PATH": str(ROOT / "deploy/etcd.yaml")}
    command = ["env", f"--chdir={folder}", str(WHEEL / "bin/milvus"), "run", "standalone"]
    server = Child("milvus", command, variables, port, folder)
    server.url = f"http://127.0.0.1:{port}"

    def is_healthy():
        assert server.process.poll() is None, server.log.read_text()[-2000:]
        with suppress(OSError), urlopen(f"http://127.0.0.1:{health}/healthz") as reply:
            return reply.read() == b"OK"
        return False

    try:
        eventually(is_healthy, 180)
        yield server
    finally:
        server.process.kill()
        server.process.wait()
