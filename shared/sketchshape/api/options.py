"""The choices that callers make by name."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import platformdirs

Style = Literal["shaded", "lines"]
ViewStyle = Literal["shaded", "lines", "painted"]  # the last is shaded, in the file's colours
KIND, LOOK, COLOUR = "kind", "look", "colour"  # the channels that come with sketchshape
Backend = Literal["auto", "numba", "pytorch3d"]
Match = Literal["category", "instance", "best"]
LabelKind = Literal["category", "instance"]  # whether a label names a kind of thing, or one mesh
Mode = Literal["fast", "refined"]
PrintFormat = Literal["stl", "3mf"]
Repair = Literal["nothing", "rebuild", "set aside"]  # how far a check goes; the last rebuilds too
Precision = Literal["int8", "fp32"]
REHEARSAL = "cpu:0"  # a device for tests and benchmarks: the CPU, running the code that a GPU would


@dataclass(frozen=True)
class Runtime:
    """How this machine runs a model. None of it is stored with a library."""

    device: str = "auto"  # "auto", "cpu", "cuda" or "cuda:N"
    renderer: Backend = "auto"
    precision: Precision = "int8"  # of the backbone on a CPU. On a GPU, all but "fp32" is half precision.
    threads: int = 0  # for CPU inference; 0 is one a core
    backbone: Path | None = None  # a folder that stands in for the model hub
    cache: Path = field(default_factory=lambda: platformdirs.user_cache_path("sketchshape"))
    readers: int | None = None  # processes that read files. By default there are none, or beside a GPU one a core.
