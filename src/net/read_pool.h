/* The few large buffers that one loop reads into. Reusing them spares large frames the page faults
 * of fresh memory. */
#pragma once

#include "base/loop.h"

enum { NET_READ_BUFFER_BYTES = 2 << 20, NET_READ_POOL_SPARES_MAX = 4 };

typedef struct {
    tm_loop *loop;
    tm_buf spares[NET_READ_POOL_SPARES_MAX];
    size_t count;
    size_t lent; /* Kept by inboxes between reads, though mostly empty. */
    tm_timer trim;
    size_t count_min;        /* Since the last trim: so many spares were not needed, */
    size_t filled_bytes_max; /* nor more of any than this. */
} net_read_pool;

void net_read_pool_init(net_read_pool *pool, tm_loop *loop);
void net_read_pool_destroy(net_read_pool *pool);
tm_buf net_read_pool_take(net_read_pool *pool); /* Empty, of NET_READ_BUFFER_BYTES or more. */
void net_read_pool_give(net_read_pool *pool, tm_buf *buffer); /* Takes a buffer of any size. */
