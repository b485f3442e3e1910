# From the repository's root:
#   docker build -f deploy/Dockerfile --target cpu -t sketchshape:cpu .
#   docker build -f deploy/Dockerfile --target gpu -t sketchshape:gpu .
# Both hold the backbone, its CPU exports and the first weights for training, so they need no model hub.

FROM condaforge/miniforge3:25.3.1-0 AS minio
# For Compose, as MinIO's makers no longer publish an image.
RUN mamba create -y -p /opt/minio minio-server && mamba clean -ay
ENTRYPOINT ["/opt/minio/bin/minio"]

FROM condaforge/miniforge3:25.3.1-0 AS base
# Some of KubeRay's probes call wget.
RUN apt-get update && apt-get install -y --no-install-recommends make wget && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 sketchshape && install -d -o sketchshape /data /opt/cache /opt/metrics
# Ray's autoscaler also counts into PROMETHEUS_MULTIPROC_DIR, and dies if that is not there.
ENV PATH=/opt/env/bin:$PATH \
    HF_HOME=/opt/cache/huggingface \
    NUMBA_CACHE_DIR=/opt/cache/numba \
    SKETCHSHAPE_CACHE=/opt/cache/sketchshape \
    PROMETHEUS_MULTIPROC_DIR=/opt/metrics \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_SERVE_USE_GRPC_BY_DEFAULT=1 \
    RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD=0 \
    RAY_DEDUP_LOGS=0 \
    RAY_worker_niceness=0 \
    OPENBLAS_NUM_THREADS=1
# KubeRay may start Ray from a login shell, which would otherwise put conda's own Python first.
RUN echo 'export PATH=/opt/env/bin:$PATH' >> /home/sketchshape/.profile

FROM base AS cpu-environment
RUN mamba create -y -p /opt/env python=3.11 pip "pytorch-cpu>=2.9" && mamba clean -ay

FROM base AS gpu-environment
RUN CONDA_OVERRIDE_CUDA=12.9 mamba create -y -p /opt/env python=3.11 pip "pytorch-gpu>=2.9" "pytorch3d=*=cuda*" \
    && mamba clean -ay

FROM cpu-environment AS cpu
RUN --mount=target=/source,rw bash /source/deploy/install.sh
USER sketchshape
ENV HF_HUB_OFFLINE=1
CMD ["sketchshape", "serve", "--data", "/data", "--host", "0.0.0.0"]

FROM gpu-environment AS gpu
RUN --mount=target=/source,rw bash /source/deploy/install.sh
USER sketchshape
# GKE mounts the driver under /usr/local/nvidia. With the device named, finding no GPU is an error.
ENV HF_HUB_OFFLINE=1 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    PATH=$PATH:/usr/local/nvidia/bin \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    SKETCHSHAPE_DEVICE=cuda
CMD ["sketchshape", "serve", "--data", "/data", "--host", "0.0.0.0"]
