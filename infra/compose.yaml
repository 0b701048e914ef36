# MLflow with PostgreSQL and S3-compatible storage, on loopback. There are no default passwords:
# set the three variables below, in the environment or in infra/.env, to letters and digits.
name: byeglasses

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?choose a key for the storage}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?choose a secret for the storage}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mlflow]
      interval: 3s
      retries: 20

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: server -dir=/data -s3 -master.volumeSizeLimitMB=1024 -volume.max=0
    environment: *s3-keys
    volumes: [s3:/data]
    ports: ["127.0.0.1:8333:8333"]

  bucket:
    image: byeglasses
    build: {context: .., dockerfile: infra/Dockerfile}
    pull_policy: build
    restart: on-failure  # until the storage is up
    command:
      - python
      - -c
      - import s3fs; s3fs.S3FileSystem().makedirs("byeglasses", exist_ok=True)
    environment: &s3-client
      <<: *s3-keys
      AWS_ENDPOINT_URL: http://s3:8333
      AWS_DEFAULT_REGION: us-east-1
      AWS_EC2_METADATA_DISABLED: "true"
    depends_on: [s3]

  mlflow:
    image: byeglasses
    pull_policy: never
    restart: unless-stopped
    command: >-
      mlflow server --host 0.0.0.0 --artifacts-destination s3://byeglasses/mlflow
      --allowed-hosts mlflow:5000,localhost:5000,127.0.0.1:5000
    environment:
      <<: *s3-client
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://mlflow:${POSTGRES_PASSWORD:?choose a password for the database}@postgres/mlflow
    ports: ["127.0.0.1:5000:5000"]
    depends_on:
      postgres: {condition: service_healthy}
      bucket: {condition: service_started}

volumes:
  postgres:
  s3:
