#include "server/holdings.h"

#include <utlist.h>

#include "server/connection.h"

enum {
    GRAIN_BYTES = 8 << 10, /* Counting in whole grains spares small requests the shared counter. */
    STALL_MS = 500,
};

static server_connection *owner(server_holding *holding) {
    return TM_CONTAINER_OF(holding, server_connection, holding);
}

static void publish_oldest(server_holdings *holdings) {
    int64_t since_ms = holdings->by_age != NULL ? holdings->by_age->since_ms : TM_NEVER;
    atomic_store_explicit(&holdings->oldest_ms, since_ms, memory_order_relaxed);
}

static void enlist(server_connection *connection) {
    connection->holding.since_ms = tm_loop_now_ms(connection->lane->node->loop);
    DL_APPEND(connection->lane->holdings.by_age, &connection->holding);
}

static void count(server_connection *connection, int64_t bytes) {
    server_holdings *holdings = &connection->lane->holdings;
    server_holding *holding = &connection->holding;
    if (bytes == holding->bytes) return;
    if (holding->bytes == 0) enlist(connection);
    if (bytes == 0) DL_DELETE(holdings->by_age, holding);
    server_count(&holdings->bytes, bytes - holding->bytes);
    connection->lane->shared->held_bytes += bytes - holding->bytes;
    holding->bytes = bytes;
    publish_oldest(holdings);
}

static server_lane *lane_to_shed(const server_shared *shared, int64_t stalled_ms) {
    server_lane *oldest = shared->lanes, *largest = shared->lanes;
    TM_EACH (lane, shared->lanes, shared->lane_count) {
        if (lane->holdings.oldest_ms < oldest->holdings.oldest_ms) oldest = lane;
        if (lane->holdings.bytes > largest->holdings.bytes) largest = lane;
    }
    return oldest->holdings.oldest_ms <= stalled_ms ? oldest : largest;
}

static server_holding *choose_victim(const server_holdings *holdings, int64_t stalled_ms) {
    server_holding *victim = holdings->by_age;
    if (victim == NULL || victim->since_ms <= stalled_ms) return victim;
    for (server_holding *each = victim; each != NULL; each = each->next) {
        if (each->bytes > victim->bytes) victim = each;
    }
    return victim;
}

static void shed(void *context) {
    server_lane *lane = context;
    server_shared *shared = lane->shared;
    int64_t limit = lane->node->config->limits.queued_bytes;
    for (int64_t held; (held = shared->held_bytes) > limit;) {
        int64_t stalled_ms = tm_loop_now_ms(lane->node->loop) - STALL_MS;
        server_lane *due = lane_to_shed(shared, stalled_ms);
        if (due != lane) {
            tm_loop_post(due->node->loop, &due->holdings.shed);
            /* That loop may be busy, and this one must not grow without end meanwhile. */
            int64_t slack = limit / 4;
            if (held - limit < slack || lane->holdings.bytes < slack / (int64_t)shared->lane_count)
                return;
        }
        server_holding *victim = choose_victim(&lane->holdings, stalled_ms);
        /* Alone, a connection is bounded by its own limits. */
        if (victim == NULL || victim->bytes >= held) return;
        server_connection_refuse(owner(victim), LIMIT_QUEUED_BYTES, limit);
    }
}

void server_holdings_init(server_lane *lane) {
    lane->holdings.shed = (tm_task){.run = shed, .context = lane};
    publish_oldest(&lane->holdings);
}

void server_holdings_update(server_connection *connection) {
    server_lane *lane = connection->lane;
    const tm_link *link = connection->link;
    size_t bytes = link->input_bytes + link->output_bytes + connection->request_bytes +
                   connection->session_bytes;
    int64_t before = connection->holding.bytes;
    count(connection, (int64_t)(bytes - bytes % GRAIN_BYTES));
    if (connection->holding.bytes > before && lane->node->config->limits.queued_bytes > 0)
        shed(lane);
}

void server_holdings_note_progress(server_connection *connection) {
    if (connection->holding.bytes == 0) return;
    DL_DELETE(connection->lane->holdings.by_age, &connection->holding);
    enlist(connection);
    publish_oldest(&connection->lane->holdings);
}

void server_holdings_forget(server_connection *connection) {
    count(connection, 0);
}
