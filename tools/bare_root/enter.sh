#!/usr/bin/env bash
# Runs a command with a directory as its root. Usage: enter.sh ROOT COMMAND...
# It must be the first process of new mount and pid namespaces, which take all of this with them.
set -euo pipefail

if (($$ != 1)); then
    echo "Run this under: unshare --mount --pid --fork" >&2
    exit 2
fi
mount --make-rprivate /
mount --bind "$1" "$1"
cd "$1"
shift

mount -t proc proc proc
mount -t sysfs -o ro sysfs sys
mount -t tmpfs -o mode=755 tmpfs dev
for device in null zero full random urandom tty; do cp -a "/dev/$device" dev/; done
mkdir dev/pts
mkdir -m 1777 dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr

# Not chroot, under which the kernel refuses the user namespaces that some tests make.
pivot_root . mnt
hash -r
umount --lazy /mnt
cd /
"$@" # Without exec: this shell stays to reap orphans.
exit
