"""The manifests' pods, started as KubeRay and a kubelet would start them. There is no GPU, and no autoscaler."""

import json
import secrets as random
import uuid
from contextlib import ExitStack, suppress
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import grpc
import pytest
import yaml
from grpc_health.v1 import health_pb2, health_pb2_grpc

import sketchshape
from tests.cluster.hosts import BRIDGE, running_hosts
from tests.cluster.kuberay import DASHBOARD_PORT, documents, pods_of, token_of
from tests.relay import Relay
from tests.samples import SKETCHES, TINY_MODEL, wedges
from tests.stack import KEY, eventually

pytestmark = pytest.mark.slow
PATIENCE = 600


@pytest.fixture
def secrets():
    keys = {"keys.json": json.dumps({"tests": {"key": KEY, "scopes": ["search", "write"]}})}
    ray = {"auth_token": random.token_hex(32)}
    return {"sketchshape-ray": ray, "sketchshape-keys": keys, "sketchshape-stores": {}, "sketchshape-checkpoints": {}}


@pytest.fixture
def hosts(tmp_path, secrets, stores):
    with running_hosts(tmp_path, secrets) as running, ExitStack() as relays:
        found = {k: relays.enter_context(Relay(v, host=BRIDGE)).url if "URL" in k else v for k, v in stores.items()}
        found |= {"S3_BUCKET": uuid.uuid4().hex, "MODEL": str(TINY_MODEL)}
        secrets["sketchshape-stores"] = {f"SKETCHSHAPE_{name}": value for name, value in found.items()}
        yield running


def fetch(url, token=None, method="GET", body=None):
    headers = {"content-type": "application/json"} | ({"x-ray-authorization": f"Bearer {token}"} if token else {})
    request = Request(url, body and json.dumps(body).encode(), headers, method=method)
    with build_opener(ProxyHandler({})).open(request, timeout=120) as reply:
        return reply.read().decode()


def passes(probe, address):
    with suppress(OSError, grpc.RpcError):
        if "grpc" in probe:
            with grpc.insecure_channel(
                f"{address}:{probe['grpc']['port']}", [("grpc.enable_http_proxy", 0)]
            ) as channel:
                health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=2)
            return health.status == health_pb2.HealthCheckResponse.SERVING
        return fetch(f"http://{address}:{probe['httpGet']['port']}{probe['httpGet']['path']}") is not None
    return False


def start_head(hosts, pod):
    """Returns the address of its dashboard."""
    address = hosts.start(pod)
    eventually(lambda: all(passes(probe, address) for probe in pod.probes), PATIENCE)
    eventually(lambda: passes({"httpGet": {"port": DASHBOARD_PORT, "path": "/api/gcs_healthz"}}, address), PATIENCE)
    return f"http://{address}:{DASHBOARD_PORT}"


def deploy(resource, dashboard, token):
    """Gives a function that tells the application's state."""
    url = f"{dashboard}/api/serve/applications/"
    fetch(url, token, "PUT", yaml.safe_load(resource["spec"]["serveConfigV2"]))
    return lambda: json.loads(fetch(url, token))["applications"]["sketchshape"]


def test_the_service_deploys_with_the_token_passes_every_probe_and_searches(hosts, secrets, tmp_path, monkeypatch):
    [service], [front, *_] = documents("rayservice.yaml"), documents("gateway.yaml")
    head, *workers = pods = pods_of(service, secrets)
    dashboard = start_head(hosts, head)
    for pod in workers:
        hosts.start(pod, SKETCHSHAPE_DEVICE="cpu")
    with pytest.raises(HTTPError, match="401"):
        deploy(service, dashboard, None)
    application = deploy(service, dashboard, token_of(service, secrets))
    eventually(lambda: application()["status"] in ("RUNNING", "DEPLOY_FAILED"), PATIENCE)
    assert application()["status"] == "RUNNING", application()
    for pod in pods:
        eventually(lambda pod=pod: all(passes(probe, hosts.addresses[pod.name]) for probe in pod.probes))
        assert len(set(pod.ports.values())) == len(pod.ports)

    monkeypatch.setenv("no_proxy", "*")
    first, second = gateways = [pod for pod in pods if front["spec"]["selector"].items() <= pod.labels.items()]
    targets = {port["name"]: first.ports[port["targetPort"]] for port in front["spec"]["ports"]}
    writing, reading = (
        sketchshape.connect(f"{hosts.addresses[pod.name]}:{targets['grpc']}", api_key=KEY) for pod in gateways
    )
    added = {result.id for result in writing.add(wedges(tmp_path / "in", 6))}
    for mode in ("fast", "refined"):
        assert {hit.id for hit in reading.search(SKETCHES / "chair.png", mode=mode)} == added
    assert "<title>" in fetch(f"http://{hosts.addresses[second.name]}:{targets['page']}/")
    [monitor] = documents("monitoring.yaml")
    [scraped] = monitor["spec"]["podMetricsEndpoints"]
    watched = [pod for pod in pods if monitor["spec"]["selector"]["matchLabels"].items() <= pod.labels.items()]
    pages = {
        pod.name: fetch(f"http://{hosts.addresses[pod.name]}:{pod.ports[scraped['port']]}/metrics") for pod in watched
    }
    assert (pages.keys(), 'device="cpu",stage="renderer"' in pages["render-0"]) == ({pod.name for pod in workers}, True)


@pytest.mark.skipif("__import__('torch').cuda.is_available()", reason="there is a GPU")
def test_a_stage_that_asks_for_a_gpu_and_finds_none_fails_the_deployment(hosts, secrets):
    [service] = documents("rayservice.yaml")
    head, *workers = pods_of(service, secrets)
    dashboard = start_head(hosts, head)
    hosts.start(next(pod for pod in workers if pod.name == "render-0"), SKETCHSHAPE_DEVICE="auto")
    application = deploy(service, dashboard, token_of(service, secrets))
    eventually(
        lambda: "torch sees none" in application()["deployments"].get("renderer", {}).get("message", ""), PATIENCE
    )


def test_the_training_job_is_submitted_with_the_token(hosts, secrets):
    [job] = documents("rayjob.yaml")
    token, url = token_of(job, secrets), start_head(hosts, pods_of(job, secrets)[0]) + "/api/jobs/"
    request = {"entrypoint": job["spec"]["entrypoint"] + " --show", "submission_id": "train"}
    with pytest.raises(HTTPError, match="401"):
        fetch(url, None, "POST", request)
    fetch(url, token, "POST", request)
    eventually(lambda: json.loads(fetch(url + "train", token))["status"] in ("SUCCEEDED", "FAILED"), PATIENCE)
    assert json.loads(fetch(url + "train", token))["status"] == "SUCCEEDED", fetch(url + "train/logs", token)
