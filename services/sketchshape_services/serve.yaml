# The application on one machine. `sketchshape serve` copies this file to its data folder, and applies that
# copy whenever it changes. deploy/kubernetes/rayservice.yaml has the same deployments, sized for GPUs.
#
# The CPU shares are small so that everything fits on a laptop; they place replicas, and do not limit them.
# Niceness lets searches go first where a machine runs both them and ingest.
# A deployment with the policy ByBacklog gets a replica for each `jobs_a_replica` that wait, within its bounds.
proxy_location: Disabled
applications:
  - name: sketchshape
    import_path: sketchshape_services.deployments.application:app
    route_prefix: null
    logging_config: {encoding: JSON, enable_access_log: false}
    deployments:
      - name: gateway
        num_replicas: 1
        ray_actor_options: {num_cpus: 0.05}
      - name: sketch_encoder
        num_replicas: 1
        max_ongoing_requests: 16
        max_queued_requests: 64
        graceful_shutdown_wait_loop_s: 0.5
        user_config: {max_batch_size: 8, batch_wait_timeout_s: 0}
        ray_actor_options: {num_cpus: 0.05, num_gpus: 0}
      - name: viewpoint_predictor
        num_replicas: 1
        max_ongoing_requests: 8
        max_queued_requests: 64
        graceful_shutdown_wait_loop_s: 0.5
        user_config: {max_batch_size: 8, batch_wait_timeout_s: 0}
        ray_actor_options: {num_cpus: 0.05, num_gpus: 0}
      - name: renderer
        autoscaling_config:
          min_replicas: 1
          max_replicas: 2
          target_ongoing_requests: 4
          downscale_delay_s: 120
          policy: {policy_function: "sketchshape_services.deployments.scaling:ByBacklog", policy_kwargs: {jobs_a_replica: 200}}
        max_ongoing_requests: 4
        max_queued_requests: 64
        user_config: {max_batch_size: 1, batch_wait_timeout_s: 0, niceness: 10}
        ray_actor_options: {num_cpus: 0.05, num_gpus: 0}
      - name: embedder
        num_replicas: 1
        max_ongoing_requests: 4
        max_queued_requests: 64
        graceful_shutdown_wait_loop_s: 0.5
        user_config: {max_batch_size: 1, batch_wait_timeout_s: 0, niceness: 10}
        ray_actor_options: {num_cpus: 0.05, num_gpus: 0}
      - name: ingest_worker
        num_replicas: 1
        graceful_shutdown_wait_loop_s: 0.5
        user_config: {max_batch_size: 1, niceness: 10}
        ray_actor_options: {num_cpus: 0.05}
      - name: index_writer
        num_replicas: 1
        graceful_shutdown_wait_loop_s: 0.5
        ray_actor_options: {num_cpus: 0.05}
