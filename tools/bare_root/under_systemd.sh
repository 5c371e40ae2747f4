#!/usr/bin/env bash
# Runs in a virtual machine whose first process is systemd, with the package in /root.
set -euxo pipefail

property() { systemctl show --value --property "$1" tidemark; }
is() { [[ $(property "$1") == "$2" ]]; }
await() { until "$@"; do sleep 1; done; } # The machine as a whole has a time limit.
reads() { [[ $(tidemark consume t --until-end --timeout-ms 60000) == "$1" ]]; }
write() { echo "$1" | tidemark produce t --timeout-ms 60000; }
trap 'journalctl --no-pager -u tidemark | tail -n 40' ERR

: Installing starts nothing, and a start returns only when the node serves, in its sandbox.
dpkg --install /root/tidemark_*.deb
is ActiveState inactive
systemctl enable --now tidemark
is StatusText Serving
grep -P '^Seccomp:\t2$' "/proc/$(property MainPID)/status"
[[ $(stat -c %U "/proc/$(property MainPID)") == tidemark ]]
write kept

: It comes back after a crash, and an upgrade leaves it running.
kill -KILL "$(property MainPID)"
await is NRestarts 1
await is SubState running
reads kept
pid=$(property MainPID)
dpkg --install /root/tidemark_*.deb
is MainPID "$pid"

: Wrong settings are not tried again.
echo TIDEMARK_NUM_PARTITIONS=many >/etc/tidemark/environment
if systemctl restart tidemark; then exit 1; fi
is SubState failed
journalctl --sync
journalctl -u tidemark | grep TIDEMARK_NUM_PARTITIONS

: It writes elsewhere only when that is allowed.
install -d -o tidemark /srv/tidemark
echo TIDEMARK_LOG_DIRS=/var/lib/tidemark,/srv/tidemark >/etc/tidemark/environment
if systemctl start tidemark; then exit 1; fi
systemctl stop tidemark
journalctl --sync
journalctl -u tidemark | grep "/srv/tidemark.*Read-only file system"
mkdir /etc/systemd/system/tidemark.service.d
printf '[Unit]\nRequiresMountsFor=/srv/tidemark\n[Service]\nReadWritePaths=/srv/tidemark\n' \
    >/etc/systemd/system/tidemark.service.d/override.conf
systemctl daemon-reload
systemctl start tidemark
reads kept

: A purge stops it cleanly, and keeps the data.
dpkg --purge tidemark
is ActiveState inactive
test -f /var/lib/tidemark/clean-shutdown
test -d /var/lib/tidemark/t-0
touch /root/passed
