CONTROLLER_GEN_VERSION := v0.23.0
GOLANGCI_LINT_VERSION  := 2.12.2
GOVULNCHECK_VERSION    := v1.10.0

# Static binaries, and no C compiler needed. One setting everywhere keeps one build cache.
export CGO_ENABLED := 0
# The linker strips debug information anyway, and compiling it takes an eighth of a cold build.
export GOFLAGS := $(shell go env GOFLAGS) -gcflags=all=-dwarf=false

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
KUBERNETES_VERSION := $(shell awk '$$1 == "k8s.io/kubernetes" {print $$2}' lab/go.mod)
BUILD_LAB = go -C lab build -ldflags '-s -w -X k8s.io/component-base/version.gitVersion=$(KUBERNETES_VERSION)'
BUILD_SKERRY = go build -ldflags '-s -w -X skerry.dev/skerry/internal/version.Version=$(VERSION)'

# make image IMAGE=registry.example.com/skerry:v1 PUSH=1
IMAGE  ?= localhost/skerry:$(VERSION)
ARCHES ?= amd64 arm64
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

TOOLS          := $(CURDIR)/bin/tools
CONTROLLER_GEN := $(TOOLS)/controller-gen-$(CONTROLLER_GEN_VERSION)/controller-gen
GOLANGCI_LINT  := $(TOOLS)/lint/bin/golangci-lint
GOVULNCHECK    := $(TOOLS)/govulncheck-$(GOVULNCHECK_VERSION)/govulncheck
PROMTOOL       := $(TOOLS)/prometheus/bin/promtool
FIREWALLS      := $(TOOLS)/profiles/firewalls

.NOTPARALLEL:
.PHONY: build skerry image dist node-tools profile-tools up down test race cover vulncheck e2e-tools e2e long slow upgrade-test soak move-faults parity bench corpus lint golangci-lint generate check-generated check-versions

build: skerry
	@test -e bin/skerry-lab || echo "The first build compiles Kubernetes itself: about 15 minutes on two cores. Later ones take seconds."
	$(BUILD_LAB) -o ../bin/skerry-lab .

skerry:
	@test -e bin/skerry || echo "The first build downloads and compiles Kubernetes' libraries, which takes some minutes."
	$(BUILD_SKERRY) -o bin/skerry ./cmd/skerry

image:
	for arch in $(ARCHES); do GOOS=linux GOARCH=$$arch $(BUILD_SKERRY) -o dist/skerry-linux-$$arch ./cmd/skerry || exit; done
	go run ./hack/image -dir dist -name $(IMAGE) $(if $(PUSH),-push) $(ARCHES)

dist:
	hack/dist.sh $(VERSION) "$(BUILD_SKERRY)" "$(BUILD_LAB)" $(PLATFORMS)

node-tools:
	@test "$$(id -u)" = 0 || { echo "Real nodes need root, for network namespaces and cgroups." >&2; exit 1; }
	hack/install-debian.sh containerd:containerd ctr:containerd nft:nftables iptables:iptables conntrack:conntrack ip:iproute2 \
		nsenter:util-linux unshare:util-linux sysctl:procps busybox:busybox-static
	hack/install-conda.sh $(TOOLS)/nodes kubernetes-node=1.34.3 cni-plugins=1.3.0 runc=1.4.1 coredns=1.8.4

# What the lab's profiles and --network-policies add. None of these packages has a service.
profile-tools: node-tools $(FIREWALLS)
	hack/install-debian.sh ipset:ipset dbus-daemon:dbus-daemon /usr/lib/python3/dist-packages/firewall:python3-firewall \
		/usr/lib/python3/dist-packages/nftables:python3-nftables
	go -C lab build -ldflags '-s -w' -o $(TOOLS)/profiles/nodenet ./nodenet

up: build
	bin/skerry-lab up $(LAB_FLAGS)

down:
	bin/skerry-lab down

