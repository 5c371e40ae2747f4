/* Tells the service manager how the node is doing, in systemd's notification protocol. */
#pragma once

/* `state` is lines such as "READY=1". With no NOTIFY_SOCKET it does nothing. A failure is logged.
 */
void process_notify(const char *state);
