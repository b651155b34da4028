# This gives the agent the least that it needs: it is not root, has no capability, and mounts nothing of the host.
# It reads everything but the host's NFS mounts, which only root may see; daemonset-owners.yaml has those too.
# Given an endpoint, the chart in deploy/helm makes the same pod, and also the alerts and the dashboard.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: otelrdma
  labels:
    app.kubernetes.io/name: otelrdma
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: otelrdma
  template:
    metadata:
      labels:
        app.kubernetes.io/name: otelrdma
    spec:
      # Port counters, netdevs, RDS and SDP all belong to the host's network namespace.
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: otelrdma
          image: otelrdma:0.1.0 # Build it with deploy/Dockerfile, and push it to your registry.
          imagePullPolicy: IfNotPresent
          args: [run, "--listen=127.0.0.1:9464", --slow-interval=2m]
          env:
            - name: OTELRDMA_NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: OTEL_EXPORTER_OTLP_ENDPOINT
              value: http://otel-gateway:4317
            - name: OTEL_METRIC_EXPORT_INTERVAL
              value: "60000" # The alerts need an export at least once a minute.
          livenessProbe:
            httpGet: {host: 127.0.0.1, port: 9464, path: /healthz}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            runAsGroup: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
