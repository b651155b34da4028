# As many of the chart's values as go together.
image: {repository: registry.example.com/otelrdma, tag: 7, pullPolicy: Always}
imagePullSecrets: [{name: registry}]
owners: true
optics: true
neighbors: {ethernet: true, infiniband: true}
expected: {ports: 8, speed: 400 Gb/s, firmware: [28.43.*, 28.44.*]}
intervalSeconds: 15
port: 19464
webConfig: {secretName: web}
otlp: {endpoint: "https://backend.example.com/otlp", protocol: http/protobuf}
extraArgs: [--rds-peers]
extraEnv:
  OTEL_METRIC_EXPORT_INTERVAL: 20000
  OTEL_EXPORTER_OTLP_HEADERS: {valueFrom: {secretKeyRef: {name: backend, key: headers}}}
extraVolumes: [{name: authority, configMap: {name: authority}}]
extraVolumeMounts: [{name: authority, mountPath: /etc/authority}]
resources: {limits: {cpu: 0.5}}
nodeSelector: {rdma: true}
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: gpu, operator: Exists}]}]
priorityClassName: system-node-critical
serviceAccountName: default
podLabels: {team: fabric}
podAnnotations: {ticket: 4711}
updateStrategy: {rollingUpdate: {maxUnavailable: 50}}
gateway:
  enabled: true
  replicas: 3
  exporter: {headers: {Authorization: "Bearer ${env:TOKEN}"}}
  extraEnv: {TOKEN: {valueFrom: {secretKeyRef: {name: backend, key: token}}}}
  extraVolumes: [{name: authority, configMap: {name: authority}}]
  extraVolumeMounts: [{name: authority, mountPath: /etc/authority}]
  tolerations: [{key: monitoring, operator: Exists}]
prometheusRule: {labels: {release: monitoring}}
dashboard: {annotations: {grafana_folder: Fabric}}
