#!/usr/bin/env bash
# Unpacks C-Raft from Debian's backports into the given directory, for a system whose own package
# is older than 0.22. It needs no root, and leaves the system's apt sources and state alone.
set -euo pipefail

fail() {
    echo "fetch-raft: $1" >&2
    echo "Install libraft-dev 0.22 or newer (https://github.com/cowsql/raft), then build again." >&2
    exit 1
}

[[ $# -eq 1 ]] || {
    echo "usage: $0 DIRECTORY" >&2
    exit 2
}
command -v apt-get >/dev/null || fail "this system has no apt-get"
codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)

mkdir -p "$(dirname "$1")"
work=$(realpath "$(mktemp -d "$1.XXXXXX")")
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$work/cache" "$work/parts"

# shellcheck disable=SC2016 # apt expands these names.
mirror=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
    awk -v release="$codename" '$1 == release && $2 ~ /\/debian\/?$/ { print $2; exit }')
[[ -n $mirror ]] || fail "apt has no Debian mirror for \"$codename\""
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
    "$mirror $codename-backports main" >"$work/sources.list"

private_apt() {
    apt-get -qq -o "Dir::Etc::sourcelist=$work/sources.list" -o "Dir::Etc::sourceparts=$work/parts" \
        -o "Dir::State::lists=$work/lists" -o "Dir::Cache=$work/cache" \
        -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none -o Acquire::Retries=3 "$@"
}
private_apt update --error-on=any || fail "could not read $codename-backports from $mirror"
(cd "$work" && private_apt download "libraft-dev/$codename-backports") ||
    fail "could not download libraft-dev from $codename-backports"

dpkg-deb --extract "$work"/libraft-dev_*.deb "$work/package"
mkdir -p "$work/raft/lib"
mv "$work/package/usr/include" "$work/raft/include"
mv "$work"/package/usr/lib/*/libraft.a "$work/raft/lib/"
# A package that links it must carry its licence, and name its source.
mv "$work/package/usr/share/doc/libraft-dev/copyright" "$work/raft/"
dpkg-deb --field "$work"/libraft-dev_*.deb Version >"$work/raft/version"
rm -rf "$1"
mv "$work/raft" "$1"
