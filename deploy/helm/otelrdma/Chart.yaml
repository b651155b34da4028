apiVersion: v2
name: otelrdma
description: Metrics, alerts and a dashboard for the RDMA devices of every node
type: application
version: 0.1.0
appVersion: 0.1.0
home: https://github.com/otelrdma/otelrdma
keywords: [rdma, infiniband, roce, opentelemetry, prometheus]
