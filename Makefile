VERSION ?= $(shell git describe --tags --abbrev=0 2>/dev/null)
COMMIT ?= $(shell git describe --always --dirty --exclude '*' 2>/dev/null)
LDFLAGS := -s -w $(if $(VERSION),-X delegate/contracts.Version=$(VERSION)) $(if $(COMMIT),-X delegate/contracts.Commit=$(COMMIT))
GOLANGCI_LINT ?= golangci-lint
NPM ?= npm
FUZZTIME ?= 10s
PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
DIST ?= dist
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
COMPLETIONS := bash:share/bash-completion/completions/delegate zsh:share/zsh/site-functions/_delegate fish:share/fish/vendor_completions.d/delegate.fish

# Only the race detector (RACE=1) needs a C compiler.
RACING := $(filter 1,$(RACE))
export CGO_ENABLED := $(if $(RACING),1,0)
# Builds, tests and linters share what is compiled only if their flags agree.
export GOFLAGS := $(filter-out -trimpath,$(shell go env GOFLAGS)) -trimpath

.PHONY: page build install uninstall dist test test-race test-properties demo lint schemas test-install test-clone test-proof test-live test-github test-kube test-windows test-mcp lint-page test-page bench bench-page soak fuzz

PAGE := cmd/delegate/ui/page
BUILT_PAGE := cmd/delegate/ui/built/page/index.html

$(PAGE)/node_modules: $(PAGE)/package-lock.json
	@cd $(PAGE) && $(NPM) ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2
	@touch $@

