# The service on KubeRay 1.6 or later, with an autoscaled GPU group of its own for render workers.
# docs/operations.md lists the Secrets that it refers to.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: sketchshape
spec:
  excludeHeadPodFromServeSvc: true
  # A gateway counts as running only once it is ready. The old cluster then has this long to finish its calls.
  rayClusterDeletionDelaySeconds: 120
  # Each worker group offers one custom resource, which places the deployments that ask for it.
  serveConfigV2: |
    proxy_location: Disabled
    applications:
      - name: sketchshape
        import_path: sketchshape_services.deployments.application:app
        route_prefix: null
        logging_config: {encoding: JSON, enable_access_log: false}
        deployments:
          - name: gateway
            num_replicas: 2
            ray_actor_options: {num_cpus: 2, resources: {gateway: 1}}
          - name: sketch_encoder
            max_ongoing_requests: 64
            max_queued_requests: 256
            autoscaling_config: {min_replicas: 1, max_replicas: 8, target_ongoing_requests: 16}
            user_config: {max_batch_size: 32, batch_wait_timeout_s: 0.002}
            ray_actor_options: {num_cpus: 1, num_gpus: 0.25, resources: {inference: 0.01}}
          - name: viewpoint_predictor
            max_ongoing_requests: 16
            max_queued_requests: 256
            autoscaling_config: {min_replicas: 1, max_replicas: 4, target_ongoing_requests: 4}
            user_config: {max_batch_size: 8, batch_wait_timeout_s: 0}
            ray_actor_options: {num_cpus: 1, num_gpus: 0.125, resources: {inference: 0.01}}
          - name: renderer
            max_ongoing_requests: 16
            max_queued_requests: 256
            autoscaling_config:
              min_replicas: 2
              max_replicas: 32
              target_ongoing_requests: 8
              downscale_delay_s: 300
              policy: {policy_function: "sketchshape_services.deployments.scaling:ByBacklog", policy_kwargs: {jobs_a_replica: 250}}
            user_config: {max_batch_size: 16, batch_wait_timeout_s: 0.002}
            ray_actor_options: {num_cpus: 1, num_gpus: 0.25, resources: {render: 0.01}}
          - name: embedder
            max_ongoing_requests: 16
            max_queued_requests: 256
            autoscaling_config:
              min_replicas: 1
              max_replicas: 8
              target_ongoing_requests: 6
              policy: {policy_function: "sketchshape_services.deployments.scaling:ByBacklog", policy_kwargs: {jobs_a_replica: 1000}}
            user_config: {max_batch_size: 8, batch_wait_timeout_s: 0.005}
            ray_actor_options: {num_cpus: 1, num_gpus: 0.5, resources: {inference: 0.01}}
          - name: ingest_worker
            autoscaling_config:
              min_replicas: 4
              max_replicas: 32
              downscale_delay_s: 300
              policy: {policy_function: "sketchshape_services.deployments.scaling:ByBacklog", policy_kwargs: {jobs_a_replica: 250}}
            user_config: {max_batch_size: 64}
            ray_actor_options: {num_cpus: 1, resources: {ingest: 0.01}}
          - name: index_writer
            num_replicas: 1
            ray_actor_options: {num_cpus: 1, resources: {ingest: 0.01}}
  rayClusterConfig:
    rayVersion: "2.61.0"
    # KubeRay gives the token to every pod, and sends it with the Serve config.
    authOptions: {mode: token, secretName: sketchshape-ray}
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          containers:
            - name: ray
              image: sketchshape:cpu
              env: [&everywhere {name: SKETCHSHAPE_HOST, value: 0.0.0.0}]
              envFrom: &stores [{secretRef: {name: sketchshape-stores}}]
              resources: {requests: {cpu: 2, memory: 6Gi}, limits: {cpu: 2, memory: 6Gi}}
    workerGroupSpecs:
      - groupName: gateway
        minReplicas: 2
        maxReplicas: 8
        rayStartParams: {resources: '"{\"gateway\": 1}"'}
        template:
          metadata:
            labels: {app: sketchshape, sketchshape/gateway: "true", sketchshape/metrics: "true"}
          spec:
            containers:
              - name: ray
                image: sketchshape:cpu
                env:
                  - *everywhere
                  - {name: SKETCHSHAPE_KEYS_FILE, value: /keys/keys.json}
                  - {name: SKETCHSHAPE_HTTP_PORT, value: "8090"}  # KubeRay gives 8080 to Ray's own metrics
                envFrom: *stores
                ports:
                  - {name: grpc, containerPort: 50051}
                  - {name: page, containerPort: 8090}
                  - &metrics {name: app-metrics, containerPort: 9464}
                readinessProbe: {grpc: {port: 50051}, periodSeconds: 2}
                volumeMounts: [{name: keys, mountPath: /keys, readOnly: true}]
                # Its copy of the index and its cached views take up to 70 KB of disk for each shape.
                resources: {requests: {cpu: 2, memory: 4Gi, ephemeral-storage: 10Gi}, limits: {cpu: 2, memory: 4Gi}}
            volumes: [{name: keys, secret: {secretName: sketchshape-keys}}]
      - groupName: ingest
        minReplicas: 1
        maxReplicas: 8
        rayStartParams: {resources: '"{\"ingest\": 1}"'}
        template:
          metadata:
            labels: {app: sketchshape, sketchshape/metrics: "true"}
          spec:
            containers:
              - name: ray
                image: sketchshape:cpu
                env: [*everywhere]
                envFrom: *stores
                ports: [*metrics]
                # KubeRay's own would also ask Serve's proxy, which is not used.
                readinessProbe: &node-is-up {httpGet: {path: /api/healthz, port: 52365}, periodSeconds: 5, timeoutSeconds: 2}
                resources: {requests: {cpu: 6, memory: 16Gi}, limits: {cpu: 6, memory: 16Gi}}
      - groupName: inference
        minReplicas: 1
        maxReplicas: 8
        rayStartParams: {resources: '"{\"inference\": 1}"'}
        template: &gpu-pod
          metadata:
            labels: {app: sketchshape, sketchshape/metrics: "true"}
          spec:
            tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
            containers:
              - name: ray
                image: sketchshape:gpu
                env: [*everywhere]
                envFrom: *stores
                ports: [*metrics]
                readinessProbe: *node-is-up
                resources: {requests: {cpu: 4, memory: 16Gi}, limits: {cpu: 4, memory: 16Gi, nvidia.com/gpu: 1}}
      - groupName: render
        minReplicas: 1
        maxReplicas: 8
        rayStartParams: {resources: '"{\"render\": 1}"'}
        template: *gpu-pod
