"""Server programs: from PATH, or else conda-forge's builds, installed once into the cache folder."""

import asyncio
import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from sketchshape.api.errors import SketchshapeError

log = logging.getLogger("sketchshape")


def find_program(name: str, package: str, cache: Path) -> str:
    return shutil.which(name) or str(conda_environment(package, [package], cache) / "bin" / name)


def conda_environment(name: str, specs: Sequence[str], cache: Path) -> Path:
    prefix = cache / "environments" / name
    with FileLock(prefix.with_suffix(".lock")):
        if not (prefix / "complete").exists():
            log.info("Installing %s from conda-forge, once", name)
            # In a child, as the installer's threads can abort an interpreter that is exiting.
            child = subprocess.run([sys.executable, "-m", __name__, prefix, *specs], capture_output=True, text=True)
            if not (prefix / "complete").exists():
                cause = (child.stderr.strip().splitlines() or [f"status {child.returncode}"])[-1]
                raise SketchshapeError(f"{name} could not be installed ({cause}); put it on PATH")
    return prefix


async def _install(prefix: str, *specs: str) -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)
    Path(prefix, "complete").touch()


if __name__ == "__main__":
    asyncio.run(_install(*sys.argv[1:]))
    os._exit(0)