$(BUILT_PAGE): $(PAGE)/node_modules $(wildcard $(PAGE)/*.* contracts/schemas/*) $(shell find $(PAGE)/src -type f ! -name '*.gen.ts')
	@cd $(PAGE) && $(NPM) run -s build >&2

page: $(BUILT_PAGE)

# Without npm the binary has no page, and `delegate ui` says how to get one.
build: $(if $(and $(NPM),$(shell command -v $(NPM))),page)
	@CGO_ENABLED=0 go build -ldflags '$(LDFLAGS)' -o bin/delegate ./cmd/delegate

# The binary is replaced by a rename, which leaves running supervisors undisturbed.
install: build
	@set -e; root="$(DESTDIR)$(PREFIX)"; mkdir -p "$$root/bin"; \
	install -m 755 bin/delegate "$$root/bin/.delegate.new"; mv -f "$$root/bin/.delegate.new" "$$root/bin/delegate"; \
	install -m 755 test/demo/run "$$root/bin/delegate-demo"; \
	for pair in $(COMPLETIONS); do \
		file="$$root/$${pair#*:}"; mkdir -p "$${file%/*}"; bin/delegate completion $${pair%%:*} >"$$file"; chmod 644 "$$file"; \
	done; \
	echo "installed $$root/bin/delegate"; \
	case ":$$PATH:" in *":$(PREFIX)/bin:"*) ;; *) echo "add $(PREFIX)/bin to your PATH";; esac

uninstall:
	@for pair in :bin/delegate :bin/delegate-demo $(COMPLETIONS); do rm -f "$(DESTDIR)$(PREFIX)/$${pair#*:}"; done

dist: page build
	@set -e; mkdir -p "$(DIST)"; rm -f "$(DIST)"/delegate_*.tar.gz "$(DIST)"/delegate_*.zip; \
	for platform in $(PLATFORMS); do \
		name=delegate_$(or $(VERSION),dev)_$${platform%/*}_$${platform#*/}; folder="$(DIST)/$$name"; mkdir -p "$$folder/completions"; \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -ldflags '$(LDFLAGS)' -o "$$folder/" ./cmd/delegate; \
		for pair in bash:delegate.bash zsh:_delegate fish:delegate.fish powershell:delegate.ps1; do \
			bin/delegate completion $${pair%:*} >"$$folder/completions/$${pair#*:}"; \
		done; \
		mkdir "$$folder/contracts"; cp -R README.md docs "$$folder"; cp -R contracts/*.md contracts/schemas "$$folder/contracts"; \
		case $$platform in windows/*) ;; *) install -m 755 test/demo/run "$$folder/delegate-demo";; esac; \
		chmod -R u=rwX,go=rX "$$folder"; \
		case $$platform in \
		windows/*) (cd "$(DIST)"; zip -qrX "$$name.zip" "$$name"); echo "$$folder.zip";; \
		*) COPYFILE_DISABLE=1 tar -czf "$$folder.tar.gz" -C "$(DIST)" "$$name"; echo "$$folder.tar.gz";; \
		esac; rm -r "$$folder"; \
	done; \
	cd "$(DIST)"; if command -v sha256sum >/dev/null; then sha256sum delegate_*; else shasum -a 256 delegate_*; fi >SHA256SUMS

# Go's test cache cannot see the binary that the tests build, and lint runs vet. Most
# tests wait on processes, so more run at once than there are cores. Many more would cost time, by polling.
GO_TEST := GOGC=400 DELEGATE_TEST_ROUND=$$$$.$$(date +%s) go test -ldflags=-s -count=1 -vet=off -p 3 -parallel 3 -timeout 30m
# Packages start in this order, so that no long one is left to run alone.
LONGEST := ./test ./test/life ./test/mail ./test/remote ./test/...
# Files in memory make fsync free. A container's /dev/shm is often small or noexec.
IN_MEMORY = $(shell findmnt -bnro AVAIL,OPTIONS /dev/shm 2>/dev/null | awk '{ fit = $$1 > 4e9 && !/noexec/ } END { if (fit) print "TMPDIR=/dev/shm" }')

test:
	$(IN_MEMORY) $(GO_TEST) $(if $(RACING),-race) $(LONGEST) ./...
	$(if $(RACING),$(GO_TEST) -run ^TestFlood ./test/life)

# More cases of the properties that start processes than `make test` has time for.
test-properties:
	$(IN_MEMORY) $(GO_TEST) -run 'AllOrNothing|DeltaEquals' ./supervisor/space ./status/gitstate -rapid.checks=30
	$(IN_MEMORY) $(GO_TEST) -run CloningEquals ./supervisor/space/clone -rapid.checks=60
	$(IN_MEMORY) $(GO_TEST) ./test/work -rapid.checks=8
	$(IN_MEMORY) $(GO_TEST) ./test/land -run BesideAUser -rapid.checks=8

# A part of `make test RACE=1`, on the disk: the supervisor, scheduler, mail, connection and MCP server
# in the real binary, and the packages that they stand on.
RACE_SCRIPTS := basic|cancel|exec|logs_follow|queue|timeouts|verify|repos_space|flow_(basic|fan|stop)|coord_ask
RACE_PARTS := Scripts/^($(RACE_SCRIPTS))$$|Background|Racing|ARunGoesThere|AFlowSpans|Mail|EveryTool|ASignalEnds
test-race: export CGO_ENABLED := 1
test-race:
	$(GO_TEST) -race -run '$(RACE_PARTS)' ./test ./test/life ./test/remote ./test/mail ./test/agents
	$(GO_TEST) -race ./test/rig ./journal ./supervisor/proc ./supervisor/queue ./supervisor/remote/...

# Runs, cancel and recovery on Linux, by the ways that macOS takes: see supervisor/proc/portable.go.
PORTABLE_SCRIPTS := basic|cancel|collect|exec|execution|execution_adrift|last_words|log_cap|logs_follow|resume|steer|timeouts|verify|wait
# These need what contracts/crashes.md says that macOS lacks, or pipes. The rest of test/life is about other things.
LINUX_ONLY := EveryDescendant|KeepsForking|AWrappersChild|CancelledFirst/cancel_across|ItsBinary|LastOfACommands|AGitThatOutlives|AHelperOfACrashedAgent
.PHONY: test-portable
test-portable:
	$(IN_MEMORY) $(GO_TEST) -tags portable -run '^TestScripts$$/^($(PORTABLE_SCRIPTS))$$' ./test
	$(IN_MEMORY) $(GO_TEST) -tags portable -skip 'CrashMatrix|Flood|FullDisk|Landlock|$(LINUX_ONLY)' ./test/life

demo: build
	@PATH="$(CURDIR)/bin:$$PATH" sh test/demo/run

# Lints the packages that have files for a system. The linter compiles all that they import, which is quicker unoptimised.
lint-files-for = GOFLAGS="$(GOFLAGS) '-gcflags=all=-N -l'" $(GOLANGCI_LINT) run --allow-parallel-runners $(sort $(dir $(shell \
	git ls-files '*_$1.go' '*_$1_test.go'; git grep -lE '^//go:build .*($1|!linux)' '*.go')))

# The linter includes go vet. macOS is vetted with no tags, which also covers the files that a tag leaves out.
lint:
	@unformatted=$$(gofmt -l $$(go list -f '{{.Dir}}' ./...) | grep -v /node_modules/); [ -z "$$unformatted" ] || { echo "run gofmt -w on: $$unformatted"; exit 1; }
	$(GOLANGCI_LINT) run --allow-parallel-runners
	go build -o bin/vet ./test/vet
	GOOS=darwin GOARCH=arm64 bin/vet ./...
	GOOS=windows GOFLAGS='$(GOFLAGS) -tags=failpoints,gh,install,kube,live,node,runners,soak,sshd' bin/vet ./...
	GOOS=darwin GOARCH=arm64 $(call lint-files-for,darwin)
	GOOS=windows $(call lint-files-for,windows)

schemas:
	go test -count=1 ./test ./test/ui ./supervisor/flow/plan -run SchemasMatch -update
	go test -count=1 ./test/promises -run Offered -update
	go test -count=1 ./test/manual -run ReferenceIsCurrent -update

# It installs from what is committed. PLATFORMS in the environment narrows the archives.
test-install:
	$(GO_TEST) -tags install ./test/install

# The official TypeScript client of MCP. Building its script runs tsc and ESLint.
test-mcp:
	cd test/agents/testdata/client && npm ci --ignore-scripts --no-audit --no-fund && npm run build
	$(GO_TEST) -tags node -run TypeScript ./test/agents

lint-page: $(PAGE)/node_modules
	cd $(PAGE) && npm run -s check

# The page in Chromium, which CHROMIUM names if it is not on PATH. ONLY picks some of its tests.
test-page: build
	go build -o bin/fakecli ./test/fakecli
	cd $(PAGE) && $(IN_MEMORY) npm test -s -- $(ONLY)

# Proof, with cheats and honest changes on real test runners.
test-proof:
	$(GO_TEST) -tags runners ./test/proof

test-live:
	test/live/run

test-github:
	$(IN_MEMORY) test/github/run

# The scenarios of test/kube, on a real Kubernetes that lasts as long as they do. It needs Linux, root and cgroup v1.
# ONLY picks some of them, and KUBE_LOGS names a folder for the cluster's logs.
test-kube:
	@[ "$$(go env GOOS)" = linux ] || { echo "a real cluster needs Linux"; exit 1; }
	go build -tags kube -ldflags=-s -o bin/kube/ ./test/kube/cluster ./test/fakecli ./cmd/delegate
	$(GO_TEST) -v -tags kube -run '$(ONLY)' -exec "'$(CURDIR)/bin/kube/cluster' '-logs=$(abspath $(KUBE_LOGS))'" ./test/kube

# The Windows build under Wine 10, which it installs on Debian. ONLY picks scripts by name, or is a package such as ./journal.
test-windows:
	test/wine/run

# Copy-on-write spaces, on XFS in a loop file, or with FS=btrfs on that. Without root it says so and passes.
test-clone:
	$(GO_TEST) -v -exec "'$(CURDIR)/test/clone/on-loop' $(or $(FS),xfs)" ./test/clone

bench:
	go run ./test/bench; status=$$?; go run -exec 'test/clone/on-loop xfs' ./test/bench clone || status=1; \
	$(MAKE) --no-print-directory bench-page && exit $$status

# ONLY picks some of the page's benchmarks.
bench-page: build
	go build -o bin/fakecli ./test/fakecli
	cd $(PAGE) && BENCH=1 npm test -s -- $(ONLY)

# A long soak goes in pieces, each with its own SEED. RUNS are plain ones, and a day has work, steer and land beside a user.
soak:
	$(IN_MEMORY) $(GO_TEST) -v -tags soak -run Soak -timeout 60m ./test/life -soak.seed=$(or $(SEED),1) \
		-soak.runs=$(or $(RUNS),2000) -soak.days=$(or $(DAYS),20) -soak.at-once=$(or $(AT_ONCE),12)

# go test fuzzes one target at a time. By default it spends a minute on shortening each new input, and its own -fuzztime
# can end in a false "context deadline exceeded", which an interrupt does not.
fuzz:
	@set -e; for file in $$(git grep -l '^func Fuzz' -- '*_test.go'); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p' $$file); do \
			echo "$$file: $$target"; \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzzminimizetime 100x \
				-exec 'timeout --foreground --preserve-status -s INT $(FUZZTIME)' ./$$(dirname $$file); \
		done; \
	done

# The tests of test/remote, and more, through a real sshd on loopback. SSHD_TESTS picks some.
.PHONY: test-remote
test-remote:
	$(GO_TEST) -tags sshd $(if $(RACING),-race) -run '$(SSHD_TESTS)' ./test/remote
