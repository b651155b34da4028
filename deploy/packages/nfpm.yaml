# Used by scripts/dist.sh, from inside an archive's directory.
name: otelrdma
arch: ${ARCH}
version: ${VERSION}
section: net
maintainer: The otelrdma authors
description: OpenTelemetry metrics for everything Linux knows about RDMA
license: Apache-2.0
contents:
  - {src: otelrdma, dst: /usr/bin/otelrdma}
  - {src: deploy/systemd/otelrdma.env, dst: /etc/default/otelrdma, type: config|noreplace, file_info: {mode: 0640}} # it may get a token
  - {src: deploy/systemd/*.service, dst: /usr/lib/systemd/system/}
  - {src: deploy/systemd/enable-optional-counters, dst: /usr/libexec/otelrdma/enable-optional-counters}
  - {src: deploy/systemd/*.conf, dst: /usr/share/otelrdma/}
  - {src: deploy/systemd/*.rules, dst: /usr/share/otelrdma/}
  - {src: deploy/systemd/web-config.yaml, dst: /usr/share/otelrdma/web-config.yaml}
  - {src: deploy/slurm/slurm-gate, dst: /usr/libexec/otelrdma/slurm-gate, file_info: {mode: 0755}}
  - {src: deploy/slurm/slurm.conf, dst: /usr/share/otelrdma/slurm.conf}
  - {src: deploy/node-problem-detector/*, dst: /usr/share/otelrdma/node-problem-detector/}
  - {src: deploy/prometheus/*.yaml, dst: /usr/share/otelrdma/}
  - {src: deploy/collector/prometheus.yaml, dst: /usr/share/otelrdma/collector/prometheus.yaml}
  - {src: deploy/grafana/dashboard.json, dst: /usr/share/otelrdma/dashboard.json}
  - {src: completions/otelrdma.bash, dst: /usr/share/bash-completion/completions/otelrdma}
  - {src: completions/otelrdma.fish, dst: /usr/share/fish/vendor_completions.d/otelrdma.fish}
  - {src: completions/otelrdma.zsh, dst: /usr/share/zsh/vendor-completions/_otelrdma, packager: deb}
  - {src: completions/otelrdma.zsh, dst: /usr/share/zsh/site-functions/_otelrdma, packager: rpm}
  - {src: docs/*.md, dst: /usr/share/doc/otelrdma/}
  - {src: LICENSE, dst: /usr/share/doc/otelrdma/copyright}
scripts:
  postinstall: deploy/packages/postinstall
  preremove: deploy/packages/preremove
