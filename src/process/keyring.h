/* The TLS of one node: a net_tls for each kind of connection that uses it, kept up with its files.
 */
#pragma once

#include "config/server.h"
#include "net/loop.h"
#include "net/tls/tls.h"

typedef struct process_keyring process_keyring;

/* Reads every store that the settings call for. Borrows `config`. */
TM_MUST_USE tm_rc process_keyring_open(const config_server *config, process_keyring **out,
                                       tm_error *err);
/* For one of the config's own. NULL if its protocol has no TLS. */
net_tls *process_keyring_find(const process_keyring *keyring, const config_security *security);
/* From now on, has a worker look at the files twice a second. */
void process_keyring_watch(process_keyring *keyring, tm_loop *loop, net_workers *workers);
void process_keyring_free(process_keyring *keyring); /* After the workers and the loops. */
