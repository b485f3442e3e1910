"""Fetches and exports all that the tests need, so that no test does: `python -m tests.prepare`."""

from sketchshape import Runtime
from sketchshape.models.folder import SHIPPED
from sketchshape_services.cli.serving import warm
from sketchshape_services.stack.programs import find_program
from tests import pytorch3d_environment
from tests.samples import TINY_MODEL

PROGRAMS = {"minio": "minio-server", "valkey-server": "valkey-server", "grpcurl": "grpcurl", "prometheus": "prometheus"}

if __name__ == "__main__":
    for name, package in PROGRAMS.items():
        find_program(name, package, Runtime().cache)
    pytorch3d_environment.python()
    for model in (*sorted(SHIPPED.iterdir()), TINY_MODEL):
        warm(str(model))
