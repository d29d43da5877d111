# An install needs kafka.brokers, redis.url, auth.existingSecret, and either tls.existingSecret or
# tls.enabled=false. Every existingSecret names a Secret in the release's namespace.

image:
  # No image is published: build the Dockerfile and push it to your registry.
  repository: statekeel
  # Default: the chart's appVersion.
  tag: ""
  # sha256:…, which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

nameOverride: ""
fullnameOverride: ""

auth:
  # Holds the file that `statekeel token create` writes. Changes apply without a restart.
  existingSecret: ""
  key: tokens.json

tls:
  # HTTPS on every pod's port. With false, tokens and data cross the pod network in the clear.
  enabled: true
  # Holds tls.crt and tls.key. Changes apply without a restart.
  existingSecret: ""

kafka:
  # HOST:PORT, as a list or with commas between.
  brokers: []
  # false trusts three replicas instead of a sync for each append.
  flush: true
  tls:
    # Implied by either Secret below. Alone, it trusts the usual authorities.
    enabled: false
    ca: { existingSecret: "", key: ca.crt }
    client: { existingSecret: "", certKey: tls.crt, keyKey: tls.key }
  sasl:
    # plain, scram-sha-256 or scram-sha-512.
    mechanism: ""
    user: ""
    password: { existingSecret: "", key: password }

redis:
  # A URL with a password is put in a Secret of the chart's own. To keep it out of Helm's values too,
  # leave this empty and give existingSecret, which holds the whole URL.
  url: ""
  existingSecret: ""
  key: url
  sentinelPassword: { existingSecret: "", key: password }
  # For a rediss URL.
  tls:
    ca: { existingSecret: "", key: ca.crt }
    client: { existingSecret: "", certKey: tls.crt, keyKey: tls.key }

# The server's own settings. An empty one keeps the server's default.
store:
  # The prefix of topics and Redis keys. Releases that share it are one store.
  namespace: statekeel
  # Fixed when the store is created. Default: one for each broker.
  partitions: ""
  maxEnvelopeBytes: ""
  # An age is a number with s, m, h, d or w.
  eraseWithin: ""
  # [KIND=]AGE, such as [90d, manifest=7d].
  retainHistory: []
  retainTasks: ""
  retainCalls: ""
  # Kinds of key that keep no history, besides cred, which never does.
  latestOnly: []

logLevel: info

# The family of the pods' first address: IPv4 or IPv6.
ipFamily: IPv4

# A role also takes nodeSelector, tolerations, affinity and topologySpreadConstraints, which replace
# the shared ones below. A process uses one core at most, so add replicas rather than cores.
api:
  replicas: 2
  port: 8080
  # How long a stopping pod serves on, while the Service and load balancers drop it.
  stopDelaySeconds: 10
  resources:
    requests: { cpu: 250m, memory: 256Mi }
    limits: { memory: 1Gi }
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 10
    # A percentage of the CPU request.
    targetCPUUtilizationPercentage: 200

writer:
  replicas: 2
  port: 8080
  resources:
    requests: { cpu: 250m, memory: 256Mi }
    limits: { memory: 1Gi }

projector:
  replicas: 2
  port: 8080
  resources:
    requests: { cpu: 250m, memory: 256Mi }
    limits: { memory: 1Gi }

# One pod with every role and no Kafka or Redis; see values-embedded.yaml. It takes its port and
# resources from api.
embedded:
  enabled: false
  persistence:
    existingClaim: ""
    size: 10Gi
    # Default: the cluster's. It must give a block device, not a network file system.
    storageClass: ""

service:
  type: ClusterIP
  port: 8080
  annotations: {}

# Routes /v1, /mcp, /console and /openapi.json, and keeps /metrics and the probes inside the cluster.
# With tls.enabled, the controller must speak HTTPS to the pods.
ingress:
  enabled: false
  className: ""
  host: ""
  # The certificate that the controller serves. Default: the controller's own.
  existingSecret: ""
  annotations: {}

# Limits what reaches the pods: clients reach the APIs, and only the APIs reach the writers.
networkPolicy:
  enabled: false
  # NetworkPolicy peers. The default is every pod of this namespace. Add your Ingress controller.
  clients:
    - podSelector: {}
  # Peers that may reach every role, to scrape /metrics.
  monitoring: []

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
  # With tls.enabled. Default: trust ca.crt of tls.existingSecret, and expect the Service's name.
  tlsConfig: {}

otel:
  # An OTLP receiver, such as http://collector.monitoring:4318. Other OTEL_* variables go in extraEnv.
  endpoint: ""
  # http/protobuf, http/json or grpc.
  protocol: ""
  # Holds NAME=VALUE,… for the receiver's headers.
  headers: { existingSecret: "", key: headers }

# For each role. The embedded pod has none.
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# The pods never call Kubernetes, and mount no token for it.
serviceAccount:
  create: true
  name: ""
  annotations: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }

securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Default: each role prefers to spread over nodes and zones.
topologySpreadConstraints: []

extraEnv: []
extraVolumes: []
extraVolumeMounts: []

test:
  # With a token that may write test.key, `helm test` also stores a value and reads it back.
  token: { existingSecret: "", key: token }
  key: helm-test/smoke/run/1
