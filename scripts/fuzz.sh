#!/usr/bin/env bash
# Runs fuzz targets one after another. Each goes on from the corpus that it left in build/fuzz.
# Usage: fuzz.sh SECONDS [TARGET...]   FUZZ_ARGS holds further options for libFuzzer.
set -euo pipefail
cd "$(dirname "$0")/.."

build=build/fuzz
seconds=$1
shift
targets=("$@")
((${#targets[@]} > 0)) || mapfile -t targets < <($build/fuzz_replay list)
read -ra options <<<"${FUZZ_ARGS-}"
# The voter in `peers` syncs real files, which is far quicker in memory.
[[ -n ${TMPDIR-} || ! -w /dev/shm ]] || export TMPDIR=/dev/shm
export UBSAN_OPTIONS=${UBSAN_OPTIONS-print_stacktrace=1}

for target in "${targets[@]}"; do
    corpus=$build/corpus/$target
    mkdir -p $build/found/"$target"
    $build/fuzz_replay seed "$target" "$corpus"
    [[ ! -d tests/fuzz/found/$target ]] || cp tests/fuzz/found/"$target"/* "$corpus"
    # With this many edges, the entropic schedule's bookkeeping takes half of the time.
    $build/fuzzer --target="$target" -max_total_time="$seconds" -max_len=65536 -len_control=0 \
        -entropic=0 -timeout=30 -artifact_prefix="$build/found/$target/" "${options[@]}" "$corpus"
done
