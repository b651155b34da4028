optics: true
neighbors: {ethernet: true}
# Nothing is sent there. The test puts its own receiver in this one's place.
otlp: {endpoint: "http://collector.invalid:4317"}
intervalSeconds: 1
expected: {ports: 2, speed: 400G}
extraArgs: [--devices, mlx5_0]
