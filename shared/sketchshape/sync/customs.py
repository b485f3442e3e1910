"""Which way up the files of a folder mostly stand."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from sketchshape.api.errors import InputError
from sketchshape.api.shapes import Axis, Mesh
from sketchshape.geometry.files import read_mesh_file
from sketchshape.geometry.formats.registry import UNITLESS_SUFFIXES, suffix_of
from sketchshape.geometry.loading import load_mesh
from sketchshape.sync.sources import Source, stamp

FEWEST, MOST = 6, 40  # files of one folder that are asked
LARGEST = 8 << 20  # bytes, of one that is read for this


class Customs:
    """Of the folders in one sync. A folder's files are read for it only once one of them is to be added."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._files: defaultdict[Path, list[Path]] = defaultdict(list)
        for source in filter(_says_nothing, sources):
            self._files[source.absolute.parent].append(source.absolute)
        self._of_folder = cache(self._ask)

    def usual_up(self, source: Source) -> Axis | None:
        return self._of_folder(source.absolute.parent) if _says_nothing(source) else None

    def _ask(self, folder: Path) -> Axis | None:
        if len(files := self._files[folder]) < FEWEST:
            return None
        from sketchshape.upright.choosing import agreed_up  # SciPy's import would slow every search's start

        # At random, as neighbours by name are often one thing in several sizes.
        return agreed_up(_meshes([files[n] for n in np.random.default_rng(0).permutation(len(files))[:MOST]]), FEWEST)


def _says_nothing(source: Source) -> bool:
    """The formats that have no units have no up axis either."""
    return not source.error and suffix_of(source.absolute.name) in UNITLESS_SUFFIXES


def _meshes(files: Sequence[Path]) -> Iterator[Mesh]:
    for file in files:
        with suppress(InputError):  # which is reported when its own turn comes
            if stamp(file)[0] <= LARGEST:
                yield load_mesh(read_mesh_file(file)).mesh
