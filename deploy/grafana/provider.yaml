apiVersion: 1
providers:
  - name: sketchshape
    options: {path: /var/lib/grafana/dashboards}
