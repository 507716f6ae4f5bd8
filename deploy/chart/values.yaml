image:
  # Required: where you pushed what scripts/build-server-image made.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 3
# Replicas, by ordinal, that take no new sandboxes. One must be closed before it can be removed.
closed: []

# Where clients reach the Service, with no path. Links and OAuth use it.
# Default: the Service's address inside the cluster.
publicUrl: ""

# Your own config.toml. The chart adds its keys to it.
config: ""

# Accounts that get a token from the Secret, under the key token-ACCOUNT.
accounts: [admin]
# A Secret of yours with those keys and cluster-key, in place of a generated one.
existingSecret: ""

backup:
  # s3://BUCKET/PREFIX. Without it, a replica that loses its volume loses its sandboxes.
  url: ""
  endpoint: ""
  region: ""
  # A Secret with the keys access-key-id and secret-access-key.
  credentialsSecret: ""

# For each replica with all its sandboxes, which start to hibernate at four fifths of the memory limit.
resources:
  requests:
    cpu: "2"
  limits:
    memory: 16Gi

# Kubernetes does not let an upgrade change these.
storage:
  size: 100Gi
  # It must give ext4, XFS or Btrfs. Default: the cluster's.
  className: ""

service:
  type: ClusterIP
  port: 8420
  annotations: {}
# Listen on IPv6 too, as a cluster without IPv4 needs.
ipv6: false

stopping:
  # For the Service to stop sending requests to the pod.
  delaySeconds: 5
  # For running steps to end. Then they are interrupted.
  drainSeconds: 30
  # For hibernating every sandbox and copying it to the bucket. The pod ends as soon as that is done.
  hibernateSeconds: 600
# How long a start may take, with unpacking images and restoring records.
startupSeconds: 1800
# How long a restarted replica must serve before an upgrade stops the next.
minReadySeconds: 10

networkPolicy:
  enabled: true
  # Who may reach the clients' port, as a NetworkPolicy's `from`. Default: anyone.
  clients: []

# For what `config` refers to: secrets, certificates, runs.
env: []
volumes: []
volumeMounts: []

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
# Default: replicas prefer different nodes.
affinity: {}
