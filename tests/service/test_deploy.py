"""The files in deploy/ and protos/: run where that is possible here, and otherwise checked against the code."""

import json
import re
import shlex
import subprocess
import sys
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest
import yaml
from typer.main import get_command

from sketchshape import NotFoundError, Runtime
from sketchshape_services.cli.main import app
from sketchshape_services.ports import free_port
from sketchshape_services.settings import ServiceSettings
from sketchshape_services.stack.children import Child
from sketchshape_services.stack.programs import find_program
from sketchshape_services.stack.supervisor import SERVE_VARIABLES
from tests.samples import ROOT, SKETCHES, write_wedge
from tests.stack import eventually

DEPLOY = ROOT / "deploy"


def load(name):
    return yaml.safe_load((DEPLOY / name).read_text())


RULES = load("prometheus/alerts.yml")["groups"][0]["rules"]
PANELS = [
    target["expr"].replace("$__rate_interval", "1m")
    for panel in json.loads((DEPLOY / "grafana/latency.json").read_text())["panels"]
    for target in panel["targets"]
]


@pytest.fixture
def prometheus(stack, tmp_path):
    """The real server with the deployed config and rules, changed only to find the stack and to scrape often."""
    config, port = load("prometheus/prometheus.yml"), free_port()
    config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"][0]["targets"] = [f"127.0.0.1:{stack.metrics_port}"]
    config["scrape_configs"][0]["authorization"]["credentials_file"] = "/dev/null"
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    command = [find_program("prometheus", "prometheus", Runtime().cache), f"--config.file={tmp_path}/prometheus.yml"]
    command += [f"--storage.tsdb.path={tmp_path}/data", f"--web.listen-address=127.0.0.1:{port}"]
    server = Child("prometheus", command, {}, port, tmp_path)

    def ask(path, **parameters):
        with urlopen(f"http://127.0.0.1:{port}/api/v1/{path}?{urlencode(parameters)}") as reply:
            return json.load(reply)["data"]

    try:
        eventually(lambda: "Server is ready" in server.log.read_text())
        yield ask
    finally:
        server.stop()


def test_prometheus_scrapes_the_stack_and_every_expression_has_its_metrics(prometheus, served, tmp_path):
    def values(expression):
        return [float(sample["value"][1]) for sample in prometheus("query", query=expression)["result"]]

    def use(height):
        served.add(write_wedge(tmp_path / f"{height}.obj", height))
        for mode in ("fast", "refined"):
            served.search(SKETCHES / "chair.png", mode=mode)
        with pytest.raises(NotFoundError):
            served.get("absent")

    searches = 'sum(sketchshape_query_seconds_count{mode="fast"})'
    use(1)
    [before] = eventually(lambda: values(searches))
    use(2)
    eventually(
        lambda: values(searches) == [before + 1] and values('sketchshape_library_entries{library="default"}') == [2]
    )
    for expression in PANELS:
        eventually(lambda expression=expression: any(value >= 0 for value in values(expression)), 5)
    for name in set(re.findall(r"sketchshape_\w+", " ".join(rule["expr"] for rule in RULES))):
        assert values(name), name

    def evaluated():
        loaded = prometheus("rules")["groups"][0]["rules"]
        return {rule["name"] for rule in loaded if rule["health"] == "ok"} == {rule["alert"] for rule in RULES}

    eventually(evaluated, 10)


def test_the_generated_code_matches_the_protos(tmp_path):
    subprocess.run([sys.executable, ROOT / "protos/generate.py", tmp_path], check=True)
    files = list(tmp_path.rglob("*.py*"))
    assert len(files) == 5
    for file in files:
        assert file.read_text() == (ROOT / "shared" / file.relative_to(tmp_path)).read_text(), "run make protos"


def test_the_cluster_runs_the_same_deployments_and_has_a_place_for_each():
    from ray.serve.schema import ServeDeploySchema

    spec = load("kubernetes/rayservice.yaml")["spec"]
    [cluster] = ServeDeploySchema.model_validate(yaml.safe_load(spec["serveConfigV2"])).applications
    [local] = ServeDeploySchema.model_validate(load("serve.yaml")).applications
    assert cluster.import_path == local.import_path
    assert [deployment.name for deployment in cluster.deployments] == [d.name for d in local.deployments]
    groups = {
        name: group
        for group in spec["rayClusterConfig"]["workerGroupSpecs"]
        for name in json.loads(shlex.split(group["rayStartParams"]["resources"])[0])
    }
    for deployment in cluster.deployments:
        [place] = deployment.ray_actor_options.resources
        limits = groups[place]["template"]["spec"]["containers"][0]["resources"]["limits"]
        assert limits.get("nvidia.com/gpu", 0) >= (deployment.ray_actor_options.num_gpus or 0)
        assert (place == "render") == (deployment.name == "renderer")


def test_deploy_files_set_only_variables_that_the_code_reads():
    texts = {path.name: path.read_text() for path in DEPLOY.rglob("*") if path.is_file()}
    named = {name.lower() for text in texts.values() for name in re.findall(r"SKETCHSHAPE_(\w+)", text)}
    assert {"s3_url", "keys_file"} <= named <= set(ServiceSettings.model_fields)
    assert all(f"{name}={value}" in texts["Dockerfile"] for name, value in SERVE_VARIABLES.items())


def test_the_training_job_is_a_valid_command():
    _, name, *arguments = shlex.split(load("kubernetes/rayjob.yaml")["spec"]["entrypoint"])
    parsed = get_command(app).commands[name].make_context(name, arguments).params
    assert (
        parsed["workers"] == load("kubernetes/rayjob.yaml")["spec"]["rayClusterSpec"]["workerGroupSpecs"][0]["replicas"]
    )
