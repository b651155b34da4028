version: "2"
run:
  timeout: 15m
linters:
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      check-type-assertions: true
    misspell:
      ignore-rules: [exportfs]
    revive:
      rules:
        - {name: exported}
        - {name: package-comments}
        - {name: unused-parameter}
        - {name: indent-error-flow}
        - {name: error-strings}
    # Which folder may import what; docs/architecture.md has the reasons.
    depguard:
      rules:
        # The readers and all below them know nothing of metrics or OpenTelemetry.
        host:
          files: ["**/readers/**", "**/internal/{host,netlink,nldev,devlink,netdev,transceiver,neighbor,bpf,recording,redact,root,fault,text,cgroup,topology}/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/cilium/ebpf
            - golang.org/x/sys
            - github.com/otelrdma/otelrdma/readers
            - github.com/otelrdma/otelrdma/internal/bpf
            - github.com/otelrdma/otelrdma/internal/cgroup
            - github.com/otelrdma/otelrdma/internal/fault
            - github.com/otelrdma/otelrdma/internal/host
            - github.com/otelrdma/otelrdma/internal/netdev
            - github.com/otelrdma/otelrdma/internal/netlink
            - github.com/otelrdma/otelrdma/internal/nldev
            - github.com/otelrdma/otelrdma/internal/recording
            - github.com/otelrdma/otelrdma/internal/redact
            - github.com/otelrdma/otelrdma/internal/root
            - github.com/otelrdma/otelrdma/internal/text
            - github.com/otelrdma/otelrdma/internal/topology
            - github.com/otelrdma/otelrdma/internal/transceiver
        # The catalogue stands alone.
        semconv:
          files: ["**/semconv/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - go.opentelemetry.io/otel/attribute
        # The scheduler knows no metric and no device.
        schedule:
          files: ["**/internal/schedule/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
        # The arithmetic needs no lock, no context and no file.
        series:
          files: ["**/internal/{burst,series}/**", "!$test"]
          list-mode: strict
          allow:
            - cmp
            - math
            - slices
            - time
            - go.opentelemetry.io/otel/attribute
            - github.com/otelrdma/otelrdma/semconv
            - github.com/otelrdma/otelrdma/internal/text
        # The engine knows no family and no output.
        collect:
          files: ["**/internal/collect/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/otelrdma/otelrdma/readers$
            - github.com/otelrdma/otelrdma/semconv
            - github.com/otelrdma/otelrdma/internal/fault
            - github.com/otelrdma/otelrdma/internal/host
            - github.com/otelrdma/otelrdma/internal/root
            - github.com/otelrdma/otelrdma/internal/schedule
            - github.com/otelrdma/otelrdma/internal/series
        # The library links every family, so a family imports no output and no tool.
        family:
          files: ["**/internal/family/**", "**/internal/{check,rates,snapshot}/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - go.opentelemetry.io/otel/attribute
            - github.com/otelrdma/otelrdma/readers
            - github.com/otelrdma/otelrdma/semconv
            - github.com/otelrdma/otelrdma/internal/burst
            - github.com/otelrdma/otelrdma/internal/cgroup
            - github.com/otelrdma/otelrdma/internal/check
            - github.com/otelrdma/otelrdma/internal/collect
            - github.com/otelrdma/otelrdma/internal/devlink
            - github.com/otelrdma/otelrdma/internal/family
            - github.com/otelrdma/otelrdma/internal/fault
            - github.com/otelrdma/otelrdma/internal/host
            - github.com/otelrdma/otelrdma/internal/neighbor
            - github.com/otelrdma/otelrdma/internal/netdev
            - github.com/otelrdma/otelrdma/internal/nldev
            - github.com/otelrdma/otelrdma/internal/rates
            - github.com/otelrdma/otelrdma/internal/redact
            - github.com/otelrdma/otelrdma/internal/schedule
            - github.com/otelrdma/otelrdma/internal/series
            - github.com/otelrdma/otelrdma/internal/snapshot
            - github.com/otelrdma/otelrdma/internal/text
            - github.com/otelrdma/otelrdma/internal/topology
            - github.com/otelrdma/otelrdma/internal/transceiver
        # The library needs the API of OpenTelemetry, and not its SDK.
        instrument:
          files: ["**/instrument/*.go", "**/internal/observe/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - go.opentelemetry.io/otel$
            - go.opentelemetry.io/otel/attribute
            - go.opentelemetry.io/otel/metric
            - github.com/otelrdma/otelrdma/semconv
            - github.com/otelrdma/otelrdma/internal/collect
            - github.com/otelrdma/otelrdma/internal/family/families
            - github.com/otelrdma/otelrdma/internal/family/flow
            - github.com/otelrdma/otelrdma/internal/observe
            - github.com/otelrdma/otelrdma/internal/series
            - github.com/otelrdma/otelrdma/internal/version
        # The Producer needs the SDK, and no exporter.
        produce:
          files: ["**/instrument/histogram/**", "**/internal/{produce,starttime}/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - go.opentelemetry.io/otel/attribute
            - go.opentelemetry.io/otel/sdk
            - github.com/otelrdma/otelrdma/instrument
            - github.com/otelrdma/otelrdma/semconv
            - github.com/otelrdma/otelrdma/internal/collect
            - github.com/otelrdma/otelrdma/internal/observe
            - github.com/otelrdma/otelrdma/internal/produce
            - github.com/otelrdma/otelrdma/internal/starttime
            - github.com/otelrdma/otelrdma/internal/version
        # The Gatherer needs Prometheus's data model, and of the SDK only the resource.
        gather:
          files: ["**/internal/gather/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/prometheus/client_model/go
            - github.com/prometheus/otlptranslator
            - go.opentelemetry.io/otel/attribute
            - go.opentelemetry.io/otel/sdk/resource
            - google.golang.org/protobuf/types/known/timestamppb
            - github.com/otelrdma/otelrdma/semconv
            - github.com/otelrdma/otelrdma/internal/collect
            - github.com/otelrdma/otelrdma/internal/version
        # The agent and the receiver take their points straight from the engine.
        outputs:
          files: ["**/receiver/*.go", "**/internal/agent/**", "!$test"]
          deny:
            - {pkg: github.com/otelrdma/otelrdma/instrument, desc: no instrument is in between}
            - {pkg: github.com/otelrdma/otelrdma/internal/observe, desc: no instrument is in between}
            - {pkg: github.com/otelrdma/otelrdma/readers, desc: only the families read}
        receiver:
          files: ["**/receiver/*.go", "**/internal/starttime/**", "!$test"]
          deny:
            - {pkg: go.opentelemetry.io/otel/sdk, desc: the receiver fills pdata itself}
        # The tools learn of the families from their descriptors.
        tools:
          files: ["**/internal/tools/**", "**/cmd/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/otelrdma/otelrdma/internal/family/families
          deny:
            - {pkg: github.com/otelrdma/otelrdma/internal/family/, desc: a tool knows no single family}
            - {pkg: github.com/otelrdma/otelrdma/readers/, desc: only the families read}
        programs:
          files: ["**/{cmd,instrument,internal,readers,receiver}/**", "!**/internal/child/**", "!$test"]
          deny:
            - {pkg: os/exec, desc: no program is run but for the command's own child}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, text: "Shutdown. is not checked"}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/otelrdma/otelrdma]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
