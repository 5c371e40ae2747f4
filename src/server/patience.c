#include "server/patience.h"

enum { TRIAL_MS = 3000 }; /* A follower may need TLS and a login before it can show what it is. */

typedef struct {
    int64_t due_ms;
    tm_limit limit;
    int64_t value;
} deadline;

static void consider(deadline *first, int64_t since_ms, tm_limit limit, int64_t limit_ms) {
    int64_t due_ms = since_ms + tm_min(limit_ms, INT64_MAX / 2) + 1;
    if (due_ms < first->due_ms) *first = (deadline){due_ms, limit, limit_ms};
}

static deadline first_deadline(const server_connection *connection) {
    const config_server *config = connection->lane->node->config;
    deadline first = {TM_NEVER};
    if (connection->on_trial)
        first = (deadline){connection->opened_ms + TRIAL_MS, connection->refusal.limit,
                           connection->refusal.value};
    if (!connection->logged_in || connection->link->shaking_hands)
        consider(&first, connection->opened_ms, LIMIT_HANDSHAKE_MS, config->limits.handshake_ms);
    if (connection->receiving_since_ms != TM_NEVER)
        consider(&first, connection->receiving_since_ms, LIMIT_RECEIVE_MS,
                 config->limits.receive_ms);
    if (config->connections_max_idle_ms >= 0)
        consider(&first, tm_max(connection->active_ms, connection->muted_until_ms), LIMIT_IDLE_MS,
                 config->connections_max_idle_ms);
    return first;
}

static void check(void *context) {
    server_connection *connection = context;
    tm_loop *loop = connection->lane->node->loop;
    int64_t now_ms = tm_loop_now_ms(loop);
    if (connection->requests != NULL) connection->active_ms = now_ms;
    deadline first = first_deadline(connection);
    if (first.due_ms <= now_ms) {
        server_connection_refuse(connection, first.limit, first.value);
    } else {
        tm_loop_schedule(loop, &connection->patience, first.due_ms);
    }
}

/* Only an earlier time moves the timer, so a busy connection seldom touches it. */
static void arm(server_connection *connection) {
    int64_t due_ms = first_deadline(connection).due_ms;
    if (connection->patience.slot == 0 || due_ms < connection->patience.due_ms)
        tm_loop_schedule(connection->lane->node->loop, &connection->patience, due_ms);
}

void server_patience_start(server_connection *connection) {
    connection->opened_ms = connection->active_ms = tm_loop_now_ms(connection->lane->node->loop);
    connection->receiving_since_ms = TM_NEVER;
    connection->patience = (tm_timer){.run = check, .context = connection};
    arm(connection);
}

void server_patience_note_receiving(server_connection *connection, bool is_receiving) {
    if (!is_receiving) {
        connection->receiving_since_ms = TM_NEVER;
    } else if (connection->receiving_since_ms == TM_NEVER) {
        connection->receiving_since_ms = tm_loop_now_ms(connection->lane->node->loop);
        arm(connection);
    }
}
