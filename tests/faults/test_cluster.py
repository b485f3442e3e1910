"""Two Ray nodes on this machine."""

import json
import shutil
import subprocess

import pytest
import yaml

from sketchshape.store.s3 import S3Store
from sketchshape.system.atomic import write_atomically
from sketchshape.v1 import library_pb2 as pb
from sketchshape_services.stack.folder import DataFolder
from tests.commands import COMMAND, set_flags
from tests.ray_node import ray_node
from tests.samples import SKETCHES, SMALL_PAPER, copy_examples
from tests.stack import eventually, family, named
from tests.traffic import CHAIR, PATIENCE, traffic_through

pytestmark = pytest.mark.slow


def place_renderer(stack, resources):
    config = DataFolder(stack.data).read_config()
    [renderer] = [each for each in config["applications"][0]["deployments"] if each["name"] == "renderer"]
    renderer["ray_actor_options"]["resources"] = resources
    write_atomically(DataFolder(stack.data).config, yaml.safe_dump(config).encode())


def test_render_workers_follow_their_label_to_a_node_that_is_lost_and_joins_again(victim):
    [raylet] = named(victim.processes(), "raylet")
    [head] = [word.partition("=")[2] for word in raylet.cmdline() if word.startswith("--gcs-address=")]

    def renders_only_on(node):
        return named(family(node), ":renderer") and not victim.replicas("renderer")

    with traffic_through(victim, mode=pb.MODE_REFINED) as traffic, victim.connect() as library:
        with ray_node(victim.environment(), head, render=1) as node:
            place_renderer(victim, {"render": 0.01})
            eventually(lambda: renders_only_on(node), PATIENCE)
            traffic.flows()
        assert library.search(CHAIR)  # a fast search needs no renderer
        with ray_node(victim.environment(), head, render=1) as node:
            traffic.flows()
            assert renders_only_on(node)
            place_renderer(victim, {})
            eventually(lambda: not named(family(node), ":renderer"), PATIENCE)


def test_training_spans_both_nodes_with_checkpoints_in_minio(stores, isolated_environment, tmp_path):
    for kind, mesh in {"chair": "chair_oak", "lamp": "lamp_shade", "cup": "cup_coffee"}.items():
        copy_examples(tmp_path / "data" / kind, mesh)
        shutil.copy(SKETCHES / f"{kind}.png", tmp_path / "data" / kind)
    keys = {"AWS_ACCESS_KEY_ID": stores["S3_ACCESS_KEY"], "AWS_SECRET_ACCESS_KEY": stores["S3_SECRET_KEY"]}
    environment = isolated_environment | keys
    place = f"s3://nodes/a?endpoint_override={stores['S3_URL']}&region=us-east-1&allow_bucket_creation=true"
    arguments = ["train", tmp_path / "model", "--preset", "paper", "--workers", "2", "--checkpoints", place, "--json"]
    arguments += ["--sketches", tmp_path / "data", "--shapes", tmp_path / "data"]
    arguments += set_flags(*SMALL_PAPER, "rendered_steps=30")

    with ray_node(environment) as head, ray_node(environment, head.address) as second:
        command = [*COMMAND, *arguments, "--address", head.address]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
            first = json.loads(process.stdout.readline())
            assert [len(named(family(node), "RayTrainWorker")) for node in (head, second)] == [1, 1]
            *_, last, summary = map(json.loads, process.stdout)
    assert last["losses"]["total"] < first["losses"]["total"]
    assert len(summary["weight_digests"]) == 2 * len(set(summary["weight_digests"])) == 2
    bucket = S3Store(stores["S3_URL"], "nodes", *keys.values(), "us-east-1")
    assert any(key.endswith(".safetensors") for key in bucket.keys("a/run/"))
