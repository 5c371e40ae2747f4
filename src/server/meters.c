#include "server/meters.h"

#include <pthread.h>
#include <sodium/crypto_shorthash_siphash24.h>
#include <stdatomic.h>
#include <unistd.h>
#include <uthash.h>
#include <utlist.h>

#include "base/limit.h"
#include "base/memory.h"

enum { STRIPES = 64, CACHE_LINE_BYTES = 64 };

/* Names are hashed, so that a meter's size does not depend on a client. */
typedef struct {
    uint64_t names[META_QUOTA_PART_COUNT];
    uint64_t shape; /* The rate, and whether each name is given, shared or absent. */
} meter_key;

typedef struct meter {
    meter_key key;
    bool is_optional;  /* It counts towards quota.max.clients. */
    int64_t origin_ms; /* Where its window zero begins. */
    int64_t newest;    /* The number of its latest window. */
    int64_t used_ms, total;
    struct meter *prev, *next;
    UT_hash_handle hh;
    int64_t windows[]; /* A ring. */
} meter;

typedef struct {
    pthread_mutex_t mutex;
    meter *by_key;
    meter *by_use; /* The longest unused first. */
    uint8_t apart[CACHE_LINE_BYTES];
} stripe;

struct server_meters {
    int64_t window_ms, window_count, optional_max;
    uint8_t seed[crypto_shorthash_siphash24_KEYBYTES];
    _Atomic int64_t optional_count, sweep_due_ms;
    stripe stripes[STRIPES];
};

server_meters *server_meters_new(const config_limits *limits) {
    server_meters *meters = TM_NEW(server_meters);
    meters->window_ms = (int64_t)limits->quota_window_seconds * 1000;
    meters->window_count = limits->quota_windows;
    meters->optional_max = limits->quota_clients;
    /* It keeps clients from choosing names that collide, and shows in no result. */
    TM_ASSERT(getentropy(meters->seed, sizeof meters->seed) == 0);
    TM_EACH (s, meters->stripes, STRIPES) pthread_mutex_init(&s->mutex, NULL);
    return meters;
}

static void drop_unused(server_meters *meters, stripe *s, int64_t since_ms) {
    for (meter *m; (m = s->by_use) != NULL && m->used_ms <= since_ms;) {
        meters->optional_count -= m->is_optional;
        /* NOLINTBEGIN(clang-analyzer-*): it is in both, and deleting a head moves it on. */
        DL_DELETE(s->by_use, m);
        HASH_DEL(s->by_key, m);
        /* NOLINTEND(clang-analyzer-*) */
        free(m);
    }
}

void server_meters_free(server_meters *meters) {
    TM_EACH (s, meters->stripes, STRIPES) {
        drop_unused(meters, s, TM_NEVER);
        pthread_mutex_destroy(&s->mutex);
    }
    free(meters);
}

/* Once in each window, by whichever loop comes first. */
static void sweep_if_due(server_meters *meters, int64_t now_ms) {
    int64_t due_ms = meters->sweep_due_ms;
    if (now_ms < due_ms ||
        !atomic_compare_exchange_strong(&meters->sweep_due_ms, &due_ms, now_ms + meters->window_ms))
        return;
    TM_EACH (s, meters->stripes, STRIPES) {
        pthread_mutex_lock(&s->mutex);
        drop_unused(meters, s, now_ms - meters->window_count * meters->window_ms);
        pthread_mutex_unlock(&s->mutex);
    }
}

/* A default gives each client a meter of its own; with `shared`, one for them all. */
static meter_key key_of(const server_meters *meters, const server_meter_id *id, bool shared) {
    const tm_str names[META_QUOTA_PART_COUNT] = {id->user, id->client_id};
    meter_key key = {.shape = id->rate};
    for (int at = 0; at < META_QUOTA_PART_COUNT; at++) {
        meta_quota_match match = id->quota->parts[at].match;
        if (match == META_QUOTA_DEFAULT && !shared) match = META_QUOTA_NAMED;
        key.shape = key.shape << 2 | match;
        if (match != META_QUOTA_NAMED || names[at].size == 0) continue;
        crypto_shorthash_siphash24((uint8_t *)&key.names[at], (const uint8_t *)names[at].data,
                                   names[at].size, meters->seed);
    }
    return key;
}

