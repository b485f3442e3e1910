"""Pods as hosts of their own, on a bridge within a private network, from which nothing leads out."""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sketchshape import Runtime
from tests.cluster.kuberay import HEAD
from tests.private_network import is_private
from tests.samples import ROOT
from tests.stack import eventually, family, kill

BRIDGE = "10.99.0.1"
DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text()


def image_variables(image):
    """What the Dockerfile sets for an image, but for the places within it."""
    stages = re.split(r"^FROM \S+ AS (\S+)\n", DOCKERFILE.replace("\\\n", ""), flags=re.M)
    texts = dict(zip(stages[1::2], stages[2::2], strict=True))
    lines = re.findall(r"^ENV (.*)", texts["base"] + texts[image.partition(":")[2]], re.M)
    return {name: value for line in lines for name, value in re.findall(r"(\w+)=(\S+)", line) if "/" not in value}


class Hosts:
    def __init__(self, folder, secrets, exits):
        self.folder, self.secrets, self.exits, self.addresses = folder, secrets, exits, {}
        # Ray's sockets need a short path. Each pod has a folder of its own mounted there.
        self.scratch = Path(exits.enter_context(tempfile.TemporaryDirectory()))

    def start(self, pod, **changed):
        """The first must be the head. Returns its address."""
        number, own = len(self.addresses) + 2, self.folder / pod.name
        self.addresses[pod.name] = address = f"10.99.0.{number}"
        (own / "scratch").mkdir(parents=True)
        if re.search(
            r"install -d .* (/\S+)\n[\s\S]*PROMETHEUS_MULTIPROC_DIR=\1\s", DOCKERFILE
        ):  # the image has that folder
            (own / "scratch/metrics").mkdir()
        (own / "hosts").write_text(f"127.0.0.1 localhost\n10.99.0.2 {HEAD}\n{address} {pod.name}\n")
        (own / "resolv.conf").write_text("nameserver 127.0.0.1\n")  # which refuses at once
        (own / "ray_bootstrap_config.yaml").write_text("{}")  # or Ray asks the clouds where it runs
        variables = image_variables(pod.container["image"]) | pod.variables | self._places(own) | changed
        for mount in pod.container.get("volumeMounts", []):
            [volume] = [each for each in pod.volumes if each["name"] == mount["name"]]
            for name, text in self.secrets.get(volume.get("secret", {}).get("secretName"), {}).items():
                (own / name).write_text(text)
                variables = {
                    k: str(own / name) if v == f"{mount['mountPath']}/{name}" else v for k, v in variables.items()
                }
        setup = [
            "read _",
            f"hostname {pod.name}",
            f"mount --bind {own}/hosts /etc/hosts",
            f"mount --bind {own}/resolv.conf /etc/resolv.conf",
            f"mount --bind {own}/scratch {self.scratch}",
            "ip link set lo up",
            f"ip address add {address}/24 dev eth0",
            "ip link set eth0 up",
            f"ip route add default via {BRIDGE}",
            'exec bash -c "$0"',
        ]
        command = ["unshare", "--net", "--mount", "--uts", "sh", "-c", " && ".join(setup), pod.command]
        with (own / "log").open("w") as log:
            process = subprocess.Popen(command, env=variables, cwd=own, stdin=subprocess.PIPE, stdout=log, stderr=log)
        self.exits.callback(lambda: (kill(family(process)), process.communicate()))
        eventually(lambda: Path(f"/proc/{process.pid}/ns/net").readlink() != Path("/proc/self/ns/net").readlink())
        _ip(
            f"link add pod{number} type veth peer name eth0 netns {process.pid}", f"link set pod{number} master pods up"
        )
        process.stdin.write(b"\n")
        process.stdin.flush()
        return address

    def _places(self, own):
        """This machine's, in place of the image's."""
        places = {"HOME": own, "RAY_TMPDIR": self.scratch, "PROMETHEUS_MULTIPROC_DIR": self.scratch / "metrics"}
        places |= {"SKETCHSHAPE_CACHE": Runtime().cache, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        places |= {"PYTHONPATH": os.environ.get("PYTHONPATH", ""), "AWS_EC2_METADATA_DISABLED": "true"}
        return {name: str(value) for name, value in places.items()}


@contextmanager
def running_hosts(folder, secrets):
    assert is_private(), "pods listen on every interface, so run this within python -m tests.private_network"
    _ip("link add name pods type bridge", f"address add {BRIDGE}/24 dev pods", "link set pods up")
    with ExitStack() as exits:
        exits.callback(_ip, "link delete pods")
        hosts = Hosts(folder, secrets, exits)
        exits.callback(lambda: [_delete(f"pod{number + 2}") for number in range(len(hosts.addresses))])
        yield hosts


def _delete(link):
    with suppress(subprocess.CalledProcessError):  # it goes by itself with its pod, a little later
        _ip(f"link delete {link}")


def _ip(*commands):
    for command in commands:
        subprocess.run(["ip", *command.split()], check=True, capture_output=True)
