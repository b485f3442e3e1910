# For Compose. On Kubernetes, deploy/kubernetes/monitoring.yaml finds the pods.
global:
  scrape_interval: 10s
  evaluation_interval: 10s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: sketchshape
    authorization: {credentials_file: /run/secrets/metrics-key}
    static_configs:
      - targets: ["sketchshape:9464"]
