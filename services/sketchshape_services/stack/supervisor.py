"""Bringing the stack up, keeping it as its config says, and taking it down."""

import logging
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext, suppress
from pathlib import Path
from typing import Any

import grpc
from filelock import FileLock, Timeout
from grpc_health.v1 import health_pb2, health_pb2_grpc

from sketchshape.api.errors import BusyError, InputError, SketchshapeError, UnavailableError
from sketchshape.sync.sources import stamp
from sketchshape.system.local_ray import isolated_ray
from sketchshape_services.backends import Backends
from sketchshape_services.gateway.keys import Keyring, create_keys
from sketchshape_services.hosting.scratch import Scratch
from sketchshape_services.ingest.queue import JobQueue
from sketchshape_services.ports import listen
from sketchshape_services.settings import ServiceSettings
from sketchshape_services.stack.children import Child
from sketchshape_services.stack.folder import DEFAULT_CONFIG, DataFolder
from sketchshape_services.stack.stores import start_stores

# The images in deploy/ set the same.
SERVE_VARIABLES = {
    "RAY_SERVE_USE_GRPC_BY_DEFAULT": "1",
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_DEDUP_LOGS": "0",
    "OPENBLAS_NUM_THREADS": "1",
}
OBJECT_STORE_BYTES = 100 << 20  # nothing large goes through it
POLL_SECONDS = 0.5
SETTLED_POLL_SECONDS = 5  # Serve takes about 50 ms of a core to give its status

log = logging.getLogger("sketchshape")


def run_stack(data: DataFolder, settings: ServiceSettings, config: Path | None, on_ready: Callable[[], None]) -> None:
    """Returns after SIGINT, SIGTERM or SIGHUP, with every process that it started gone."""
    data.check_is_ours()
    data.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    stop = threading.Event()
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(data.lock, blocking=False))
        except Timeout:
            raise BusyError(f"a stack is already running on {data.path}") from None
        with ExitStack() as ports:
            for kind in ("grpc", "http", "metrics"):
                ports.enter_context(listen(settings.host, getattr(settings, f"{kind}_port"), f"--{kind}-port"))
        variables = _prepare_folder(data, settings, config)
        keyring = Keyring(Path(variables["KEYS_FILE"]), None)
        # In a process of its own, so that no replica keeps the memory that exporting takes.
        if subprocess.run(
            [sys.executable, "-m", "sketchshape_services.cli.main", "warm", "--model", settings.model]
        ).returncode:
            raise SketchshapeError("the model could not be prepared")

        _stop_on_signals(stop)
        scratch = Scratch("/tmp" if sys.platform == "darwin" else None)  # a socket's path must be short
        stack.callback(scratch.close)
        os.environ["TMPDIR"] = os.environ["RAY_TMPDIR"] = tempfile.tempdir = str(scratch.path)  # for all that it starts
        children = []
        for child, found in start_stores(data.path, settings):
            stack.callback(child.stop)
            children.append(child)
            variables |= found
        for child in children:
            child.wait_until_listening()
        _try_stores(ServiceSettings.model_validate(dict(settings) | {k.lower(): v for k, v in variables.items()}))
        os.environ.update({f"SKETCHSHAPE_{name}": value for name, value in variables.items()})
        os.environ.update(SERVE_VARIABLES, PROMETHEUS_MULTIPROC_DIR=str(scratch.path / "metrics"))
        stack.enter_context(isolated_ray())
        import ray
        from ray import serve

        log.info("Starting Ray Serve")
        stack.callback(_keep_logs, logs := data.path / "logs/ray")
        stack.callback(ray.shutdown)
        context: Any = ray.init(
            "local",
            include_dashboard=False,
            object_store_memory=OBJECT_STORE_BYTES,
            logging_level=logging.ERROR,
            log_to_driver=False,
        )
        _stop_on_signals(stop)  # Ray has put in its own handler
        logs.unlink() if logs.is_symlink() else shutil.rmtree(logs, ignore_errors=True)
        logs.symlink_to(Path(context.address_info["session_dir"], "logs"))
        stack.callback(data.write_status, {})
        logging.getLogger("ray.serve").setLevel(logging.ERROR)
        serve.start(proxy_location="Disabled", logging_config={"log_level": "WARNING"})
        stack.callback(lambda: [serve.delete(name) for name in serve.status().applications])  # lets calls finish
        _supervise(data, settings, children, keyring, stop, on_ready)
        log.info("Stopping")


