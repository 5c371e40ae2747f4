#!/usr/bin/env bash
# Runs every linter that applies to the given files (default: all), and fails if any objects.
# Usage: lint.sh [--format] [FILE...]   With --format it rewrites the files instead.
set -uo pipefail
cd "$(dirname "$0")/.." || exit 1

venv=build/venv/bin
failed=()

run() { "$@" || failed+=("${1##*/}"); }

# Sets `picked` to the files that match a regular expression; fails when there are none.
pick() {
    mapfile -t picked < <(printf '%s\n' "${files[@]}" | grep -E "$1")
    ((${#picked[@]} > 0))
}

clang_tidy() {
    ninja -C build codec >/dev/null || return # For the generated headers.
    printf '%s\0' "$@" | xargs -0 -n 1 -P "$(nproc)" clang-tidy -p build --quiet 2>&1 |
        { grep -vE '^[0-9]+ warnings? generated\.$' || true; }
}

# Tests need no annotations.
mypy() {
    local sources
    mapfile -t sources < <(printf '%s\n' "$@" | grep -vE '/(test_[^/]*|conftest)\.py$')
    ((${#sources[@]} == 0)) || $venv/mypy --no-error-summary "${sources[@]}"
}

gofmt_check() { ! scripts/go.sh gofmt -l "$@" | grep .; }

go_vet() {
    local module
    for module in $(git ls-files '*go.mod'); do
        scripts/go.sh go -C "$(dirname "$module")" vet ./... || return
    done
}

node_tool() { make --silent node-modules && "node_modules/.bin/$1" "${@:2}"; }
eslint() { node_tool eslint --max-warnings 0 "$@"; }
prettier() { node_tool prettier --log-level warn --print-width 100 "$@"; }
tsc() { node_tool tsc; }

format() {
    pick '\.[ch]$' && run clang-format -i "${picked[@]}"
    pick '\.py$' && run $venv/ruff check --quiet --select I --fix "${picked[@]}"
    pick '\.py$' && run $venv/ruff format --quiet "${picked[@]}"
    pick '\.[cm]?js$' && run prettier --write "${picked[@]}"
    pick '\.go$' && run scripts/go.sh gofmt -w "${picked[@]}"
}

lint() {
    pick '\.[ch]$' && run clang-format --dry-run --Werror "${picked[@]}"
    pick '\.py$' && run $venv/ruff check --quiet "${picked[@]}"
    pick '\.py$' && run $venv/ruff format --quiet --check "${picked[@]}"
    pick '^(tools|bench|tests/harness|tests/chaos)/.*\.py$' && run mypy "${picked[@]}"
    pick '\.sh$|^\.ci/run$|^packaging/debian/(postinst|prerm|postrm)$' && run shellcheck "${picked[@]}"
    pick '\.[cm]?js$' && run eslint "${picked[@]}"
    pick '\.[cm]?js$' && run prettier --check "${picked[@]}"
    pick '^src/.*\.js$' && run tsc
    pick '\.go$' && run gofmt_check "${picked[@]}"
    pick '\.go$' && run go_vet
    pick '^src/' && run $venv/python tools/check_layers.py
    pick '\.c$' && run clang_tidy "${picked[@]}"
}

action=lint
if [[ ${1-} == --format ]]; then
    action=format
    shift
fi
scripts/install-packages.sh lint test || exit 1
files=()
while IFS= read -r file; do
    [[ -f $file ]] && files+=("$file")
done < <(git ls-files --cached --others --exclude-standard -- "$@")
if ((${#files[@]} == 0)); then
    echo "No source file matches: $*" >&2
    exit 1
fi

$action
if ((${#failed[@]} > 0)); then
    echo "Failed: ${failed[*]}" >&2
    exit 1
fi