# Property tests are seeded. For other inputs: make test RAPID_SEED=0
export RAPID_SEED ?= 1
export RAPID_NOFAILFILE := true

# The labs' API servers inherit GOGC, and spend much less of the two cores on collecting. Vetting is left to lint.
TEST_LABS := GOGC=250 go test -count=1 -vet=off

# These have labs of their own, which would take the target past 8 minutes. "make e2e" runs them.
OWN_LABS := '^Test(Outages|ThePassingOfTime)$$'

test: build
	$(TEST_LABS) -timeout 15m -parallel 100 -skip $(OWN_LABS) ./...
	go -C lab test -vet=off ./...

# The packages whose tests run their code in the test's own process, and not in a lab's.
OWN_TESTS := ./api/... ./controllers/... ./internal/...

# The race detector needs cgo, and so a second build cache.
race: build
	CGO_ENABLED=1 $(TEST_LABS) -race -timeout 20m $(OWN_TESTS)

COVERED := ./controllers/...,./internal/...

cover: build
	$(TEST_LABS) -timeout 15m -coverpkg $(COVERED) -coverprofile bin/coverage.out $(OWN_TESTS)
	go run ./hack/coverage bin/coverage.out

# make vulncheck VULNDB=file:///path/to/a/copy
VULNDB ?= https://vuln.go.dev

vulncheck: $(GOVULNCHECK)
	$(GOVULNCHECK) -db $(VULNDB) ./cmd/skerry

# 1 GiB, as a render worker may take 512 MiB before it is stopped.
LIMITS_MEMORY := 1073741824
LIMITS_PACKAGES = $(sort $(dir $(shell grep -rlE '^func Test\w*Limit' ./internal)))

e2e-tools: profile-tools build $(PROMTOOL)
	hack/install-debian.sh node:nodejs npm:npm chromium:chromium
	hack/install-conda.sh $(TOOLS)/s3 seaweedfs=4.18
	hack/install-conda.sh $(TOOLS)/restic restic=0.18.1
	hack/install-conda.sh $(TOOLS)/packs kubernetes-helm=4.2.0 kustomize=5.8.1
	hack/install-conda.sh $(TOOLS)/kubectl kubernetes-client=1.34.3
	cd test/e2e/client && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
	$(MAKE) --no-print-directory image IMAGE=localhost/skerry:e2e ARCHES=$$(go env GOARCH) PUSH=

# make e2e PROFILE=k3s
PROFILE ?=

e2e: e2e-tools
	$(MAKE) --no-print-directory dist PLATFORMS=linux/$$(go env GOARCH)
	go test -count=1 -vet=off -exec 'prlimit --data=$(LIMITS_MEMORY) --cpu=30' -run Limit $(LIMITS_PACKAGES)
	$(TEST_LABS) -tags e2e -run ^TestRestic ./internal/minecraft/world
	$(TEST_LABS) -tags e2e -run ^TestKubectlAndHelm ./internal/minecraft/specpolicy
	$(TEST_LABS) -timeout 40m -parallel 8 -tags e2e -skip '^Test(Slow|Upgrade)' -v ./test/e2e -profile '$(PROFILE)'
	$(TEST_LABS) -timeout 15m -run $(OWN_LABS) -v ./test/integration
	$(MAKE) --no-print-directory parity ROUNDS=1
	$(MAKE) --no-print-directory soak ROUNDS=1

long: e2e-tools
	$(TEST_LABS) -timeout 20m -parallel 3 -tags e2e -run ^TestLong -v ./test/integration

slow: e2e-tools
	hack/install-conda.sh $(TOOLS)/oldest kubernetes-server=1.30.3 kubernetes-node=1.30.3
	$(TEST_LABS) -timeout 40m -parallel 2 -tags e2e -run ^TestSlow -v ./test/integration
	$(TEST_LABS) -timeout 40m -tags e2e -run ^TestSlow -v ./test/e2e

