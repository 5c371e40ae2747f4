#include "process/keyring.h"

enum { LOOK_MS = 500 };

typedef struct {
    const config_security *security;
    net_tls *tls;
} entry;

struct process_keyring {
    TM_VEC(entry) entries;
    tm_loop *loop;
    net_workers *workers;
    tm_timer timer;
    tm_job job;
};

net_tls *process_keyring_find(const process_keyring *keyring, const config_security *security) {
    TM_EACH (each, keyring->entries.items, keyring->entries.count) {
        if (each->security == security) return each->tls;
    }
    return NULL;
}

static tm_rc add(process_keyring *keyring, const config_security *security, net_tls_use use,
                 tm_error *err) {
    if (!config_uses_tls(security) || process_keyring_find(keyring, security) != NULL) return TM_OK;
    net_tls *tls = NULL;
    if (net_tls_open(security, use, &tls, err) != TM_OK)
        return tm_wrap(err, "listener %s", security->name);
    TM_VEC_PUSH(&keyring->entries, (entry){security, tls});
    return TM_OK;
}

static tm_rc add_all(process_keyring *keyring, const config_server *config, tm_error *err) {
    TM_EACH (listener, config->listeners, config->listener_count) {
        const config_security *security = &listener->security;
        bool for_nodes = security == config->to_brokers || security == config->to_controllers;
        TM_TRY(
            add(keyring, security, (net_tls_use){true, for_nodes, listener->is_controller}, err));
    }
    TM_TRY(add(keyring, config->to_controllers, (net_tls_use){.for_nodes = true}, err));
    TM_TRY(add(keyring, config->to_brokers, (net_tls_use){.for_nodes = true}, err));
    return add(keyring, &config->http.security, (net_tls_use){.accepts = true}, err);
}

tm_rc process_keyring_open(const config_server *config, process_keyring **out, tm_error *err) {
    process_keyring *keyring = TM_NEW(process_keyring);
    if (add_all(keyring, config, err) != TM_OK) {
        process_keyring_free(keyring);
        return err->code;
    }
    *out = keyring;
    return TM_OK;
}

static void refresh(void *context) {
    process_keyring *keyring = context;
    TM_EACH (each, keyring->entries.items, keyring->entries.count) net_tls_refresh(each->tls);
}

static void rest(void *context) {
    process_keyring *keyring = context;
    tm_loop_schedule(keyring->loop, &keyring->timer, tm_loop_now_ms(keyring->loop) + LOOK_MS);
}

/* A mounted secret can hang like a name server, and must not wait behind a compaction. */
static void look(void *context) {
    process_keyring *keyring = context;
    keyring->job = (tm_job){.work = refresh, .done = rest, .context = keyring};
    net_workers_submit_lookup(keyring->workers, keyring->loop, &keyring->job);
}

void process_keyring_watch(process_keyring *keyring, tm_loop *loop, net_workers *workers) {
    if (keyring->entries.count == 0) return;
    keyring->loop = loop;
    keyring->workers = workers;
    keyring->timer = (tm_timer){.run = look, .context = keyring};
    rest(keyring);
}

void process_keyring_free(process_keyring *keyring) {
    if (keyring == NULL) return;
    TM_EACH (each, keyring->entries.items, keyring->entries.count) net_tls_free(each->tls);
    TM_VEC_FREE(&keyring->entries);
    free(keyring);
}
