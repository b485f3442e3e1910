"""The manifests before a real Kubernetes API server, and the Compose file before Compose."""

import json
import os
import re
import subprocess
from contextlib import ExitStack

import pytest
import yaml

from sketchshape import Runtime
from sketchshape_services.ports import free_port
from sketchshape_services.stack.children import Child
from sketchshape_services.stack.programs import find_program
from tests.cluster.definitions import definitions
from tests.cluster.kuberay import MANIFESTS, cluster_of, documents
from tests.prepare import CLUSTER_PROGRAMS
from tests.samples import ROOT
from tests.stack import eventually

pytestmark = pytest.mark.slow


def program(name):
    return find_program(name, CLUSTER_PROGRAMS[name], Runtime().cache)


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder, (store, peers, port) = tmp_path_factory.mktemp("kubernetes"), (free_port() for _ in range(3))
    (folder / "tokens.csv").write_text("token,tests,1,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", folder / "accounts.key", "2048"], check=True, capture_output=True)
    etcd = [program("etcd"), f"--data-dir={folder}/etcd", f"--listen-peer-urls=http://127.0.0.1:{peers}"]
    etcd += [f"--{kind}-client-urls=http://127.0.0.1:{store}" for kind in ("listen", "advertise")]
    api = [program("kube-apiserver"), f"--etcd-servers=http://127.0.0.1:{store}", f"--cert-dir={folder}"]
    api += ["--bind-address=127.0.0.1", f"--secure-port={port}", f"--token-auth-file={folder}/tokens.csv"]
    api += [f"--service-account-{kind}-file={folder}/accounts.key" for kind in ("key", "signing-key")]
    api += ["--service-account-issuer=tests", "--advertise-address=10.99.1.1", "--endpoint-reconciler-type=none"]
    api += ["--disable-admission-plugins=ServiceAccount", "--service-cluster-ip-range=10.99.2.0/24"]

    def call(*arguments, given=()):
        server = [f"--server=https://127.0.0.1:{port}", "--token=token", "--insecure-skip-tls-verify"]
        command, variables = [program("kubectl"), *server, *arguments], {"HOME": str(folder)}
        return subprocess.run(command, input=yaml.safe_dump_all(given), env=variables, capture_output=True, text=True)

    with ExitStack() as exits:
        for name, command, own in (("etcd", etcd, store), ("api", api, port)):
            exits.callback((child := Child(name, command, {}, own, folder)).stop)
            child.wait_until_listening()
        eventually(lambda: call("get", "namespace", "default").returncode == 0)
        made = call("create", "-f", os.environ.get("SKETCHSHAPE_TEST_CRDS", "-"), given=definitions())
        assert not made.returncode, made.stderr
        assert not call("wait", "--for=condition=Established", "crd", "--all").returncode
        yield lambda *given: call("create", "--dry-run=server", "--validate=strict", "-f", "-", given=given)


@pytest.mark.parametrize("name", sorted(path.name for path in MANIFESTS.iterdir()))
def test_the_api_server_accepts_each_manifest_and_each_of_its_pods(kubectl, name):
    resources, pods = documents(name), []
    for cluster in (cluster_of(each) for each in resources if each["apiVersion"] == "ray.io/v1"):
        for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
            metadata = group["template"].get("metadata", {}) | {"name": "pod"}
            pods.append(group["template"] | {"apiVersion": "v1", "kind": "Pod", "metadata": metadata})
    done = kubectl(*resources, *pods)
    assert (done.stderr, done.stdout.count("created")) == ("", len(resources) + len(pods))


def test_the_api_server_refuses_a_misspelt_field(kubectl):
    [service] = documents("rayservice.yaml")
    cluster_of(service)["authOptions"]["secret"] = "misspelt"
    assert "unknown field" in kubectl(service).stderr


def test_compose_reads_its_file_and_every_image_that_it_builds_is_a_stage():
    passwords = {f"{name}_PASSWORD": "secret" for name in ("MINIO", "VALKEY", "GRAFANA", "METRICS")}
    command = [program("docker-compose"), "-f", ROOT / "deploy/compose.yaml", "config", "--format=json"]
    services = json.loads(subprocess.check_output(command, env=passwords))["services"]
    stages = re.findall(r"^FROM \S+ AS (\S+)", (ROOT / "deploy/Dockerfile").read_text(), re.M)
    assert {services[name]["build"]["target"] for name in ("sketchshape", "minio")} <= set(stages)
    mounted = {volume["target"]: volume["source"] for volume in services["milvus"]["volumes"]}
    assert mounted[services["milvus"]["environment"]["ETCD_CONFIG_PATH"]] == str(ROOT / "deploy/etcd.yaml")
