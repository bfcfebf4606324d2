# docs/operating/deploy.md explains these, and values.schema.json checks them.

image:
  repository: tutelage  # build deploy/Dockerfile, and push it where the cluster can pull it
  tag: ""               # the chart's appVersion if empty
  pullPolicy: IfNotPresent
imagePullSecrets: []    # [{name: my-registry}]

host: 0.0.0.0           # "::" on an IPv6 cluster
clusterDomain: cluster.local

# With either auth or tls off, the servers run with --insecure.
auth:
  enabled: true
  existingSecret: ""    # holds service-key; generated if empty
tls:
  enabled: true
  mutual: false         # callers must present a certificate signed by ca.crt
  existingSecret: ""    # holds tls.crt, tls.key and ca.crt; generated if empty
  extraNames: []        # more DNS names for the generated certificate
  days: 1825            # how long the generated certificate lasts

log:
  format: json
  level: info
otlpEndpoint: ""        # where traces go

# Each role also takes env, podAnnotations, nodeSelector, tolerations, affinity and
# priorityClassName. `env` is a map, for any other setting: {TUTELAGE_RATE_LIMIT: "500"}.
learnerState:
  replicas: 2
  autoscaling: {enabled: false, maxReplicas: 10, cpuPercent: 70}
  resources:
    requests: {cpu: 500m, memory: 256Mi}
    limits: {memory: 1Gi}
policy:
  replicas: 2
  autoscaling: {enabled: false, maxReplicas: 10, cpuPercent: 70}
  resources:
    requests: {cpu: 500m, memory: 256Mi}
    limits: {memory: 1Gi}
gateway:                # HTTP and JSON; it makes decisions as policy does
  enabled: true
  replicas: 2
  autoscaling: {enabled: false, maxReplicas: 10, cpuPercent: 70}
  resources:
    requests: {cpu: 500m, memory: 256Mi}
    limits: {memory: 1Gi}
worker:
  replicas: 1
  autoscaling: {enabled: false, maxReplicas: 4, cpuPercent: 70}
  graceSeconds: 600     # for a stopping worker to finish its refit
  resources:
    requests: {cpu: "1", memory: 1Gi}
    limits: {memory: 4Gi}
scheduler:
  refitInterval: 900    # seconds between checks for due refits
  resources:
    requests: {cpu: 20m, memory: 128Mi}
    limits: {memory: 256Mi}

# How learner-state, policy and gateway hand their callers to other pods, in seconds.
balancing:
  maxConnectionAge: 120  # callers reconnect this often, and so find new pods
  drainSeconds: 10       # a stopping pod still answers for this long
  minReadySeconds: 30    # a new pod is this old before an old one stops; outlast the DNS caches

# A CronJob that refits these courses, whether or not they are due.
refitJob:
  enabled: false
  schedule: "0 3 * * *"
  courses: []
  apiKeySecret: ""      # holds api-key, with the fit scope
  maxWait: 3600
  resources:
    requests: {cpu: 20m, memory: 128Mi}
    limits: {memory: 256Mi}

# One persistent Redis, as both store and broker. It takes the roles' scheduling keys too.
redis:
  enabled: true
  image: redis:8.8
  existingSecret: ""    # holds password, in characters that a URL allows; generated if empty
  maxMemory: 1gb        # half the limit, since rewriting the append-only file forks
  storage: 8Gi
  storageClassName: ""
  resources:
    requests: {cpu: 250m, memory: 2Gi}
    limits: {memory: 2Gi}

# In place of that, with redis.enabled false.
externalRedis:
  existingSecret: ""    # holds store-url and broker-url
  tlsSecret: ""         # mounted at /etc/tutelage/redis, for the URLs' ssl_* options

networkPolicy:
  enabled: true
  clients: [{podSelector: {}}]   # who may call the API; this namespace by default
  monitors: [{podSelector: {}}]  # who may read the metrics
  # Egress rules besides DNS and the release's own pods. If there are none, and Redis or the trace
  # collector is outside the release, egress is left open.
  egress: []

podMonitor:             # needs the Prometheus Operator
  enabled: false
  labels: {}

# OpenShift assigns the ids itself: set the three to null there.
podSecurityContext:
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
