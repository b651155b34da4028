owners: true
neighbors: {infiniband: true}
# Nothing is sent there. The test puts its own receiver in this one's place.
otlp: {endpoint: "http://collector.invalid:4317"}
intervalSeconds: 1
# The stand-in cannot describe its queue pairs.
extraArgs: [--devices, cabled0, --ebpf=false, --without-metrics, rdma.owner.*]
