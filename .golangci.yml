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
        readers:
          files: ["**/readers/**", "**/internal/{host,nldev,bpf,recording,root,fault,text,cgroup,topology}/**", "!$test"]
          deny:
            - {pkg: go.opentelemetry.io, desc: readers know nothing of OpenTelemetry}
            - {pkg: github.com/otelrdma/otelrdma/semconv, desc: readers know nothing of metrics}
            - {pkg: github.com/otelrdma/otelrdma/internal/collect, desc: readers are below the engine}
            - {pkg: os/exec, desc: no program is ever run}
        semconv:
          files: ["**/semconv/**", "!$test"]
          list-mode: strict
          allow: [$gostd, go.opentelemetry.io/otel/attribute]
        collect:
          files: ["**/internal/collect/**", "**/internal/family/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - go.opentelemetry.io/otel/attribute
            - github.com/otelrdma/otelrdma/readers
            - github.com/otelrdma/otelrdma/semconv
            - github.com/otelrdma/otelrdma/internal/collect
            - github.com/otelrdma/otelrdma/internal/family
            - github.com/otelrdma/otelrdma/internal/cgroup
            - github.com/otelrdma/otelrdma/internal/fault
            - github.com/otelrdma/otelrdma/internal/host
            - github.com/otelrdma/otelrdma/internal/root
            - github.com/otelrdma/otelrdma/internal/text
            - github.com/otelrdma/otelrdma/internal/topology
        engine:
          files: ["**/internal/collect/*.go", "!$test"]
          deny:
            - {pkg: github.com/otelrdma/otelrdma/readers/, desc: the engine knows no family}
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
            - github.com/otelrdma/otelrdma/internal/observe
            - github.com/otelrdma/otelrdma/internal/version
        histogram:
          files: ["**/instrument/histogram/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - go.opentelemetry.io/otel/sdk
            - github.com/otelrdma/otelrdma/instrument
            - github.com/otelrdma/otelrdma/internal/collect
            - github.com/otelrdma/otelrdma/internal/observe
        receiver:
          files: ["**/receiver/*.go", "!$test"]
          deny:
            - {pkg: go.opentelemetry.io/otel/sdk, desc: the receiver fills pdata straight from the engine}
            - {pkg: github.com/otelrdma/otelrdma/instrument, desc: as above}
            - {pkg: github.com/otelrdma/otelrdma/readers, desc: as above}
  exclusions:
    presets: [std-error-handling]
    rules:
      # The methods of kernel.Kernel are described there.
      - {path: internal/recording/re(play|corder)\.go, text: "exported method"}
      - {path: _test\.go, text: "Shutdown. is not checked"}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/otelrdma/otelrdma]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
