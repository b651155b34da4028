# Apply this in place of daemonset.yaml, not beside it. It adds who holds each device, the devices that were moved into pods,
# the host's NFS mounts, and what eBPF sees of the NFS server. CAP_SYS_ADMIN makes it as trusted as root.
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
      # Netlink names only the processes that are in the agent's own PID namespace.
      hostPID: true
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
            - {name: OTELRDMA_EBPF, value: "true"}
            - name: OTELRDMA_NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - {name: OTELRDMA_OWNERS, value: "true"}
            - {name: OTELRDMA_ROOT, value: /host}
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
            runAsUser: 0
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # SYS_PTRACE finds the pods' network namespaces. SYS_ADMIN enters them, and loads eBPF.
              add: [SYS_PTRACE, SYS_ADMIN]
            appArmorProfile:
              type: Unconfined # The default profile forbids the use of both capabilities.
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - {name: sys, mountPath: /host/sys, readOnly: true}
            - {name: proc, mountPath: /host/proc, readOnly: true}
            # The names of pods and containers are in the names of their logs. No log is opened.
            - {name: pod-logs, mountPath: /host/var/log/pods, readOnly: true}
            - {name: container-logs, mountPath: /host/var/log/containers, readOnly: true}
      volumes:
        - {name: sys, hostPath: {path: /sys}}
        - {name: proc, hostPath: {path: /proc}}
        - {name: pod-logs, hostPath: {path: /var/log/pods}}
        - {name: container-logs, hostPath: {path: /var/log/containers}}
