# The service with MinIO, Milvus, Valkey, Prometheus and Grafana. docs/operations.md has the commands.
# Only gRPC, the web page and Grafana are published, and only on loopback.
name: sketchshape

services:
  sketchshape:
    image: sketchshape:cpu
    build: {context: .., dockerfile: deploy/Dockerfile, target: cpu}
    init: true
    restart: unless-stopped
    stop_grace_period: 1m
    shm_size: 1gb
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8080:8080"]
    volumes: ["service:/data"]
    environment:
      SKETCHSHAPE_S3_URL: http://minio:9000
      SKETCHSHAPE_S3_ACCESS_KEY: sketchshape
      SKETCHSHAPE_S3_SECRET_KEY: ${MINIO_PASSWORD:?run make deploy/.env}
      SKETCHSHAPE_VALKEY_URL: valkey://:${VALKEY_PASSWORD:?run make deploy/.env}@valkey:6379
      SKETCHSHAPE_MILVUS_URL: http://milvus:19530
      SKETCHSHAPE_METRICS_KEY: ${METRICS_PASSWORD:?run make deploy/.env}
    depends_on:
      minio: {condition: service_started}
      valkey: {condition: service_started}
      milvus: {condition: service_healthy}

  minio:
    image: sketchshape-minio
    build: {context: .., dockerfile: deploy/Dockerfile, target: minio}
    command: server /data
    restart: unless-stopped
    volumes: ["minio:/data"]
    environment:
      MINIO_ROOT_USER: sketchshape
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD:?run make deploy/.env}
      MINIO_UPDATE: "off"

  valkey:
    image: valkey/valkey:8.1
    command: valkey-server --appendonly yes --appendfsync always --requirepass ${VALKEY_PASSWORD:?run make deploy/.env}
    restart: unless-stopped
    volumes: ["valkey:/data"]

  milvus:
    image: milvusdb/milvus:v2.6.4
    command: milvus run standalone
    restart: unless-stopped
    volumes: ["milvus:/var/lib/milvus", "./etcd.yaml:/milvus/configs/etcd.yaml:ro"]
    environment:
      DEPLOY_MODE: STANDALONE
      ETCD_USE_EMBED: "true"
      ETCD_DATA_DIR: /var/lib/milvus/etcd
      ETCD_CONFIG_PATH: /milvus/configs/etcd.yaml
      COMMON_STORAGETYPE: local
    healthcheck: {test: ["CMD", "curl", "-f", "http://localhost:9091/healthz"], interval: 5s, start_period: 2m}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    secrets: [metrics-key]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run make deploy/.env}
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/sketchshape.yaml:ro
      - ./grafana/latency.json:/var/lib/grafana/dashboards/latency.json:ro

secrets: {metrics-key: {environment: METRICS_PASSWORD}}
volumes: {service: {}, minio: {}, valkey: {}, milvus: {}, prometheus: {}}
