/* Counts the connections of a node's clients, in all and for each address. Safe on any thread. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/limit.h"
#include "config/server.h"

typedef struct {
    pthread_mutex_t mutex;
    struct address_count *by_address;
    atomic_int connections; /* May be read without the mutex. */
} server_admission;

typedef struct {
    tm_limit limit;
    int32_t value;
} server_refusal;

void server_admission_init(server_admission *admission);
void server_admission_destroy(server_admission *admission); /* Once all have left. */
/* Counts one more from that address, or says which limit forbids it. */
bool server_admission_enter(server_admission *admission, const config_server *config,
                            tm_str address, server_refusal *why);
void server_admission_leave(server_admission *admission, tm_str address);
