"""The settings of this machine, read from `SKETCHSHAPE_*` variables."""

from pathlib import Path

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from sketchshape.api.options import Backend, Precision, Runtime
from sketchshape.vectors.milvus import LargeIndex
from sketchshape_services.ports import address

_DEFAULT = Runtime()


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SKETCHSHAPE_", env_ignore_empty=True)

    device: str = _DEFAULT.device
    renderer: Backend = _DEFAULT.renderer
    precision: Precision = _DEFAULT.precision
    threads: NonNegativeInt = _DEFAULT.threads
    backbone: Path | None = _DEFAULT.backbone
    cache: Path = _DEFAULT.cache
    readers: NonNegativeInt | None = _DEFAULT.readers
    wait: NonNegativeFloat = 30
    library: Path | None = None
    server: str | None = None
    api_key: SecretStr | None = None

    @property
    def key(self) -> str | None:
        return self.api_key.get_secret_value() if self.api_key else None

    @property
    def runtime(self) -> Runtime:
        return Runtime(
            self.device, self.renderer, self.precision, self.threads, self.backbone, self.cache, self.readers
        )


class ServiceSettings(Settings):
    """`docs/operations.md` describes each. Replicas, batching and autoscaling are in the Serve config."""

    host: str = "127.0.0.1"
    grpc_port: int = 50051
    http_port: int = 8080
    metrics_port: int = 9464
    keys_file: Path | None = None
    metrics_key: SecretStr | None = None
    allowed_origins: str = ""  # with commas
    model: str = "default"  # of a new library

    s3_url: str | None = None
    s3_bucket: str = "sketchshape"
    s3_region: str = "us-east-1"
    s3_access_key: SecretStr = SecretStr("")
    s3_secret_key: SecretStr = SecretStr("")
    valkey_url: SecretStr | None = None
    milvus_url: str | None = None
    milvus_token: SecretStr = SecretStr("")
    milvus_seconds: PositiveFloat = 15  # the deadline of a read
    milvus_index: LargeIndex = "IVF_FLAT"

    max_upload_bytes: PositiveInt = 256 << 20
    max_libraries: PositiveInt = 100
    max_queued_jobs: PositiveInt = 10_000  # of each library
    max_calls: PositiveInt = 64  # at once, on one gateway
    stall_seconds: PositiveFloat = 120  # for which a call waits for its client
    max_attempts: PositiveInt = 4
    takeover_seconds: PositiveFloat = 15  # of silence, after which a worker or the writer counts as dead
    stage_seconds: PositiveFloat = 120  # the deadline of a call to a stage

    @property
    def origins(self) -> tuple[str, ...]:
        """As browsers send them."""
        return tuple(each.lower().rstrip("/") for each in self.allowed_origins.replace(",", " ").split())

    @property
    def local_host(self) -> str:
        return "127.0.0.1" if self.host in ("0.0.0.0", "::") else self.host

    @property
    def local_address(self) -> str:
        """Where this machine reaches the gateway."""
        return address(self.local_host, self.grpc_port)

    @property
    def page_url(self) -> str:
        return f"http://{address(self.local_host, self.http_port)}"
