PREFIX ?= /usr/local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
# What `make test` runs, and with which extra flags, such as -race.
PACKAGES ?= ./...
TESTFLAGS ?=
# What `make chaos` injects.
SEED ?= 1
FAULTS ?= 500

# NVIDIA's header marks much of its own API as deprecated.
export CGO_CFLAGS ?= -O2 -g -Wno-deprecated-declarations

SHARE = $(DESTDIR)$(PREFIX)/share

.PHONY: build install uninstall test demo bench chaos interop lint proto clean

build:
	go build -ldflags '-X github.com/roost-sched/roost/internal/version.stamp=$(VERSION)' -o bin/roost ./cmd/roost

# Without Go on the PATH, as under sudo, it installs what `make build` left.
install:
	@test -x bin/roost && ! command -v go >/dev/null || $(MAKE) build
	install -D -m 755 bin/roost '$(DESTDIR)$(PREFIX)/bin/roost'
	install -d '$(SHARE)/bash-completion/completions' '$(SHARE)/zsh/site-functions' '$(SHARE)/fish/vendor_completions.d'
	bin/roost completion bash > '$(SHARE)/bash-completion/completions/roost'
	bin/roost completion zsh > '$(SHARE)/zsh/site-functions/_roost'
	bin/roost completion fish > '$(SHARE)/fish/vendor_completions.d/roost.fish'

uninstall:
	rm -f '$(DESTDIR)$(PREFIX)/bin/roost' '$(SHARE)/bash-completion/completions/roost' \
		'$(SHARE)/zsh/site-functions/_roost' '$(SHARE)/fish/vendor_completions.d/roost.fish'

test:
	go test $(TESTFLAGS) $(PACKAGES)

demo: build
	test/demo.sh bin/roost

bench: build
	go run ./test/bench -roost bin/roost

# Needs root; see docs/chaos.md.
chaos: build
	go build -o bin/chaos-job ./test/chaos/job
	go build -o bin/chaos ./test/chaos
	bin/chaos -seed $(SEED) -faults $(FAULTS)

# Needs root, Debian and micromamba; see docs/htcondor.md.
interop:
	test/interop/install.sh
	test/interop/install-grid.sh
	go test -tags interop -count=1 -parallel 2 $(TESTFLAGS) ./test/interop

# Needs golangci-lint, buf and shellcheck; .ci/run shows how to install them.
lint:
	@unformatted=$$(gofmt -l $$(git ls-files '*.go')); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	go vet -tags interop ./...
	golangci-lint run --build-tags interop
	go mod tidy -diff
	shellcheck .ci/run $$(git ls-files '*.sh')
	$(CC) -Wall -Wextra -Werror -fsyntax-only $$(git ls-files '*.c')
	buf lint
	buf format --diff --exit-code
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && buf generate --output "$$fresh" && \
		diff -r -x '*.proto' proto "$$fresh/proto" || { echo 'generated code is out of date: run make proto'; exit 1; }

proto:
	buf format --write
	buf generate

clean:
	rm -rf bin
