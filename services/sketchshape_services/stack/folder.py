"""The data folder of a stack on one machine."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from sketchshape.api.errors import InputError
from sketchshape.system.atomic import write_atomically

DEFAULT_CONFIG = Path(__file__).parents[1] / "serve.yaml"


@dataclass(frozen=True)
class DataFolder:
    path: Path

    @property
    def config(self) -> Path:
        return self.path / "serve.yaml"

    @property
    def keys(self) -> Path:
        return self.path / "keys.json"

    @property
    def lock(self) -> Path:
        return self.path / "running.lock"

    def check_is_ours(self) -> None:
        """A stack writes its config first, so without that these names are someone else's."""
        taken = [name for name in ("status.json", "logs", "minio", "valkey", "milvus") if (self.path / name).exists()]
        if taken and not self.config.exists() and not self.keys.exists():
            raise InputError(f"{self.path} has a {taken[0]} that is not a stack's; give the stack a folder of its own")

    def read_config(self) -> dict[str, Any]:
        try:
            return dict(yaml.safe_load(self.config.read_bytes()))
        except (OSError, ValueError, TypeError, yaml.YAMLError) as error:
            raise InputError(f"{self.config} is not a Serve config: {error}") from None

    def set_replicas(self, name: str, replicas: int) -> None:
        config = self.read_config()
        deployments = {deployment["name"]: deployment for deployment in config["applications"][0]["deployments"]}
        if name not in deployments:
            raise InputError(f"there is no deployment {name}; choose one of {', '.join(deployments)}")
        if scaling := deployments[name].get(
            "autoscaling_config"
        ):  # taking a policy away would restart every deployment
            scaling.update(min_replicas=replicas, max_replicas=replicas)
            scaling.pop("initial_replicas", None)
        else:
            deployments[name]["num_replicas"] = replicas
        write_atomically(self.config, yaml.safe_dump(config, sort_keys=False).encode())

    def read_status(self) -> dict[str, Any]:
        path = self.path / "status.json"
        return dict(json.loads(path.read_text())) if path.exists() else {}

    def write_status(self, status: dict[str, Any]) -> None:
        if status != self.read_status():
            write_atomically(self.path / "status.json", json.dumps(status, indent=2).encode())
