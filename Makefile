VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
LDFLAGS := -X example.com/mm/internal/cli.version=$(VERSION)

# .ci/install puts the tests' programs here.
export PATH := $(CURDIR)/.tools/bin:$(PATH)
export GITHUB_OPENAPI ?= $(wildcard $(CURDIR)/.tools/npm/node_modules/@octokit/openapi/generated/api.github.com.json)
export GITHUB_WEBHOOK_EXAMPLES ?= $(wildcard $(CURDIR)/.tools/npm/node_modules/@octokit/webhooks-examples/api.github.com/index.json)
export KEDA_CRD ?= $(wildcard $(CURDIR)/.tools/keda.sh_scaledobjects.yaml)
export PYTHON_WHEELS ?= $(wildcard $(CURDIR)/.tools/wheels)
export ACP_NODE_MODULES ?= $(wildcard $(CURDIR)/.tools/npm/node_modules)
# The linter caches complaints with their paths, so a shared cache would give those of another checkout.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache

.PHONY: help build install dist demo test race-packages race chaos deploy-check bench lint cross check

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile

build: ## Build mm-submit and mm-worker into bin/
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

install: ## Install both where `go install` puts programs
	go install -ldflags '$(LDFLAGS)' ./cmd/...

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist
# A release needs no C library, and holds no path of the machine that built it.
DIST_ENV ?= CGO_ENABLED=0 GOFLAGS=-trimpath

dist: ## Pack a release archive for each of PLATFORMS into dist/
	$(DIST_ENV) LDFLAGS='$(LDFLAGS)' deploy/dist.sh '$(DIST)' '$(VERSION)' $(PLATFORMS)

demo: build ## Fix a failing test in a sample repository; DEMO='-scripted'
	@go run ./internal/dev/demo $(DEMO)

test: ## Run the tests; those whose real component is missing skip
	go test -vet=off -timeout 40m ./...

RACE_PACKAGES := ./queue/... ./agentloop/... ./internal/store/... ./internal/source/... ./worker/...
# Journeys of a serving worker: several jobs at once, a drain, outages, a batch, a schedule and triggers.
RACE_JOURNEYS := batch-org drain labels outage poison pools schedule takes-what-it-can
race check: export MM_RACE_JOURNEYS := $(RACE_JOURNEYS)

race-packages:
	go test -vet=off -race $(RACE_PACKAGES)

race: race-packages ## Run the concurrent packages' tests and the worker's journeys under the race detector
	go test -vet=off -count=1 ./internal/dev/journey -run "Journeys/^($$(echo $(RACE_JOURNEYS) | tr ' ' '|'))$$"

SEED ?= 1
JOBS ?= 500
PARTS ?= 200

chaos: ## Run a fleet through faults, and check it from outside; SEED=1 JOBS=500 PARTS=200
	@mkdir -p bin && rm -rf bin/_artifacts
	go test ./internal/dev/chaos -count=1 -v -timeout 1h -artifacts -outputdir $(CURDIR)/bin -args -seed $(SEED) -jobs $(JOBS) -parts $(PARTS) -mutants

deploy-check: ## Validate the files in deploy/; `.ci/install deploy` installs the validators
	go test -tags deploy -count=1 ./deploy/...

bench: ## Time jobs beside their baselines; BENCH='-rows tiny,packages -repo PATH'
	@go run ./internal/dev/bench $(BENCH)

lint: ## Check types, style, go.mod and the scripts
	go build ./...
	go mod tidy -diff
	golangci-lint run
	tsc --project internal/dev/journey/testdata/acp
	tsc --project internal/dashboard
	tsc --project internal/ecosystem/npm/scripts
	shellcheck .ci/run .ci/install deploy/dist.sh deploy/nats/certs.sh gitops/outbox.sh internal/ecosystem/cargo/cargo.sh

cross: ## Check that the programs build for macOS
	GOOS=darwin GOARCH=arm64 go build ./cmd/...

# The two slowest packages go first, so that no core is idle at the end.
check: lint race-packages ## All that CI runs: each test once, and those of `race` under the detector
	go test -vet=off -timeout 40m ./internal/dev/journey ./internal/gate $$(go list ./... | grep -vxF "$$(go list $(RACE_PACKAGES))")
