/* Keeps batches that decompress to far more than their size, and searches by time, to half of a
 * data loop's time. A few kilobytes can hold hundreds of megabytes, and one request reach many such
 * batches. */
#pragma once

#include "base/loop.h"
#include "wire/batch.h"

/* A request's place in the queue. Zeroed is none. */
typedef struct server_inflation_place {
    struct server_inflation_place *prev, *next;
} server_inflation_place;

/* A loop's. Zeroed owes nothing. */
typedef struct {
    int64_t repaid_us; /* When others will have had as much time as those batches took. */
    server_inflation_place *queue;
} server_inflation;

typedef struct {
    size_t bytes_max; /* For wire_batch_rules. Zero if the batch is not compressed. */
    bool is_rationed; /* Then a batch that exceeds bytes_max is only put off. */
    size_t usual_bytes;
    uint64_t inflated_before;
    int64_t began_us;
} server_inflation_turn;

bool server_inflation_has_turn(const server_inflation *inflation,
                               const server_inflation_place *place, int64_t now_us);
/* Owes the others as much time as has passed since then. */
void server_inflation_charge(server_inflation *inflation, tm_loop *loop, int64_t began_us);

/* The two ends of checking one batch, which is charged only if it is unusual. */
server_inflation_turn server_inflation_begin(const server_inflation *inflation,
                                             const server_inflation_place *place, tm_loop *loop,
                                             const wire_scratch *scratch, tm_bytes batch,
                                             size_t bytes_max);
/* True if the batch went past turn->bytes_max. */
bool server_inflation_end(server_inflation *inflation, tm_loop *loop, const wire_scratch *scratch,
                          const server_inflation_turn *turn);
/* Joins the queue, keeps a place in it, or leaves it. */
void server_inflation_queue(server_inflation *inflation, server_inflation_place *place, bool waits);
static inline bool server_inflation_is_queued(const server_inflation_place *place) {
    return place->prev != NULL;
}
/* When to try again. */
int64_t server_inflation_due_ms(const server_inflation *inflation, tm_loop *loop);
