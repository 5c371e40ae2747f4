#!/usr/bin/env bash
# Puts tidemark's files under a prefix, or takes them away. It never touches settings or data.
# Usage: files.sh install|uninstall DESTDIR PREFIX
set -euo pipefail
umask 022

fail() {
    echo "$1" >&2
    exit 2
}

[[ $# -eq 3 && $1 =~ ^(un)?install$ ]] || fail "usage: $0 install|uninstall DESTDIR PREFIX"
action=$1
prefix=${3%/}
[[ $3 == /* ]] || fail "PREFIX is \"$3\", but must be a whole path, such as \$HOME/.local"
[[ $3 != *[\"\'\\%\$]* ]] || fail "PREFIX has one of \" ' \\ % \$, which a systemd unit cannot hold"
top=$(realpath --canonicalize-missing --no-symlinks -- "$2$prefix/")
cd "$(dirname "$0")/.."

# Each takes a mode, a path under the prefix, and the command that prints the file.
install_file() {
    mkdir -p "$(dirname "$top/$2")"
    "${@:3}" >"$scratch"
    install -m "$1" "$scratch" "$top/$2" # A new file, so that a running node keeps the old one.
}
uninstall_file() { rm -f "$top/$2"; }

service() {
    local unit
    unit=$(<packaging/tidemark.service.in)
    echo "${unit//@PREFIX@/"$prefix"}"
}

# Debian's zsh looks for a package's completions in a directory of its own.
zsh_functions=site-functions
[[ $prefix == /usr && -f /etc/debian_version ]] && zsh_functions=vendor-completions

each_file() {
    local page
    $1 755 bin/tidemark cat build/tidemark
    $1 644 lib/systemd/system/tidemark.service service
    $1 644 lib/sysusers.d/tidemark.conf cat packaging/sysusers.conf
    $1 644 share/man/man1/tidemark.1 build/tidemark generate man
    $1 644 share/bash-completion/completions/tidemark build/tidemark generate bash
    $1 644 share/zsh/$zsh_functions/_tidemark build/tidemark generate zsh
    $1 644 share/fish/vendor_completions.d/tidemark.fish build/tidemark generate fish
    $1 644 share/doc/tidemark/examples/server.properties cat packaging/server.properties
    for page in README.md docs/*.* docs/design/* examples/prometheus/alerts.yml; do
        $1 644 "share/doc/tidemark/$page" cat "$page"
    done
    if [[ $action == uninstall || -f build/raft.copyright ]]; then
        $1 644 share/doc/tidemark/raft.copyright cat build/raft.copyright
    fi
}

if [[ $action == install ]]; then
    scratch=$(mktemp)
    trap 'rm -f "$scratch"' EXIT
    each_file install_file
    echo "Installed $top/bin/tidemark"
else
    each_file uninstall_file
    [[ ! -d $top/share/doc/tidemark ]] || find "$top/share/doc/tidemark" -type d -empty -delete
    echo "Removed tidemark from $top"
fi
