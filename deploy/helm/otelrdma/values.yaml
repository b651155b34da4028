# docs/kubernetes.md leads from "helm install" to a firing alert.

# No image is published. Build it with deploy/Dockerfile, and push it to your registry.
image:
  repository: otelrdma
  # A tag or a digest. The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# By default the agent is not root, has no capability and mounts nothing of the host.
# This adds which pod or job holds each device, the devices that were moved into pods, the host's NFS mounts and eBPF.
# The agent is then root, sees the host's processes and has CAP_SYS_ADMIN, which makes it as trusted as the node's root.
owners: false

# The readings of transceivers. The agent is then root, with CAP_NET_ADMIN.
optics: false

# The switch and port at the far end of each cable.
neighbors:
  # The agent listens for LLDP. It is then root, with CAP_NET_RAW.
  ethernet: false
  # The agent sends two queries when a link comes up. Its container is then privileged, since no other may open
  # /dev/infiniband/umad*. Read docs/topology.md first if the fabric has management keys.
  infiniband: false

# What the checks compare each node with. Without these, a node's ports are compared with each other.
expected:
  # The number of active physical ports.
  ports: 0
  # The least speed of a port, such as 400G.
  speed: ""
  # Globs, such as 28.43.*, one of which each adapter's firmware must match.
  firmware: []

# How often a node is scraped, or exports. The alerts need that at least once a minute.
intervalSeconds: 30

# What is costly and rarely moves is read only this often, which spares the adapters' firmware. A link that goes down
# still shows at once. 0 reads everything every time.
slowInterval: 2m

# Samples each port's traffic this often, from 10ms to 30s, to show its bursts. docs/sampling.md gives the cost.
peaks: 0

# The agent is in the node's network, so this port is taken on each node. If the agent is scraped, it is open on the
# node's address. Otherwise it is open on loopback, for the probe alone.
port: 9464

# TLS and basic authentication for that port.
webConfig:
  # A Secret with a web configuration file of prometheus/exporter-toolkit. All of it is mounted in /etc/otelrdma/web,
  # so it can also hold the certificate and its key.
  secretName: ""
  key: web-config.yaml
  # What the PodMonitor needs to get in. These are fields of its endpoint.
  scrape:
    scheme: https
    tlsConfig: {}
    basicAuth: {}

# Where the metrics are sent, by the agents or by the gateway. Without an endpoint, they are scraped.
otlp:
  # Such as http://collector.monitoring:4317. http:// is without TLS.
  endpoint: ""
  # grpc or http/protobuf. The default is grpc, unless the endpoint has the port 4318 or a path.
  protocol: ""

# More flags of "otelrdma run", such as --rds-peers.
extraArgs: []
# More variables, by name. Unlike flags, they also reach the commands that you run in the pod. Each is a value, or has a valueFrom:
#   OTEL_RESOURCE_ATTRIBUTES: cluster=east,team=fabric
#   OTEL_EXPORTER_OTLP_HEADERS: {valueFrom: {secretKeyRef: {name: backend, key: headers}}}
extraEnv: {}
extraVolumes: []
extraVolumeMounts: []

resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 256Mi}
nodeSelector:
  kubernetes.io/os: linux
# GPU nodes are usually tainted, and a faulty one is cordoned just when its metrics are needed.
tolerations:
  - operator: Exists
affinity: {}
priorityClassName: ""
# The agent never calls the API server. This is for clusters that grant privileges by the account.
serviceAccountName: ""
podLabels: {}
podAnnotations: {}
updateStrategy:
  type: RollingUpdate
  rollingUpdate:
    maxUnavailable: 10%

# An OpenTelemetry Collector to which all agents export. It passes everything on to otlp.endpoint, or is scraped if there is none.
gateway:
  enabled: false
  image:
    repository: otel/opentelemetry-collector-contrib
    tag: 0.165.0
    pullPolicy: IfNotPresent
  # A gateway that is scraped holds the latest values, so there can be only one of those.
  replicas: 1
  otlpPort: 4317
  metricsPort: 8889
  # More settings of the Collector's exporter, such as:
  #   headers: {Authorization: "Bearer ${env:TOKEN}"}
  exporter: {}
  extraEnv: {}
  extraVolumes: []
  extraVolumeMounts: []
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  nodeSelector:
    kubernetes.io/os: linux
  tolerations: []
  affinity: {}

# The next two are objects of the Prometheus Operator. With "auto", each is made if the cluster knows its kind.
# A Prometheus usually takes only those with certain labels: kube-prometheus-stack's wants "release: <its release>".
podMonitor:
  enabled: auto
  labels: {}
  # These come after the chart's own, which makes the node's name the instance.
  relabelings: []
  metricRelabelings: []

prometheusRule:
  enabled: auto
  labels: {}
  # The names of alerts to leave out, such as RDMAPortDown.
  disabledAlerts: []
  # Your copy of docs/runbook.md. It replaces what is before the "#" in each alert's runbook_url.
  runbookURL: ""

# A ConfigMap that Grafana's sidecar finds by its label.
dashboard:
  enabled: true
  # The default is the release's.
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}