def _prepare_folder(data: DataFolder, settings: ServiceSettings, config: Path | None) -> dict[str, str]:
    if config or not data.config.exists():
        data.config.write_bytes((config or DEFAULT_CONFIG).read_bytes())
    (data.path / "logs").mkdir(exist_ok=True)
    data.write_status({})
    keys = settings.keys_file or data.keys
    if not keys.exists():
        create_keys(keys)
        log.info("Made API keys in %s", keys)
    is_a_path = os.sep in settings.model and Path(settings.model).is_dir()
    chosen = {
        "CACHE": settings.cache.absolute(),
        "HOST": settings.host,
        "GRPC_PORT": settings.grpc_port,
        "HTTP_PORT": settings.http_port,
        "METRICS_PORT": settings.metrics_port,
        "KEYS_FILE": keys.absolute(),
        "MODEL": Path(settings.model).absolute() if is_a_path else settings.model,
    }
    return {name: str(value) for name, value in chosen.items()}


def _keep_logs(link: Path) -> None:
    """Ray writes them beside its sockets, in the temporary folder."""
    with suppress(OSError):
        written = link.readlink()
        link.unlink()
        shutil.copytree(written, link)


def _try_stores(settings: ServiceSettings) -> None:
    """A store that refuses its password is an error at once. One that is down may yet come up."""
    backends = Backends(settings)
    with suppress(UnavailableError):
        backends.store.ensure_bucket()
    with suppress(UnavailableError):
        JobQueue(backends).gauges()
    with suppress(UnavailableError), backends.milvus.connected() if settings.milvus_token else nullcontext():
        pass


def _stop_on_signals(stop: threading.Event) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())


def _supervise(
    data: DataFolder,
    settings: ServiceSettings,
    children: Sequence[Child],
    keyring: Keyring,
    stop: threading.Event,
    on_ready: Callable[[], None],
) -> None:
    applied, ready, next_look = stamp(data.config), False, 0.0
    _apply(data)
    while not stop.wait(POLL_SECONDS):
        for child in children:
            child.revive()
        if stamp(data.config) != applied:
            applied, next_look = stamp(data.config), 0
            try:
                _apply(data)
            except InputError as error:
                log.error("%s; the stack stays as it is", error)
        if time.monotonic() >= next_look:
            running, replicas = _look_at_application(data, starting=not ready)
            if not ready and running and _is_serving(settings):
                ready = True
                threading.Thread(target=on_ready, daemon=True).start()
            next_look = time.monotonic() + SETTLED_POLL_SECONDS if ready and running else 0
        processes = {child.name: child.process.pid for child in children}
        with suppress(OSError):  # a full disk must not stop searches
            data.write_status(
                {"ready": ready, "keys": keyring.is_readable(), "replicas": replicas, "processes": processes}
            )


def _look_at_application(data: DataFolder, starting: bool) -> tuple[bool, dict[str, dict[str, int]]]:
    """Whether it runs as its config says, and each deployment's replicas by state."""
    from ray import serve

    [application] = serve.status().applications.values()
    if application.status == "DEPLOY_FAILED" and starting:
        causes = [deployment.message for deployment in application.deployments.values() if deployment.message]
        cause = (causes or [application.message])[0].strip().splitlines()[-1]
        raise SketchshapeError(f"the application did not start ({cause}); see {data.path / 'logs/ray/serve'}")
    return application.status == "RUNNING", {
        name: {str(getattr(state, "value", state)): count for state, count in deployment.replica_states.items()}
        for name, deployment in application.deployments.items()
    }


def _apply(data: DataFolder) -> None:
    """What `serve deploy` does, without the dashboard that it would need. The client is private, so Ray is capped."""
    from pydantic import ValidationError
    from ray.serve.context import _get_global_client
    from ray.serve.schema import ServeDeploySchema

    try:
        config = ServeDeploySchema.model_validate(data.read_config())
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{data.config}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    if len(config.applications) != 1:
        raise InputError(f"{data.config} must hold one application")
    client: Any = _get_global_client()
    client.deploy_apps(config)


def _is_serving(settings: ServiceSettings) -> bool:
    with grpc.insecure_channel(settings.local_address) as channel:
        try:
            response = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=2)
        except grpc.RpcError:
            return False
    return bool(response.status == health_pb2.HealthCheckResponse.SERVING)
