# CypherFix on AWS, for `ray up`. Replace the three values that say REPLACE, and build the wheel:
# docs/clusters.md has the steps. This file is copied to the head node, so put no secret in it.
cluster_name: cypherfix
max_workers: 20
idle_timeout_minutes: 5

# `ray up` takes the token in ~/.ray/auth_token, making one if need be, to every node.
auth_mode: token

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false  # a stopped node's disk would keep its copies of your repositories

auth:
  ssh_user: ubuntu

head_node_type: head

# A fix session claims 128 MiB of `memory` and no CPU, so `memory` is what sets the sessions on a
# node and makes the cluster grow. What is not offered here is left for builds and tests.
available_node_types:
  head:
    resources: {memory: 1073741824}  # 8 sessions
    node_config: &node
      InstanceType: m6i.2xlarge
      ImageId: ami-REPLACE  # Ubuntu 24.04. Ray's default has too old a Python.
      # Every node type must name a group. To one that Ray makes, it adds SSH from anywhere,
      # whatever `provider.security_group` says.
      SecurityGroupIds: [sg-REPLACE]
      MetadataOptions: {HttpTokens: required, HttpPutResponseHopLimit: 1}
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}

  cpu:
    min_workers: 0
    max_workers: 20
    resources: {memory: 8589934592}  # 64 sessions
    node_config: *node

  # For the self-hosted model. Raise max_workers to use it, and see head_setup_commands.
  gpu:
    min_workers: 0
    max_workers: 0
    resources: {GPU: 1, memory: 1048576}  # too little for a session, so none starts such a node
    node_config:
      <<: *node
      InstanceType: g6e.2xlarge
      ImageId: ami-REPLACE-gpu  # Ubuntu 24.04 with NVIDIA's driver and CUDA Toolkit

file_mounts:
  ~/wheel: ./dist

setup_commands:
  - cloud-init status --wait || true  # it holds apt's lock on a new machine
  - sudo apt-get update
  - sudo DEBIAN_FRONTEND=noninteractive apt-get install -y bubblewrap git python3-venv ripgrep
  # Ubuntu lets a program make user namespaces only if its profile says so.
  - >-
    echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }'
    | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser --replace /etc/apparmor.d/bwrap
  - bwrap --unshare-all --ro-bind / / true
  - python3 -m venv ~/venv
  - ~/venv/bin/pip install --force-reinstall --no-deps ~/wheel/cypherfix-*.whl
  - ~/venv/bin/pip install ~/wheel/cypherfix-*.whl
  # vLLM compiles GPU code as it starts. Ubuntu's own nvcc is too old, so the image must bring one.
  - >-
    if command -v nvidia-smi; then /usr/local/cuda/bin/nvcc --version
    && sudo DEBIAN_FRONTEND=noninteractive apt-get install -y build-essential ninja-build python3-dev
    && ~/venv/bin/pip install "$(ls ~/wheel/cypherfix-*.whl)[vllm]"; fi
  - sudo ln -sf ~/venv/bin/cypherfix ~/venv/bin/ray ~/venv/bin/serve /usr/local/bin/
  - echo 'export RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=' | sudo tee /etc/profile.d/ray.sh

# With the self-hosted model, the head needs the extra too:
#   - ~/venv/bin/pip install "$(ls ~/wheel/cypherfix-*.whl)[vllm]"
head_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1
    --metrics-export-port=8080 --autoscaling-config=~/ray_bootstrap_config.yaml
    --disable-usage-stats

worker_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --metrics-export-port=8080
    --disable-usage-stats
