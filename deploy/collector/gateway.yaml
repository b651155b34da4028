# A fleet: agents export to these gateways, which add each pod's names and pass everything on.
# They keep no state, so any number can stand behind a load balancer. The service account needs to list and watch pods and replica sets.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:POD_IP}:4317
        keepalive:
          server_parameters:
            max_connection_age: 10m # This makes agents spread out over new gateways.
      http:
        endpoint: ${env:POD_IP}:4318

processors:
  memory_limiter:
    check_interval: 1s
    limit_percentage: 80
    spike_limit_percentage: 20
  # k8s_attributes looks only at the resource, and our pod UID is on the point. This moves it there.
  groupbyattrs:
    keys: [k8s.pod.uid]
  k8s_attributes:
    # Matching by the connection would attribute every point to the agent's own pod.
    pod_association:
      - sources: [{from: resource_attribute, name: k8s.pod.uid}]
    extract:
      metadata: [k8s.namespace.name, k8s.pod.name, k8s.job.name, k8s.statefulset.name, k8s.deployment.name]
  # The alerts and the dashboard take the instance for the host. One that is set stays, or a service's replicas would be one series.
  resource:
    attributes:
      - {key: service.instance.id, from_attribute: host.name, action: insert}
  batch:
    send_batch_size: 4000
    send_batch_max_size: 4000 # This keeps a request under 4 MiB.

exporters:
  # A backend that turns OTLP into Prometheus's series must promote k8s.pod.uid and k8s.pod.name to labels.
  otlp_grpc:
    endpoint: ${env:BACKEND_ENDPOINT}

service:
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, groupbyattrs, k8s_attributes, resource, batch]
      exporters: [otlp_grpc]
