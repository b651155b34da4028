# node-problem-detector's image, with otelrdma and its monitor added. Build otelrdma's own image first, with deploy/Dockerfile.
# docker build -t node-problem-detector-otelrdma:0.1.0 deploy/node-problem-detector
ARG OTELRDMA=otelrdma:0.1.0
ARG DETECTOR=registry.k8s.io/node-problem-detector/node-problem-detector:v0.8.19
FROM $OTELRDMA AS binary

FROM $DETECTOR
COPY --from=binary /otelrdma /usr/bin/otelrdma
# The DaemonSet's ConfigMap hides /config.
COPY otelrdma-monitor.json /etc/otelrdma/
