# A CPU head with GPU workers that come and go, on AWS: `ray up infra/ray-cluster.yaml`.
# Push the image of infra/Dockerfile to your registry, fill in the values in capitals, and put a
# random secret in ~/.ray/auth_token. The nodes' instance profile must reach your bucket.
cluster_name: byeglasses
max_workers: 8
idle_timeout_minutes: 5

provider: {type: aws, region: us-east-1, cache_stopped_nodes: false}
auth: {ssh_user: ubuntu}

docker:
  image: YOUR_REGISTRY/byeglasses
  container_name: byeglasses
  run_options: [--env RAY_AUTH_MODE=token, --ulimit nofile=65536:65536]

file_mounts: {~/.ray/auth_token: ~/.ray/auth_token}

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # it drives the study, and runs no trial
    node_config:
      InstanceType: m6i.2xlarge
      IamInstanceProfile: {Name: YOUR_INSTANCE_PROFILE}
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g6.2xlarge
      IamInstanceProfile: {Name: YOUR_INSTANCE_PROFILE}
      BlockDeviceMappings: *disk

# The image has everything, and Ray's defaults here would install more.
setup_commands: []
head_setup_commands: []
head_start_ray_commands:
  - ray stop
  - ray start --head --port=6379 --include-dashboard=false --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
