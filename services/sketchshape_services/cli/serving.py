"""The commands that run and operate the service. They import its packages only when they run."""

import time
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import platformdirs
import typer
from filelock import FileLock, Timeout

import sketchshape
from sketchshape_services.cli import options, output
from sketchshape_services.settings import ServiceSettings, Settings

SCALE_SECONDS = 300
DataOption = Annotated[
    Path | None,
    typer.Option(
        envvar="SKETCHSHAPE_DATA", metavar="DIR", help="The stack's folder.", show_default="in your data folder"
    ),
]


def serve(
    data: DataOption = None,
    host: options.HostOption = None,
    grpc_port: Annotated[int | None, typer.Option(min=1, max=65535, show_default="50051")] = None,
    http_port: options.HttpPortOption = None,
    metrics_port: Annotated[int | None, typer.Option(min=1, max=65535, show_default="9464")] = None,
    model: options.ModelOption = None,
    config: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A Serve config to replace DATA/serve.yaml.")
    ] = None,
    add: Annotated[Path | None, typer.Option(exists=True, help="Meshes to add once it is ready.")] = None,
) -> None:
    """Run the whole service on this machine: Ray Serve, MinIO, Valkey and Milvus Lite."""
    _require_extra()
    from sketchshape_services.gateway.keys import read_keys
    from sketchshape_services.stack.folder import DataFolder
    from sketchshape_services.stack.supervisor import run_stack

    flags = {"host": host, "grpc_port": grpc_port, "http_port": http_port, "metrics_port": metrics_port, "model": model}
    settings = options.read_settings(ServiceSettings).model_copy(update={k: v for k, v in flags.items() if v})
    folder = DataFolder(_folder(data))
    keys = settings.keys_file or folder.keys

    def on_ready() -> None:
        output.say(f"Serving gRPC at {settings.local_address} and metrics on port {settings.metrics_port}", "bold")
        output.say(f"The page to draw on is at {settings.page_url}", "bold")
        output.say(f"API keys are in {keys}. Ctrl-C stops everything.")
        if add:
            key = next(
                (
                    key.key
                    for key in read_keys(keys).values()
                    if not key.scopes.isdisjoint({"write", "default:write", "*:write"})
                ),
                None,
            )
            try:
                with sketchshape.connect(settings.local_address, api_key=key) as library:
                    output.say(f"{output.summary(library.add(add))} from {add}")
            except sketchshape.SketchshapeError as error:
                output.say(f"{add} was not all added: {error}", "red")

    run_stack(folder, settings, config, on_ready)


def scale(
    deployment: Annotated[str, typer.Argument(help="Such as renderer or embedder.")],
    replicas: Annotated[int, typer.Argument(min=1)],
    data: DataOption = None,
) -> None:
    """Set a deployment's replicas in a running `serve`, and wait until they are there."""
    _require_extra()
    from sketchshape_services.stack.folder import DataFolder

    folder, deadline = DataFolder(_folder(data)), time.monotonic() + SCALE_SECONDS
    if not folder.lock.parent.is_dir() or _is_free(folder.lock):
        raise sketchshape.LibraryError(f"no stack is running on {folder.path}; give its folder with --data")
    with options.usage():
        folder.set_replicas(deployment, replicas)
    while folder.read_status().get("replicas", {}).get(deployment) != {"RUNNING": replicas}:
        if time.monotonic() > deadline:
            raise sketchshape.BusyError(f"{deployment} is not there yet; see {folder.path}/status.json and logs")
        time.sleep(0.2)
    output.say(f"{deployment} has {replicas} running")


def dead_letters(
    server: options.NeededServer,
    replay: Annotated[list[str] | None, typer.Option(metavar="JOB", help="Queue this one again; repeatable.")] = None,
    replay_all: Annotated[bool, typer.Option("--replay-all", help="Queue all again but those of bad input.")] = False,
    as_json: options.JsonOption = False,
) -> None:
    """List a server's jobs that failed for good, or queue them again."""
    from sketchshape.remote.connection import Connection
    from sketchshape.remote.failures import CALLERS_FAULTS, reason_name
    from sketchshape.v1 import library_pb2 as pb

    settings, jobs = options.read_settings(Settings), []
    connection = Connection(server, settings.key, settings.wait)
    request = pb.ListDeadLettersRequest()
    while True:
        page = connection.call("ListDeadLetters", request)
        jobs += page.jobs
        request.page_token = page.next_page_token
        if not request.page_token:
            break
    if replay or replay_all:
        faults = [job.id for job in jobs if replay_all and job.reason not in CALLERS_FAULTS]
        for job_id in (chosen := dict.fromkeys([*(replay or []), *faults])):
            connection.call("ReplayJob", pb.ReplayJobRequest(id=job_id))
        return output.say(f"{len(chosen):,} queued again")
    rows = [
        {"job": j.id, "id": j.entry_id, "attempts": j.attempts, "reason": reason_name(j.reason), "error": j.error}
        for j in jobs
    ]
    if as_json:
        for row in rows:
            output.print_json(row)
    elif rows:
        output.print_table(list(rows[0]), (list(row.values()) for row in rows))
    return output.say(f"{len(rows):,} dead letters")


def warm(model: options.ModelOption = None) -> None:
    """Download and prepare all that a model needs, so that later runs start at once and need no hub."""
    from sketchshape.models.folder import find_model
    from sketchshape.stages.local import local_pipeline
    from sketchshape.store.folder import FolderStore

    runtime = options.read_settings(Settings).runtime
    pipeline = local_pipeline(find_model(model or "default"), FolderStore(runtime.cache), runtime)
    for part in ("encoder", "predictor", "renderer", "embedder"):
        getattr(pipeline, part).warm_up()


def _folder(data: Path | None) -> Path:
    return (data or platformdirs.user_data_path("sketchshape") / "service").expanduser().absolute()


def _is_free(lock: Path) -> bool:
    try:
        with FileLock(lock, blocking=False):
            return True
    except Timeout:
        return False


def _require_extra() -> None:
    if not all(map(find_spec, ["ray", "valkey", "minio", "rattler", "pymilvus", "milvus_lite"])):
        raise sketchshape.InputError('the service needs more packages; install them with: pip install ".[serve]"')
