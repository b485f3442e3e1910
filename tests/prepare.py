"""Fetches and exports all that the tests need, so that no test does: `python -m tests.prepare [cluster]`."""

import sys

from sketchshape import Runtime
from sketchshape.models.folder import SHIPPED
from sketchshape_services.cli.serving import warm
from sketchshape_services.stack.programs import find_program
from tests import milvus_server, pytorch3d_environment
from tests.samples import TINY_MODEL

PROGRAMS = {"minio": "minio-server", "valkey-server": "valkey-server", "grpcurl": "grpcurl", "prometheus": "prometheus"}
CLUSTER_PROGRAMS = {
    "etcd": "etcd",
    "kube-apiserver": "kubernetes-server",
    "kubectl": "kubernetes-client",
    "docker-compose": "docker-compose",
}

if __name__ == "__main__":
    is_for_cluster = sys.argv[1:] == ["cluster"]
    for name, package in (CLUSTER_PROGRAMS if is_for_cluster else PROGRAMS).items():
        find_program(name, package, Runtime().cache)
    if is_for_cluster:
        milvus_server.install()
    else:
        pytorch3d_environment.python()
        for model in (*sorted(SHIPPED.iterdir()), TINY_MODEL):
            warm(str(model))
