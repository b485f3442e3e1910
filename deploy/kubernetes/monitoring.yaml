# For the Prometheus Operator. The rules are those of deploy/prometheus/alerts.yml.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: sketchshape
spec:
  jobLabel: app
  selector:
    matchLabels: {sketchshape/metrics: "true"}
  podMetricsEndpoints:
    - port: app-metrics
      interval: 10s
      # Without this key a scrape sees only the default library.
      authorization: {credentials: {name: sketchshape-stores, key: SKETCHSHAPE_METRICS_KEY, optional: true}}
