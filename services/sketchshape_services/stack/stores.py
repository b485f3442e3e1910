"""MinIO, Valkey and Milvus Lite on loopback, each unless its URL is given."""

import json
import secrets
import sys
from collections.abc import Iterator
from pathlib import Path

from sketchshape_services.gateway.keys import write_private
from sketchshape_services.ports import free_port
from sketchshape_services.settings import ServiceSettings
from sketchshape_services.stack.children import Child
from sketchshape_services.stack.programs import find_program


def start_stores(data: Path, settings: ServiceSettings) -> Iterator[tuple[Child, dict[str, str]]]:
    """Each child, with the variables that lead the service to it."""
    logs, passwords = data / "logs", _passwords(data / "passwords.json")
    if not settings.s3_url:
        port, program = free_port(), find_program("minio", "minio-server", settings.cache)
        command = [program, "server", str(data / "minio"), "--address", f"127.0.0.1:{port}", "--quiet"]
        user, password = "sketchshape", passwords["minio"]
        variables = {
            "MINIO_ROOT_USER": user,
            "MINIO_ROOT_PASSWORD": password,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
        }
        found = {"S3_URL": f"http://127.0.0.1:{port}", "S3_ACCESS_KEY": user, "S3_SECRET_KEY": password}
        yield Child("minio", command, variables, port, logs), found
    if not settings.valkey_url:
        port, program = free_port(), find_program("valkey-server", "valkey-server", settings.cache)
        (folder := data / "valkey").mkdir(exist_ok=True)
        lines = ["bind 127.0.0.1", f"port {port}", f"requirepass {passwords['valkey']}"]
        lines += ["appendonly yes", "appendfsync always", 'save ""']
        write_private(folder / "valkey.conf", "\n".join(lines) + "\n")
        command = [program, str(folder / "valkey.conf"), "--dir", str(folder)]
        found = {"VALKEY_URL": f"valkey://:{passwords['valkey']}@127.0.0.1:{port}"}
        yield Child("valkey", command, {}, port, logs), found
    if not settings.milvus_url:
        port, program = free_port(), "sketchshape_services.stack.milvus"
        command = [sys.executable, "-m", program, "server", "--data-dir", str(data / "milvus")]
        command += ["--host", "127.0.0.1", "--port", str(port)]
        yield Child("milvus", command, {}, port, logs), {"MILVUS_URL": f"http://127.0.0.1:{port}"}


def _passwords(path: Path) -> dict[str, str]:
    if not path.exists():
        write_private(path, json.dumps({name: secrets.token_hex(24) for name in ("minio", "valkey")}))
    return dict(json.loads(path.read_text()))
