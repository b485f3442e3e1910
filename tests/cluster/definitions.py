"""The custom resources that the manifests use, abridged to the fields that they may set.

The published definitions are in no package. To use them instead, name a folder of them in SKETCHSHAPE_TEST_CRDS.
"""

TEXT, WHOLE, TRUTH = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}
TEXTS = {"type": "object", "additionalProperties": TEXT}
POD = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}  # a test has the server judge it as a pod


def having(*required, **fields):
    return {"type": "object", "properties": fields, "required": list(required)}


def several(item):
    return {"type": "array", "items": item}


def one_of(*choices):
    return TEXT | {"enum": list(choices)}


GROUP = {"rayStartParams": TEXTS, "template": POD}
COUNTS = dict.fromkeys(["replicas", "minReplicas", "maxReplicas"], WHOLE)
CLUSTER = having(
    "headGroupSpec",
    rayVersion=TEXT,
    enableInTreeAutoscaling=TRUTH,
    authOptions=having(mode=one_of("disabled", "token"), secretName=TEXT),
    headGroupSpec=having("template", **GROUP),
    workerGroupSpecs=several(having("groupName", "template", groupName=TEXT, **GROUP, **COUNTS)),
)
TLS = having(mode=one_of("Terminate", "Passthrough"), certificateRefs=several(having("name", name=TEXT)))
LISTENER = having("name", "port", "protocol", name=TEXT, hostname=TEXT, port=WHOLE, protocol=TEXT, tls=TLS)
PARENTS = several(having("name", name=TEXT, sectionName=TEXT))
BACKENDS = several(having("name", name=TEXT, port=WHOLE))
TIMEOUTS = having(request=TEXT | {"pattern": "^([0-9]{1,5}(h|m|s|ms)){1,4}$"})
SECRET = having("key", name=TEXT, key=TEXT, optional=TRUTH)
SPECS = {
    "ray.io": {
        "RayService": having(
            serveConfigV2=TEXT,
            excludeHeadPodFromServeSvc=TRUTH,
            rayClusterDeletionDelaySeconds=WHOLE,
            rayClusterConfig=CLUSTER,
        ),
        "RayJob": having(entrypoint=TEXT, shutdownAfterJobFinishes=TRUTH, rayClusterSpec=CLUSTER),
    },
    "gateway.networking.k8s.io": {
        "Gateway": having("gatewayClassName", "listeners", gatewayClassName=TEXT, listeners=several(LISTENER)),
        "GRPCRoute": having(parentRefs=PARENTS, rules=several(having(backendRefs=BACKENDS))),
        "HTTPRoute": having(parentRefs=PARENTS, rules=several(having(backendRefs=BACKENDS, timeouts=TIMEOUTS))),
    },
    "monitoring.coreos.com": {
        "PodMonitor": having(
            "selector",
            jobLabel=TEXT,
            selector=having(matchLabels=TEXTS),
            podMetricsEndpoints=several(having(port=TEXT, interval=TEXT, authorization=having(credentials=SECRET))),
        )
    },
}


def definitions():
    for group, kinds in SPECS.items():
        for kind, spec in kinds.items():
            version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": having(spec=spec)}}
            names = {"kind": kind, "plural": f"{kind.lower()}s"}
            yield {
                "apiVersion": "apiextensions.k8s.io/v1",
                "kind": "CustomResourceDefinition",
                "metadata": {
                    "name": f"{names['plural']}.{group}",
                    "annotations": {"api-approved.kubernetes.io": "unapproved"},
                },
                "spec": {"group": group, "scope": "Namespaced", "names": names, "versions": [version]},
            }
