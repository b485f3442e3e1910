"""A Ray node on loopback, in a process of its own. `ray start` joins no cluster that is kept to loopback."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager

from tests.samples import ROOT
from tests.stack import family, kill


@contextmanager
def ray_node(environment, address=None, **resources):
    """A head, or a node that joins one; `environment` must be as within `isolated_ray`. It ends as by kill -9."""
    command = [sys.executable, "-m", "tests.ray_node", address or "", json.dumps(resources)]
    with subprocess.Popen(command, env=environment, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            process.address = process.stdout.readline().strip()
            assert process.address
            yield process
        finally:
            kill(family(process))


if __name__ == "__main__":
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    head, labels = sys.argv[1], json.loads(sys.argv[2])
    parameters = RayParams(
        gcs_address=head or None,
        node_ip_address="127.0.0.1",
        num_cpus=1,
        resources=labels,
        object_store_memory=100 << 20,
        include_dashboard=False,
        dashboard_agent_listen_port=0,
    )
    print(Node(parameters, head=not head).gcs_address, flush=True)
    signal.pause()
