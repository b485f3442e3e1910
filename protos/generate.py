"""Write the Python code for the .proto files: `make protos`. A folder as the argument gets it instead."""

import sys
from importlib import resources
from pathlib import Path

from grpc_tools import protoc

PROTOS = Path(__file__).parent


def generate(into: Path) -> None:
    include = [f"-I{PROTOS}", f"-I{resources.files('grpc_tools') / '_proto'}"]
    for proto, plugins in (("v1/library", ["grpc_python"]), ("internal/stages", [])):
        outputs = [f"--{plugin}_out={into}" for plugin in ["python", "pyi", *plugins]]
        if protoc.main(["protoc", *include, *outputs, f"sketchshape/{proto}.proto"]):
            raise SystemExit(1)


if __name__ == "__main__":
    generate(Path(sys.argv[1]) if sys.argv[1:] else PROTOS.parent / "shared")
