"""The pods that KubeRay 1.7 makes of a cluster's spec, as far as their Ray container goes (its `common/pod.go`)."""

from dataclasses import dataclass

import yaml

from tests.samples import ROOT

MANIFESTS = ROOT / "deploy/kubernetes"
HEAD = "sketchshape-head-svc.default.svc.cluster.local"
GCS_PORT, METRICS_PORT, AGENT_PORT, DASHBOARD_PORT, PROXY_PORT = 6379, 8080, 52365, 8265, 8000
NODE_IS_UP = {"httpGet": {"path": "/api/healthz", "port": AGENT_PORT}}
UNITS = {"Mi": 1 << 20, "Gi": 1 << 30}


@dataclass(frozen=True)
class Pod:
    name: str
    container: dict  # as the manifest has it
    volumes: list
    labels: dict
    command: str  # for bash
    variables: dict
    probes: list

    @property
    def ports(self):
        """By name."""
        return {"metrics": METRICS_PORT} | {
            port["name"]: port["containerPort"] for port in self.container.get("ports", [])
        }


def documents(name):
    return list(yaml.safe_load_all((MANIFESTS / name).read_text()))


def cluster_of(resource):
    return resource["spec"].get("rayClusterConfig") or resource["spec"]["rayClusterSpec"]


def token_of(resource, secrets):
    """What the operator sends with its own calls: none, unless the spec asks for one."""
    options = cluster_of(resource).get("authOptions", {})
    return secrets[options["secretName"]]["auth_token"] if options.get("mode") == "token" else None


def pods_of(resource, secrets):
    """The head, and then each group's least number of workers."""
    cluster = cluster_of(resource)
    groups = [("headgroup", cluster["headGroupSpec"], 0)]
    groups += [(each["groupName"], each, n) for each in cluster["workerGroupSpecs"] for n in range(each["minReplicas"])]
    return [_pod(resource, secrets, *group) for group in groups]


def _pod(resource, secrets, group, spec, number):
    is_head, template = group == "headgroup", spec["template"]
    [container] = template["spec"]["containers"]
    limits = container["resources"]["limits"]
    flags = {"metrics-export-port": METRICS_PORT, "dashboard-agent-listen-port": AGENT_PORT, "num-cpus": limits["cpu"]}
    flags["memory"] = int(limits["memory"][:-2]) * UNITS[limits["memory"][-2:]]
    flags |= {"dashboard-host": "0.0.0.0"} if is_head else {"address": f"{HEAD}:{GCS_PORT}"}
    flags |= {"num-gpus": limits["nvidia.com/gpu"]} if "nvidia.com/gpu" in limits else {}
    words = [f"--{name}={value}" for name, value in sorted((flags | spec["rayStartParams"]).items())]
    words += ["--head", *["--no-monitor"] * cluster_of(resource).get("enableInTreeAutoscaling", False)] * is_head
    command = f"ulimit -n 65536; ray start --block {' '.join(words)}"
    if not is_head:  # its init container
        command = f"until ray health-check --address {HEAD}:{GCS_PORT}; do sleep 5; done; {command}"

    variables = {"RAY_ADDRESS": f"{'127.0.0.1' if is_head else HEAD}:{GCS_PORT}", "RAY_PORT": str(GCS_PORT)}
    variables |= {"RAY_CLUSTER_NAME": "sketchshape", "RAY_NODE_TYPE_NAME": group, "RAY_USAGE_STATS_KUBERAY_IN_USE": "1"}
    variables |= {"RAY_CLOUD_INSTANCE_ID": f"{group}-{number}", "RAY_DASHBOARD_ENABLE_K8S_DISK_USAGE": "1"}
    if resource["kind"] == "RayService":
        variables |= {"RAY_timeout_ms_task_wait_for_death_info": "0", "RAY_SERVE_KV_TIMEOUT_S": "5"}
        variables |= {"RAY_gcs_server_request_timeout_seconds": "5"}
    if token := token_of(resource, secrets):
        variables |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token}
    for source in container.get("envFrom", []):
        variables |= secrets[source["secretRef"]["name"]]
    variables |= {each["name"]: each["value"] for each in container.get("env", [])}

    readiness = [NODE_IS_UP]
    if resource["kind"] == "RayService" and not is_head:
        readiness += [{"httpGet": {"path": "/-/healthz", "port": PROXY_PORT}}]
    probes = [
        container.get("livenessProbe", NODE_IS_UP),
        *([container["readinessProbe"]] if "readinessProbe" in container else readiness),
    ]
    labels, volumes = template.get("metadata", {}).get("labels", {}), template["spec"].get("volumes", [])
    return Pod(f"{group}-{number}", container, volumes, labels, command, variables, probes)
