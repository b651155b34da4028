# "demo" and "test" need only Go. CONTRIBUTING.md says what the others need.
VERSION ?= $(shell sed -n 's/^var Version = "\(.*\)"/\1/p' internal/version/version.go)
MODULES := . receiver test
KERNELS ?= 6.1 6.12
LDFLAGS := -s -w -X github.com/otelrdma/otelrdma/internal/version.Version=$(VERSION)
STATIC := CGO_ENABLED=0
# The race detector needs a C compiler.
RACE ?= $(shell command -v $$(go env CC) >/dev/null && echo -race)

.PHONY: build demo test lint docs lab lab-binaries demo-recording bench fuzz collector pipeline dist

build:
	$(STATIC) go build -trimpath -ldflags '$(LDFLAGS)' -o bin/otelrdma ./cmd/otelrdma

demo:
	@go run ./internal/cmd/demo

test:
	@set -e; for module in $(MODULES); do go -C $$module test $(RACE) ./...; done

lab-binaries:
	$(STATIC) GOARCH=amd64 go build -trimpath -ldflags '$(LDFLAGS)' -o bin/lab/otelrdma ./cmd/otelrdma
	$(STATIC) GOARCH=amd64 go -C test test -c -tags lab -o ../bin/lab/ ./lab

# RUN picks tests, as for go test.
lab: lab-binaries
	@set -e; for kernel in $(KERNELS); do test/lab/boot.sh $$kernel bin/lab "lab.test -test.v -test.timeout=15m -test.run='$(RUN)'"; done

demo-recording: lab-binaries
	LAB_OUT=internal/demo test/lab/boot.sh 6.12 bin/lab "lab.test -test.run='^$$' -test.bench=DemoRecording -test.benchtime=1x"

docs:
	go run ./internal/cmd/manual

collector:
	go run go.opentelemetry.io/collector/cmd/builder@v0.165.0 --config deploy/collector/builder.yaml
