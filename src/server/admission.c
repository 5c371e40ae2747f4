#include "server/admission.h"

#include <uthash.h>

#include "base/descriptors.h"
#include "base/memory.h"

typedef struct address_count {
    int32_t connections;
    UT_hash_handle hh;
    char address[];
} address_count;

void server_admission_init(server_admission *admission) {
    pthread_mutex_init(&admission->mutex, NULL);
}

void server_admission_destroy(server_admission *admission) {
    TM_ASSERT(admission->by_address == NULL);
    pthread_mutex_destroy(&admission->mutex);
}

static int32_t limit_of(const config_limits *limits, tm_str address) {
    int32_t limit = limits->address_connections;
    TM_EACH (each, limits->address_overrides, limits->address_override_count) {
        if (tm_str_is(address, each->address)) limit = each->connections;
    }
    return limit;
}

static address_count *find(const server_admission *admission, tm_str address) {
    address_count *count = NULL;
    HASH_FIND(hh, admission->by_address, address.data, address.size, count);
    return count;
}

bool server_admission_enter(server_admission *admission, const config_server *config,
                            tm_str address, server_refusal *why) {
    int32_t address_max = limit_of(&config->limits, address);
    bool admitted = false;
    pthread_mutex_lock(&admission->mutex);
    address_count *count = find(admission, address);
    if ((count != NULL ? count->connections : 0) >= address_max) {
        *why = (server_refusal){LIMIT_ADDRESS_CONNECTIONS, address_max};
    } else if (admission->connections >= config->max_connections) {
        *why = (server_refusal){LIMIT_CONNECTIONS, config->max_connections};
    } else if (admission->connections >= tm_descriptors()->clients) {
        *why = (server_refusal){LIMIT_DESCRIPTORS, tm_descriptors()->limit};
    } else {
        if (count == NULL) {
            count = tm_alloc(1, sizeof *count + address.size);
            memcpy(count->address, address.data, address.size);
            HASH_ADD_KEYPTR(hh, admission->by_address, count->address, address.size, count);
        }
        count->connections++;
        admission->connections++;
        admitted = true;
    }
    pthread_mutex_unlock(&admission->mutex);
    return admitted;
}

void server_admission_leave(server_admission *admission, tm_str address) {
    pthread_mutex_lock(&admission->mutex);
    address_count *count = find(admission, address);
    TM_ASSERT(count != NULL);
    admission->connections--;
    if (--count->connections == 0) {
        HASH_DEL(admission->by_address, count);
        free(count);
    }
    pthread_mutex_unlock(&admission->mutex);
}
