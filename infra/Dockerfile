# One image for Ray's nodes and for the MLflow server. From the repository's root:
#   docker build -f infra/Dockerfile -t byeglasses .
# torch's wheels bring CUDA's libraries, so the base image need only let a GPU in.
FROM nvidia/cuda:13.0.1-base-ubuntu24.04

# Ray's cluster launcher needs rsync and ssh, KubeRay's probes wget, and train.compile g++.
RUN apt-get update \
    && apt-get install -y --no-install-recommends g++ git make openssh-client python3-dev python3-venv rsync wget \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/byeglasses
COPY . .
RUN UV_NO_CACHE=1 make install

ENV PATH=/opt/byeglasses/.venv/bin:$PATH \
    MLFLOW_DISABLE_TELEMETRY=true \
    RAY_USAGE_STATS_ENABLED=0 \
    DVC_NO_ANALYTICS=1
# With this file in its HOME, a Ray head sends no requests to cloud metadata addresses.
RUN echo '{}' > /root/ray_bootstrap_config.yaml
WORKDIR /workspace
