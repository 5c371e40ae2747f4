#!/usr/bin/env bash
# Wraps build/tidemark and the files of `make install` as build/tidemark_VERSION_ARCH.deb.
set -euo pipefail
umask 022
cd "$(dirname "$0")/.."

version=$(build/tidemark version | cut -d ' ' -f 2)
architecture=$(dpkg --print-architecture)
maintainer="${DEBFULLNAME:-tidemark maintainers} <${DEBEMAIL:-maintainers@tidemark.invalid}>"
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

work=$(mktemp -d "$PWD/build/deb.XXXXXX")
trap 'rm -rf "$work"' EXIT
tree=$work/debian/tidemark # Where dpkg-shlibdeps expects a package.
doc=$tree/usr/share/doc/tidemark

add_files() {
    packaging/files.sh install "$tree" /usr >/dev/null
    strip --remove-section=.comment --remove-section=.note "$tree/usr/bin/tidemark"
    install -D -m 644 packaging/server.properties "$tree/etc/tidemark/server.properties"
    install -m 644 packaging/debian/copyright "$doc/copyright"
    printf 'tidemark (%s) unstable; urgency=medium\n\n  * %s\n\n -- %s  %s\n' "$version" \
        "Built from source; its git log has the changes." "$maintainer" \
        "$(date --utc --rfc-email --date="@$SOURCE_DATE_EPOCH")" >"$doc/changelog"
    gzip -9n "$doc/changelog" "$tree/usr/share/man/man1/tidemark.1"
}

libraries() {
    touch "$work/debian/control"
    (cd "$work" && dpkg-shlibdeps -O debian/tidemark/usr/bin/tidemark) | sed 's/^shlibs:Depends=//'
}

add_control() {
    local size depends
    size=$(du -sk --apparent-size "$tree" | cut -f 1)
    mkdir "$tree/DEBIAN"
    depends=$(libraries)
    {
        echo "Package: tidemark"
        echo "Version: $version"
        echo "Architecture: $architecture"
        echo "Maintainer: $maintainer"
        echo "Installed-Size: $size"
        echo "Depends: $depends, systemd-standalone-sysusers | systemd-sysusers"
        [[ ! -f build/raft.version ]] || echo "Built-Using: raft (= $(<build/raft.version))"
        cat packaging/debian/control
    } >"$tree/DEBIAN/control"
    echo /etc/tidemark/server.properties >"$tree/DEBIAN/conffiles"
    install -m 755 packaging/debian/{postinst,prerm,postrm} "$tree/DEBIAN"
    (cd "$tree" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
}

add_files
add_control
package=build/tidemark_${version}_$architecture.deb
dpkg-deb --root-owner-group --build "$tree" "$package" >/dev/null
echo "Made $package"
