/* What a loop's read buffers keep resident after a burst. */
#include "net/read_pool.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "net/loop.h"
#include "support/test.h"

static size_t resident_bytes(const uint8_t *data) {
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE), total = 0;
    for (size_t at = -(uintptr_t)data % page_bytes; at + page_bytes <= NET_READ_BUFFER_BYTES;
         at += page_bytes) {
        unsigned char state = 0; /* It stays so if the allocator has unmapped the page. */
        (void)mincore((void *)(data + at), page_bytes, &state);
        total += (state & 1) * page_bytes;
    }
    return total;
}

static tm_buf take_and_fill(net_read_pool *pool, size_t size) {
    tm_buf buffer = net_read_pool_take(pool);
    memset(tm_buf_extend(&buffer, size), 1, size);
    return buffer;
}

static void trim_now(net_read_pool *pool) {
    assert_int_not_equal(pool->trim.slot, 0);
    tm_loop_schedule(pool->loop, &pool->trim, TM_NEVER);
    pool->trim.run(pool);
}

TEST(the_pages_that_only_a_burst_needed_are_given_back) {
    enum { USUAL_BYTES = 128 << 10 };
    net_loop *loop;
    net_read_pool pool;
    tm_error err;
    /* Otherwise the kernel may gather the pages again. */
    assert_int_equal(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), 0);
    assert_int_equal(net_loop_new("test", NULL, &loop, &err), TM_OK);
    net_read_pool_init(&pool, net_loop_base(loop));
    /* Having freed one such block, the allocator keeps the next ones. */
    tm_buf first = take_and_fill(&pool, 1);
    tm_buf_free(&first);

    tm_buf extra = take_and_fill(&pool, NET_READ_BUFFER_BYTES);
    tm_buf usual = take_and_fill(&pool, NET_READ_BUFFER_BYTES);
    const uint8_t *extra_data = extra.data, *usual_data = usual.data;
    net_read_pool_give(&pool, &extra);
    net_read_pool_give(&pool, &usual);
    trim_now(&pool);
    assert_true(resident_bytes(extra_data) > NET_READ_BUFFER_BYTES / 2);
    assert_true(resident_bytes(usual_data) > NET_READ_BUFFER_BYTES / 2);

    usual = take_and_fill(&pool, USUAL_BYTES);
    net_read_pool_give(&pool, &usual);
    trim_now(&pool);
    assert_in_range(resident_bytes(extra_data), 0, USUAL_BYTES / 2);
    assert_in_range(resident_bytes(usual_data), USUAL_BYTES / 2, USUAL_BYTES);

    tm_loop_schedule(pool.loop, &pool.trim, TM_NEVER);
    net_read_pool_destroy(&pool);
    net_loop_free(loop);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_pages_that_only_a_burst_needed_are_given_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
