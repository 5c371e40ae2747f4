/* The memory that clients' connections hold, against queued.max.request.bytes.
 *
 * Past the limit, connections are closed: first the one that has stalled longest, else the largest.
 * Merely ceasing to read would let those that hold the memory starve the rest. Each loop closes
 * only its own, and tells the others enough to agree on whose turn it is. */
#pragma once

#include <stdatomic.h>

#include "base/loop.h"

struct server_connection;
struct server_lane;

/* A connection's. */
typedef struct server_holding {
    int64_t bytes; /* As counted: zero for one that holds little. */
    int64_t since_ms;
    struct server_holding *prev, *next;
} server_holding;

/* A data loop's. The other loops read the atomics, and post the task. */
typedef struct {
    server_holding *by_age;
    _Atomic int64_t bytes, oldest_ms;
    tm_task shed;
} server_holdings;

void server_holdings_init(struct server_lane *lane);
/* Counts what the connection holds now. This may close any connection of the loop, that one too. */
void server_holdings_update(struct server_connection *connection);
/* It has finished a request or an answer, so it is not stalled. */
void server_holdings_note_progress(struct server_connection *connection);
void server_holdings_forget(struct server_connection *connection);
