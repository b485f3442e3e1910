"""What made an export, so that one is never used after the code that it was traced from has changed."""

import hashlib
import inspect
from functools import cache
from importlib.metadata import version
from pathlib import Path

EXPORTERS = ("torch", "onnx", "onnxscript")
RUNTIME = Path(__file__).parent


def source_of(kind: type) -> Path:
    """The file that defines a class or, if that is a package's own, the package's folder."""
    file = Path(inspect.getfile(kind))
    return file.parent if file.name == "__init__.py" else file


@cache
def code_digest(*sources: Path) -> str:
    """Of these Python files and folders, of the code that exports, and of the exporters' versions."""
    digest = hashlib.sha256(repr([version(package) for package in EXPORTERS]).encode())
    for source in (*sources, RUNTIME):
        for file in sorted(source.rglob("*.py")) if source.is_dir() else [source]:
            digest.update(file.read_bytes())
    return digest.hexdigest()[:12]
