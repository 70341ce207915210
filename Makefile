GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := bin/$(GOLANGCI_LINT_VERSION)/golangci-lint
# For example: make test TESTFLAGS='-race -run Login'
TESTFLAGS :=
# For example: make bench ARGS='-quick -ops get,insert'
ARGS :=
NODE_CLIENT := tests/clients/testdata/node
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

.PHONY: build dist api test test-all bench sysbench lint clean

# Builds bin/relkey.
build:
	CGO_ENABLED=0 go build -o bin/relkey ./cmd/relkey

# Builds an archive for each platform, in dist/.
dist:
	@scripts/dist $(PLATFORMS)

# For a release: records its exported names and flags in api/, which later ones are held to.
api:
	RELKEY_TEST_RECORD=1 go test -count=1 -run RecordedAPI ./tests/api ./internal/app/cli

# Installs missing servers where it can, then runs every test. The tests start
# their own servers, on free loopback ports.
test:
	@scripts/install-servers
	go test -timeout 20m $(TESTFLAGS) ./...
	go test -C bench $(TESTFLAGS) ./...
	go test -C tests/clients $(TESTFLAGS) ./...
	@INSTALL=0 scripts/install-servers

# Adds the long forms of the tests, and Redis 8, Valkey 9 and MySQL 9, which it
# installs with micromamba; and the MySQL clients in PHP, Python, Java and C.
test-all:
	@scripts/install-servers
	scripts/test-all $(TESTFLAGS)

# Compares relkey's speed with its peers', on servers of its own. ARGS=-h lists the flags.
bench:
	@scripts/install-servers >&2
	@go build -C bench -o ../bin/bench .
	@bin/bench $(ARGS)

# Compares "relkey serve" with MariaDB under sysbench, which must be installed.
sysbench: build
	@$(MAKE) --no-print-directory bench ARGS='-sysbench bin/relkey $(ARGS)'

# The linters include go vet. ESLint and tsc need Node.js.
lint: $(GOLANGCI_LINT) $(NODE_CLIENT)/node_modules
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "Run gofmt on: $$unformatted" >&2; exit 1; }
	$(GOLANGCI_LINT) run
	cd bench && ../$(GOLANGCI_LINT) run
	cd tests/clients && ../../$(GOLANGCI_LINT) run
	npm run --silent --prefix $(NODE_CLIENT) lint

$(NODE_CLIENT)/node_modules: $(NODE_CLIENT)/package-lock.json
	npm ci --silent --prefix $(NODE_CLIENT)

# GOFLAGS may hold -race, which would make the linter many times slower.
$(GOLANGCI_LINT):
	CGO_ENABLED=0 GOBIN="$(CURDIR)/$(@D)" go install -race=false github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

clean:
	rm -rf bin dist