# The last release, which every later build has to take over from.
RELEASED := e85ea0b

upgrade-test: e2e-tools bin/released/bin/skerry-lab
	$(TEST_LABS) -timeout 40m -tags e2e -run ^TestUpgrade -v ./test/e2e

bin/released/bin/skerry-lab:
	mkdir -p bin/released/bin && ln -sfn $(TOOLS) bin/released/bin/tools
	git archive $(RELEASED) | tar -x -C bin/released
	$(MAKE) --no-print-directory -C bin/released build VERSION=$(RELEASED)

# make soak SEED=21 ROUNDS=5
SEED   ?= 1
ROUNDS ?= 20

soak: build
	$(TEST_LABS) -timeout 0 -tags e2e -run ^TestSoak -v ./test/soak -first-seed $(SEED) -rounds $(ROUNDS)

# make move-faults SEED=21 ROUNDS=5 FAULTS=hub,cancel
move-faults: ROUNDS = 1
move-faults: build
	$(TEST_LABS) -timeout 0 -tags e2e -run ^TestMoves -v ./test/soak -first-seed $(SEED) -rounds $(ROUNDS) -faults '$(FAULTS)'

# make parity SEED=21 ROUNDS=5
parity: build
	hack/install-conda.sh $(TOOLS)/kubectl kubernetes-client=1.34.3
	$(TEST_LABS) -timeout 0 -tags e2e -v ./test/parity -first-seed $(SEED) -rounds $(ROUNDS)

# make bench BENCH=Packs SCALE=10
SCALE ?= 1

bench: node-tools build
	hack/install-debian.sh haproxy:haproxy
	hack/install-conda.sh $(TOOLS)/restic restic=0.18.1
	GOBIN=$(TOOLS)/kro go install github.com/kubernetes-sigs/kro/cmd/controller@v0.9.4
	GOBIN=$(TOOLS)/metallb go install go.universe.tf/metallb/controller@v0.16.2
	@# In a network of its own, as MetalLB listens on every address.
	go test -tags bench -exec "unshare --net sh -c 'ip link set lo up && exec \"\$$@\"' sh" -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 0 -v ./test/bench -scale $(SCALE)

# For each process. With large CRDs, five API servers would otherwise take over 10 GiB.
CORPUS_MEMORY := 1536MiB

# make corpus CORPUS=charts ONLY='^traefik' CORPUS_FLAGS=-defaults
corpus: build
	@test -d "$(CORPUS)" || { echo "Name a folder of charts and manifests: make corpus CORPUS=FOLDER. See docs/corpus.md." >&2; exit 1; }
	hack/install-conda.sh $(TOOLS)/packs kubernetes-helm=4.2.0 kustomize=5.8.1
	GOMEMLIMIT=$(CORPUS_MEMORY) $(TEST_LABS) -timeout 0 -tags corpus -v ./test/corpus -run '^TestCorpus$$' \
		-corpus "$$(cd "$(CORPUS)" && pwd)" -kube-version $(KUBERNETES_VERSION) -only '$(value ONLY)' $(CORPUS_FLAGS)

lint: check-generated check-versions golangci-lint

# Cached findings carry paths. In a cache that two checkouts share, those of one are reported in the other, past every nolint.
export GOLANGCI_LINT_CACHE := $(TOOLS)/lint-cache

# It compiles every package, tests included, and runs go vet's checks.
golangci-lint:
	hack/install-conda.sh $(TOOLS)/lint golangci-lint=$(GOLANGCI_LINT_VERSION)
	$(GOLANGCI_LINT) run
	cd lab && $(GOLANGCI_LINT) run