static meter *find_or_add(server_meters *meters, stripe *s, const meter_key *key, bool is_optional,
                          int64_t now_ms) {
    meter *m = NULL;
    HASH_FIND(hh, s->by_key, key, sizeof *key, m);
    if (m != NULL) {
        DL_DELETE(s->by_use, m);
    } else {
        if (is_optional && ++meters->optional_count > meters->optional_max) {
            meters->optional_count--;
            return NULL;
        }
        m = tm_alloc(1, sizeof *m + (size_t)meters->window_count * sizeof m->windows[0]);
        m->key = *key;
        m->is_optional = is_optional;
        m->origin_ms = now_ms;
        HASH_ADD(hh, s->by_key, key, sizeof *key, m);
    }
    DL_APPEND(s->by_use, m);
    m->used_ms = tm_max(m->used_ms, now_ms); /* The loops' clocks differ by a moment. */
    return m;
}

/* How long until enough windows have passed for these bytes to be allowed. */
static int64_t time_to_room_ms(const server_meters *meters, const meter *m, int64_t rate,
                               int64_t bytes) {
    int64_t count = meters->window_count, left = m->total, at = m->newest;
    while (left > 0 && (left + bytes) * 1000 / rate > (count - 1) * meters->window_ms)
        left -= m->windows[++at % count];
    return m->origin_ms + at * meters->window_ms - m->used_ms;
}

/* Kafka's rule: wait until the bytes in the windows would have been due at the rate. */
static server_meter_verdict measure(const server_meters *meters, meter *m, int64_t rate,
                                    server_meter_use use, int64_t bytes) {
    int64_t count = meters->window_count, age_ms = m->used_ms - m->origin_ms;
    int64_t current = age_ms / meters->window_ms;
    for (int64_t at = tm_max(m->newest, current - count) + 1; at <= current; at++) {
        m->total -= m->windows[at % count];
        m->windows[at % count] = 0;
    }
    m->newest = current;
    int64_t span_ms = (count - 1) * meters->window_ms + age_ms % meters->window_ms;
    int64_t wait_ms = tm_max((m->total + bytes) * 1000 / rate - span_ms, 0);
    /* What exceeds the whole allowance would otherwise be refused for ever. */
    bool counted = use == METER_MOVED || wait_ms == 0 || m->total == 0;
    if (counted) {
        m->total += bytes;
        m->windows[current % count] += bytes;
    } else { /* By the rule alone, a consumer of large batches would get half of its rate. */
        wait_ms = tm_min(wait_ms, time_to_room_ms(meters, m, rate, bytes));
    }
    return (server_meter_verdict){(int32_t)tm_min(wait_ms, INT32_MAX), counted};
}

server_meter_verdict server_meters_note(server_meters *meters, const server_meter_id *id,
                                        server_meter_use use, int64_t bytes, int64_t now_ms) {
    const meta_quota *quota = id->quota;
    bool by_default = quota->parts[META_QUOTA_USER].match == META_QUOTA_DEFAULT ||
                      quota->parts[META_QUOTA_CLIENT].match == META_QUOTA_DEFAULT;
    sweep_if_due(meters, now_ms);
    for (bool shared = false;; shared = true) {
        meter_key key = key_of(meters, id, shared);
        stripe *s = &meters->stripes[(key.names[0] + 3 * key.names[1] + key.shape) % STRIPES];
        server_meter_verdict verdict = {0};
        pthread_mutex_lock(&s->mutex);
        meter *m = find_or_add(meters, s, &key, by_default && !shared, now_ms);
        if (m != NULL) verdict = measure(meters, m, quota->rates[id->rate], use, bytes);
        pthread_mutex_unlock(&s->mutex);
        if (m != NULL) return verdict;
        tm_limit_hit(LIMIT_QUOTA_CLIENTS, meters->optional_max, id->client_id);
    }
}

int64_t server_meters_burst_bytes(const server_meters *meters, int64_t bytes_per_second) {
    int64_t seconds = tm_max(meters->window_count - 1, 1) * (meters->window_ms / 1000);
    return bytes_per_second < INT64_MAX / seconds ? bytes_per_second * seconds : INT64_MAX;
}
