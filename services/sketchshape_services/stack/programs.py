"""Server programs: from PATH, or else conda-forge's builds, installed once into the cache folder."""

import asyncio
import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from sketchshape.errors import SketchshapeError

log = logging.getLogger("sketchshape")


def find_program(name: str, package: str, cache: Path) -> str:
    return shutil.which(name) or str(conda_environment(package, [package], cache) / "bin" / name)


def conda_environment(name: str, specs: Sequence[str], cache: Path) -> Path:
    prefix = cache / "environments" / name
    with FileLock(prefix.with_suffix(".lock")):
        if not (prefix / "complete").exists():
            log.info("Installing %s from conda-forge, once", name)
            try:
                asyncio.run(_install(specs, prefix))
            except Exception as error:  # the solver, the download and the unpacking each have their own kinds
                raise SketchshapeError(f"{name} could not be installed ({error}); put it on PATH") from error
            (prefix / "complete").touch()
    return prefix


async def _install(specs: Sequence[str], prefix: Path) -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)
