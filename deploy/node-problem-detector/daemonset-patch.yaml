# A patch for the DaemonSet in node-problem-detector's repository, deployment/node-problem-detector.yaml:
# kubectl -n kube-system patch daemonset node-problem-detector --patch-file daemonset-patch.yaml
spec:
  template:
    spec:
      # Port counters, netdevs and RDS all belong to the host's network namespace.
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      containers:
        - name: node-problem-detector
          image: node-problem-detector-otelrdma:0.1.0 # Build it with the Dockerfile here, and push it to your registry.
          # That DaemonSet has its own flags in "command". If yours has them in "args", repeat them here.
          args: [--config.custom-plugin-monitor=/etc/otelrdma/otelrdma-monitor.json]
          # A plugin inherits these. Add the agent's OTELRDMA_* settings, so that the metric and the condition agree.
          env:
            - {name: OTELRDMA_ROOT, value: /host}
          resources:
            # That DaemonSet's limit of 10m would throttle the check, which could then miss its deadline.
            limits: {cpu: null, memory: 256Mi}
          volumeMounts:
            - {name: host-sys, mountPath: /host/sys, readOnly: true}
            - {name: host-proc, mountPath: /host/proc, readOnly: true}
            # The check looks whether each device has its node in /dev/infiniband.
            - {name: host-dev, mountPath: /host/dev, readOnly: true}
      volumes:
        - {name: host-sys, hostPath: {path: /sys}}
        - {name: host-proc, hostPath: {path: /proc}}
        - {name: host-dev, hostPath: {path: /dev}}
