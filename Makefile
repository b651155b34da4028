# "demo" and "test" need only Go. CONTRIBUTING.md says what the others need.
VERSION ?= $(shell sed -n 's/^var Version = "\(.*\)"/\1/p' internal/version/version.go)
MODULES := . receiver test
KERNELS ?= 6.1 6.12
LDFLAGS := -s -w -X github.com/otelrdma/otelrdma/internal/version.Version=$(VERSION)
STATIC := CGO_ENABLED=0
# Leaves out gRPC's debug pages, whose template engine makes the binary 4 MB larger.
TAGS := -tags grpcnotrace
# The race detector needs a C compiler.
RACE ?= $(shell command -v $$(go env CC) >/dev/null && echo -race)
# For the compiler, in "collector" and "fuzz".
GCFLAGS ?=
# The chart is tested with this program.
HELM ?= $$(test/kubernetes/fetch.sh helm)/helm

.PHONY: build demo test lint docs lab lab-binaries lab-pods demo-recording bench bench-commands bench-fleet fuzz collector pipeline slurm kubernetes dist

build:
	$(STATIC) go build $(TAGS) -trimpath -ldflags '$(LDFLAGS)' -o bin/otelrdma ./cmd/otelrdma

demo:
	@go run ./internal/tools/tour

test:
	@set -e; for module in $(MODULES); do go -C $$module test $(RACE) ./...; done

lab-binaries:
	$(STATIC) GOARCH=amd64 go build $(TAGS) -trimpath -ldflags '$(LDFLAGS)' -o bin/lab/otelrdma ./cmd/otelrdma
	$(STATIC) GOARCH=amd64 go -C test test -c -trimpath -tags lab -o ../bin/lab/ ./lab ./bench

# What the chart makes of each file of values, for the lab to run.
lab-pods:
	@mkdir -p bin/lab
	@set -e; helm=$(HELM); for values in test/lab/chart/*.yaml; do \
		$$helm template otelrdma deploy/helm/otelrdma --values $$values --show-only templates/daemonset.yaml >bin/lab/chart-$${values##*/} 2>bin/helm.log || \
		{ cat bin/helm.log; false; }; done

# RUN picks tests, as for go test.
lab: lab-binaries lab-pods
	@$(if $(SOAK),LAB_TIMEOUT=0) test/lab/run.sh bin/lab "bench.test -test.v -test.run='$(RUN)' && OTELRDMA_SOAK=$(SOAK) lab.test -test.v -test.run='$(RUN)'" $(KERNELS)

demo-recording: lab-binaries
	LAB_OUT=internal/tools/demo test/lab/boot.sh 6.12 bin/lab "lab.test -test.run='^$$' -test.bench=DemoRecording -test.benchtime=1x"

docs:
	go run ./internal/tools/manual/generate
	go -C test run ./dashboard > deploy/grafana/dashboard.json

.PHONY: compat compat-renew
compat:
	go -C test/compat run . check

# RELEASE is a checkout of the release.
RELEASE ?= .
compat-renew:
	go -C test/compat run . renew '$(abspath $(RELEASE))'

# With -e, the builder's "go mod tidy" goes on without a module that only a component's own tests need.
collector:
	@mkdir -p bin
	$(STATIC) GOFLAGS="$$(go env GOFLAGS) -e" go run -trimpath go.opentelemetry.io/collector/cmd/builder@v0.165.0 --gcflags='$(GCFLAGS)' --config deploy/collector/builder.yaml

pipeline: build collector
	set -e; PROMETHEUS_BIN=$$(test/pipeline/fetch.sh); PROMETHEUS3=$$(test/pipeline/build-prometheus3.sh); \
		export PROMETHEUS_BIN PROMETHEUS3; go -C test test -tags pipeline -count=1 -v -run '$(RUN)' ./alerts ./dashboard ./pipeline

# The tests mostly wait for Slurm, so all of them run at once.
slurm: build
	SLURM_ROOT=$$(test/slurm/fetch.sh) go -C test test -tags slurm -count=1 -parallel 16 -v -run '$(RUN)' ./slurm

# These mostly wait too.
kubernetes: build collector
	set -e; HELM=$(HELM); KUBERNETES_BIN=$$(test/kubernetes/fetch.sh server); OPERATOR_CRDS=$$(test/kubernetes/fetch.sh crds); PROMETHEUS_BIN=$$(test/pipeline/fetch.sh); \
		export HELM KUBERNETES_BIN OPERATOR_CRDS PROMETHEUS_BIN; go -C test test -tags kubernetes -count=1 -parallel 16 -v -run '$(RUN)' ./kubernetes

dist: build
	VERSION=$(VERSION) LDFLAGS='$(LDFLAGS)' scripts/dist.sh

BENCH ?= .
bench: lab-binaries
	$(STATIC) GOARCH=amd64 go -C test build -trimpath -ldflags '-s -w' -o ../bin/lab/ ./bench/procfsexporter
	set -e; PATH=$(CURDIR)/bin/lab:$$PATH:$$(test/bench/fetch.sh); go -C test test -run '^$$' -bench '$(BENCH)' -benchtime 1x ./bench
	LAB_THREAD=multi test/lab/boot.sh 6.12 bin/lab "bench.test -test.run='^$$' -test.bench='$(BENCH)' -test.benchtime=1x"

# Counts, not times, so the machine may be busy.
bench-commands: lab-binaries
	@test/lab/run.sh bin/lab "bench.test -test.run='^$$' -test.bench=FirmwareCommands -test.benchtime=1x" $(KERNELS)

# PROMETHEUS_BIN may name the directory of another Prometheus than Debian's.
bench-fleet: collector
	set -e; PROMETHEUS_BIN=$${PROMETHEUS_BIN:-$$(test/pipeline/fetch.sh)}; \
		export PROMETHEUS_BIN; go -C test test -tags pipeline -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 1h ./pipeline

# Each target for so many runs, or for a time such as 10m.
FUZZTIME ?= 3000x
fuzz:
	@set -e; grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z]*' internal | sed 's|/[^/]*:func | |' | while read -r package target; do \
		go test ./$$package -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x -gcflags='$(GCFLAGS)'; done

lint:
	@set -e; for module in $(MODULES); do (cd $$module; go vet ./...; golangci-lint run ./...); done
	cd test; go vet -tags kubernetes,lab,pipeline,release,slurm ./... && golangci-lint run --build-tags kubernetes,lab,pipeline,release,slurm ./...
	shellcheck deploy/slurm/slurm-gate
