#include "net/read_pool.h"

#include <sys/mman.h>
#include <unistd.h>

enum { KEPT_BYTES_MAX = 32 << 20, TRIM_INTERVAL_MS = 5000 };

/* Freeing would leave them to the allocator, and the process as large as at its busiest. */
static void give_back_pages(const tm_buf *buffer, size_t kept_bytes) {
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    size_t from = kept_bytes + -((uintptr_t)buffer->data + kept_bytes) % page_bytes;
    if (from >= buffer->capacity) return;
    size_t size = (buffer->capacity - from) / page_bytes * page_bytes;
    (void)madvise(buffer->data + from, size, MADV_DONTNEED);
}

static void trim(void *context) {
    net_read_pool *pool = context;
    size_t unused = pool->count_min;
    for (size_t i = 0; i < pool->count; i++)
        give_back_pages(&pool->spares[i], i < unused ? 0 : pool->filled_bytes_max);
    pool->filled_bytes_max = 0;
    for (size_t i = 0; i < unused; i++) tm_buf_free(&pool->spares[i]);
    pool->count -= unused;
    memmove(pool->spares, pool->spares + unused, pool->count * sizeof(tm_buf));
    pool->count_min = pool->count;
    if (pool->count > 0)
        tm_loop_schedule(pool->loop, &pool->trim, tm_loop_now_ms(pool->loop) + TRIM_INTERVAL_MS);
}

void net_read_pool_init(net_read_pool *pool, tm_loop *loop) {
    *pool = (net_read_pool){.loop = loop, .trim = {.run = trim, .context = pool}};
}

void net_read_pool_destroy(net_read_pool *pool) {
    while (pool->count > 0) tm_buf_free(&pool->spares[--pool->count]);
}

tm_buf net_read_pool_take(net_read_pool *pool) {
    if (pool->count == 0) {
        return (tm_buf){.data = tm_realloc(NULL, NET_READ_BUFFER_BYTES, 1),
                        .capacity = NET_READ_BUFFER_BYTES};
    }
    pool->count--;
    pool->count_min = tm_min_size(pool->count_min, pool->count);
    return pool->spares[pool->count];
}

void net_read_pool_give(net_read_pool *pool, tm_buf *buffer) {
    if (buffer->capacity < NET_READ_BUFFER_BYTES || buffer->capacity > KEPT_BYTES_MAX ||
        pool->count == NET_READ_POOL_SPARES_MAX) {
        tm_buf_free(buffer);
        return;
    }
    pool->filled_bytes_max = tm_max_size(pool->filled_bytes_max, buffer->size);
    pool->spares[pool->count++] = (tm_buf){.data = buffer->data, .capacity = buffer->capacity};
    *buffer = (tm_buf){0};
    if (pool->trim.slot == 0)
        tm_loop_schedule(pool->loop, &pool->trim, tm_loop_now_ms(pool->loop) + TRIM_INTERVAL_MS);
}
