#!/usr/bin/env bash
# Runs `go` or `gofmt` from a Go that is new enough for the Go clients. Debian 12's is not, but it
# can download a newer toolchain as a module.
# Usage: go.sh go|gofmt ARGUMENT...
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
version=1.26.0

"$root/scripts/install-packages.sh" go
goroot=$(go env GOROOT)
if ! printf 'go%s\n%s\n' "$version" "$(go env GOVERSION)" | sort --version-sort --check=quiet; then
    goroot=$root/build/go$version
    if [[ ! -d $goroot ]]; then
        module=golang.org/toolchain@v0.0.1-go$version.linux-$(go env GOARCH)
        (cd / && go mod download "$module")
        mkdir -p "$root/build"
        cp -rT --no-preserve=mode "$(go env GOMODCACHE)/$module" "$goroot.new"
        chmod -R +x "$goroot.new/bin" "$goroot.new/pkg/tool"
        mv "$goroot.new" "$goroot"
    fi
fi
GOROOT=$goroot exec "$goroot/bin/$1" "${@:2}"
