#include "base/limit.h"

#include <stdatomic.h>
#include <time.h>

#include "base/logger.h"

static const struct {
    const char *setting, *effect;
} limits[LIMIT_COUNT] = {
    [LIMIT_REQUEST_BYTES] = {"socket.request.max.bytes", "closed a connection"},
    [LIMIT_LOGIN_BYTES] = {"sasl.server.max.receive.size", "closed a connection"},
    [LIMIT_REQUEST_ELEMENTS] = {"socket.request.max.elements", "closed a connection"},
    [LIMIT_DECOMPRESSED_BYTES] = {"max.decompressed.batch.bytes", "refused a batch"},
    [LIMIT_CONNECTIONS] = {"max.connections", "refused a connection"},
    [LIMIT_ADDRESS_CONNECTIONS] = {"max.connections.per.ip", "refused a connection"},
    [LIMIT_DESCRIPTORS] = {"RLIMIT_NOFILE", "refused a connection"},
    [LIMIT_IDLE_MS] = {"connections.max.idle.ms", "closed a connection"},
    [LIMIT_HANDSHAKE_MS] = {"connections.max.handshake.ms", "closed a connection"},
    [LIMIT_RECEIVE_MS] = {"connections.max.receive.ms", "closed a connection"},
    [LIMIT_CONNECTION_BYTES] = {"queued.max.connection.bytes", "paused a connection"},
    [LIMIT_QUEUED_BYTES] = {"queued.max.request.bytes", "closed a connection"},
    [LIMIT_FETCH_SESSIONS] = {"max.incremental.fetch.session.cache.slots",
                              "served a fetch without a session"},
    [LIMIT_PARTITIONS] = {"max.partitions", "refused new partitions"},
    [LIMIT_PRODUCERS] = {"max.producers.per.partition", "refused a new producer"},
    [LIMIT_GROUPS] = {"group.shard.max.groups", "refused a new group"},
    [LIMIT_GROUP_BYTES] = {"group.shard.max.bytes", "refused a group's growth"},
    [LIMIT_CLASSIC_MEMBERS] = {"group.max.size", "refused a member"},
    [LIMIT_CONSUMER_MEMBERS] = {"group.consumer.max.size", "refused a member"},
    [LIMIT_TRANSACTIONAL_IDS] = {"transaction.shard.max.ids", "refused a new transactional id"},
    [LIMIT_TRANSACTION_BYTES] = {"transaction.shard.max.bytes", "refused a transaction's growth"},
    [LIMIT_QUOTA_CLIENTS] = {"quota.max.clients", "made a client share a default quota"},
};

static struct { _Atomic int64_t hits, logged_period; } tallies[LIMIT_COUNT];

void tm_limit_hit(tm_limit limit, int64_t value, tm_str subject) {
    int64_t hits = ++tallies[limit].hits;
    /* Sound clients meet these two as well, so they get a line a minute. */
    bool is_routine = limit == LIMIT_IDLE_MS || limit == LIMIT_CONNECTION_BYTES;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t period = now.tv_sec / (is_routine ? 60 : 1);
    if (atomic_exchange(&tallies[limit].logged_period, period) == period) return;
    TM_LOG(is_routine ? TM_LEVEL_INFO : TM_LEVEL_WARN, "reached a limit",
           TM_STR("setting", limits[limit].setting), TM_I64("limit", value),
           TM_STR("effect", limits[limit].effect), TM_TEXT("subject", subject),
           TM_I64("hits", hits));
}

const char *tm_limit_setting(tm_limit limit) {
    return limits[limit].setting;
}

int64_t tm_limit_hits(tm_limit limit) {
    return tallies[limit].hits;
}