OCM_CRDS := work/v1/*_manifestworks work/v1/*_appliedmanifestworks cluster/v1/*_managedclusters cluster/v1beta2/*_managedclustersets \
	addon/v1alpha1/*_managedclusteraddons addon/v1alpha1/*_clustermanagementaddons addon/v1alpha1/*_addondeploymentconfigs
GENERATED := find api deploy docs internal -name 'zz_generated*' -o -path 'deploy/*.yaml' -o -name 'types.kubefed.io_*' -o -path docs/api.md -o -path docs/keys-and-reasons.md -o -path docs/performance.svg

generate: $(CONTROLLER_GEN)
	go mod download open-cluster-management.io/api sigs.k8s.io/mcs-api
	rm -rf deploy/crds deploy/rbac && mkdir -p deploy/crds/ocm deploy/crds/mcs
	go run ./hack/decoders api/*/*
	$(CONTROLLER_GEN) object paths=./api/... paths=./internal/fleet/kubefed
	$(CONTROLLER_GEN) crd:generateEmbeddedObjectMeta=true paths=./api/... output:crd:dir=deploy/crds
	$(CONTROLLER_GEN) crd paths=./internal/fleet/kubefed output:crd:dir=internal/fleet/federation
	$(CONTROLLER_GEN) rbac:roleName=skerry paths=./controllers/... paths=./internal/... output:rbac:dir=deploy/rbac
	go run ./hack/trimcrd deploy/crds/*.yaml
	go run ./hack/apiref $$(LC_ALL=C ls deploy/crds/*.skerry.dev_* deploy/crds/scheduling.*) >docs/api.md
	go run ./hack/keyref api >docs/keys-and-reasons.md
	go run ./hack/keyref -json api >internal/kube/keys/zz_generated.keys.json
	go run ./hack/plot docs/performance.md >docs/performance.svg
	install -m 644 $(OCM_CRDS:%=$$(go list -m -f '{{.Dir}}' open-cluster-management.io/api)/%.crd.yaml) deploy/crds/ocm
	install -m 644 $$(go list -m -f '{{.Dir}}' sigs.k8s.io/mcs-api)/config/crd/*.yaml deploy/crds/mcs

check-generated:
	@before=$$($(GENERATED) | sort | xargs cksum) && $(MAKE) --no-print-directory generate && \
	test "$$before" = "$$($(GENERATED) | sort | xargs cksum)" || { echo "Generated files were out of date: commit what make generate wrote." >&2; exit 1; }
	go mod tidy -diff
	go -C lab mod tidy -diff

# A module at two versions is compiled twice, with all that depends on it.
check-versions:
	@awk '/^\t/ { if (seen[$$1] && seen[$$1] != $$2) { print $$1 " differs between go.mod and lab/go.mod"; bad = 1 }; seen[$$1] = $$2 } END { exit bad }' go.mod lab/go.mod

$(CONTROLLER_GEN):
	GOBIN=$(@D) go install sigs.k8s.io/controller-tools/cmd/controller-gen@$(CONTROLLER_GEN_VERSION)

$(GOVULNCHECK):
	GOBIN=$(@D) go install golang.org/x/vuln/cmd/govulncheck@$(GOVULNCHECK_VERSION)

# Unpacked, as installing Debian's package would start a server.
$(PROMTOOL):
	mkdir -p $(TOOLS)/prometheus && cd $(TOOLS)/prometheus && apt-get update -qq && apt-get download -qq prometheus && \
	dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x --strip-components=2 ./usr/bin/promtool && rm prometheus_*.deb

# Unpacked, as installing them could filter this machine's own traffic. A node lays the folder over its /usr and /etc.
$(FIREWALLS):
	rm -rf $@.new && mkdir -p $@.new && cd $@.new && apt-get update -qq && apt-get download -qq ufw firewalld && \
	for package in *.deb; do dpkg-deb --extract $$package . && rm $$package || exit; done
	cd $@.new && if [ -d lib/ufw ]; then mv lib/ufw usr/lib; fi && cp usr/share/ufw/ufw.conf usr/share/ufw/iptables/*.rules etc/ufw
	mv $@.new $@
