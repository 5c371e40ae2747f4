#!/usr/bin/env bash
# Installs those of the named Debian packages that are missing, or names them where it cannot.
# Usage: install-packages.sh SET_OR_PACKAGE...   (the sets are in packages.txt)
set -euo pipefail

expand_set() {
    awk -v set="$1" '$1 == set { found = 1; for (i = 2; i <= NF; i++) print $i }
                     END { if (!found) print set }' "$(dirname "$0")/packages.txt"
}

wanted=()
for name in "$@"; do
    for entry in $(expand_set "$name"); do
        if [[ $entry == *:* ]] && command -v "${entry#*:}" >/dev/null; then continue; fi
        wanted+=("${entry%:*}")
    done
done
((${#wanted[@]} > 0)) || exit 0

if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    echo "No apt here. This step needs your system's equivalents of: ${wanted[*]}" >&2
    exit 0
fi

installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "${wanted[@]}" 2>/dev/null || true)
missing=()
for package in "${wanted[@]}"; do
    grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
((EUID == 0)) || apt=(sudo "${apt[@]}")

echo "Installing ${missing[*]}" >&2
# One unreachable source fails the update, though the others may have all that is needed.
"${apt[@]}" update || true
if ! "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null; then
    echo "Could not install packages. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
fi
