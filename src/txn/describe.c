/* DescribeTransactions and ListTransactions. */
#include "txn/state.h"

/* By txn_state. The last two are Kafka's alone, and match nothing here. */
static const char *const state_names[] = {
    "Empty",          "Ongoing",       "PrepareCommit", "PrepareAbort",
    "CompleteCommit", "CompleteAbort", "Dead",          "PrepareEpochFence",
};

static unsigned state_bit(tm_str name) {
    for (unsigned i = 0; i < TM_COUNT(state_names); i++) {
        if (tm_str_is(name, state_names[i])) return 1U << i;
    }
    return 0;
}

bool txn_is_state_name(tm_str name) {
    return state_bit(name) != 0;
}

wire_described_transaction txn_describe(const txn_shard *shard, tm_str id, tm_arena *arena) {
    wire_described_transaction out = {.transactional_id = id};
    const txn_entry *e = id.size > 0 ? txn_entry_find(shard, id) : NULL;
    if (e == NULL) {
        out.error_code = id.size > 0 ? WIRE_TRANSACTIONAL_ID_NOT_FOUND : WIRE_INVALID_REQUEST;
        return out;
    }
    out.transaction_state = tm_str_of(state_names[e->state]);
    out.transaction_timeout_ms = e->timeout_ms;
    out.transaction_start_time_ms = e->started_wall_ms;
    out.producer_id = e->producer.id;
    out.producer_epoch = e->producer.epoch;
    __auto_type described = COORD_NEW_ARRAY(arena, out.topics, e->partitions.topics.count);
    TM_EACH (topic, e->partitions.topics.items, e->partitions.topics.count) {
        *described++ = (wire_described_transaction_topic){topic->name, topic->partitions,
                                                          topic->partitions_count};
    }
    return out;
}

static int compare_ids(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

wire_list_transactions_response txn_list(const txn_shard *shard, coord_time time,
                                         const wire_list_transactions_request *request,
                                         tm_arena *arena) {
    unsigned states = request->state_filters_count > 0 ? 0 : ~0U;
    TM_EACH (name, request->state_filters, request->state_filters_count) states |= state_bit(*name);
    size_t id_count = (size_t)request->producer_id_filters_count;
    int64_t *ids = tm_arena_copy(arena, request->producer_id_filters, id_count * sizeof *ids);
    qsort(ids, id_count, sizeof *ids, compare_ids);

    wire_list_transactions_response out = {
        .transaction_states =
            TM_ARENA_NEW(arena, wire_listed_transaction, HASH_COUNT(shard->entries))};
    for (const txn_entry *e = shard->entries; e != NULL; e = e->hh.next) {
        bool is_wanted = (states & 1U << e->state) != 0 &&
                         (id_count == 0 || bsearch(&e->producer.id, ids, id_count, sizeof *ids,
                                                   compare_ids) != NULL) &&
                         (request->duration_filter < 0 ||
                          e->started_wall_ms < time.wall_ms - request->duration_filter);
        if (!is_wanted) continue;
        out.transaction_states[out.transaction_states_count++] =
            (wire_listed_transaction){e->id, e->producer.id, tm_str_of(state_names[e->state])};
    }
    return out;
}
