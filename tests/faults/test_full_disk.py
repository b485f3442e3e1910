"""The stack's folder on a small file system of its own, which fills up."""

import shutil
import subprocess
import time

import grpc
import pytest

from tests.samples import TINY_MODEL
from tests.stack import running_stack
from tests.traffic import OPEN_JOBS, traffic_through

UNSHARE = ["unshare", "--user", "--map-root-user", "--mount"]
FULL_SECONDS = 12


def fill(file):
    with pytest.raises(OSError, match="No space"):
        while True:
            file.write(bytes(1 << 20))


@pytest.mark.slow
def test_searches_go_on_while_the_disk_is_full_and_changes_when_it_is_not(tmp_path):
    (tmp_path / "data").mkdir()
    wrapper = [*UNSHARE, "sh", "-c", 'mount -t tmpfs -o size=400m tmpfs "$0" && exec "$@"', tmp_path / "data"]
    if not shutil.which("unshare") or subprocess.run([*wrapper, "true"]).returncode:
        pytest.skip("mounting a small file system needs Linux's user namespaces")
    with (
        running_stack(tmp_path, wrapper, model=TINY_MODEL, takeover_seconds=4) as stack,
        traffic_through(stack) as traffic,
    ):
        ballast = stack.as_it_sees(stack.data / "ballast")
        with ballast.open("wb", buffering=0) as file:
            fill(file)
            searches, jobs = len(traffic.searches), len(traffic.jobs)
            for _ in range(10 * FULL_SECONDS):  # again and again, to take whatever is freed
                time.sleep(0.1)
                fill(file)
        searches, jobs = len(traffic.searches) - searches, len(traffic.jobs) - jobs
        ballast.unlink()
        assert jobs <= OPEN_JOBS
        assert searches > 3
        assert set(traffic.searches) == {grpc.StatusCode.OK}
