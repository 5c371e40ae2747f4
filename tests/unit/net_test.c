/* Loops, links and listeners, on real sockets on loopback. */
#include <arpa/inet.h>
#include <semaphore.h>
#include <unistd.h>

#include "base/fs.h"
#include "net/listener.h"
#include "support/rng.h"
#include "support/test.h"

enum { FRAME_BYTES_MAX = 8 << 20, GIVE_UP_MS = 45000 };

typedef struct {
    tm_link *link;
    tm_buf received; /* Each frame with its length before it. */
    int frames, drains, pause_at, close_at;
    bool opened, closed;
    tm_link_end why;
} end;

static struct {
    net_workers *workers;
    net_loop *loop;
    tm_loop *base;
    net_listener *listener;
    end client, server;
} net;

static void stop(TM_UNUSED void *context) {
    net_loop_stop(net.loop);
}

static void turn(void) {
    tm_timer timer = {.run = stop};
    tm_loop_schedule(net.base, &timer, tm_loop_now_ms(net.base) + 1);
    net_loop_run(net.loop);
}

#define RUN_UNTIL(condition)                                                                       \
    for (int64_t until = tm_loop_now_ms(net.base) + GIVE_UP_MS; !(condition); turn())              \
    assert_true(tm_loop_now_ms(net.base) < until)

static void append_frame(tm_buf *stream, const void *bytes, size_t size) {
    tm_store_be32(tm_buf_extend(stream, 4), (uint32_t)size);
    tm_buf_append(stream, bytes, size);
}

static void on_open(void *context) {
    ((end *)context)->opened = true;
}

static void on_frame(void *context, uint8_t *frame, size_t size) {
    end *self = context;
    append_frame(&self->received, frame, size);
    if (++self->frames == self->pause_at) tm_link_pause(self->link, true);
    if (self->frames == self->close_at) tm_link_close(self->link);
}

static void on_drain(void *context) {
    ((end *)context)->drains++;
}

static void on_close(void *context, tm_link_end why) {
    end *self = context;
    assert_false(self->closed);
    self->closed = true;
    self->why = why;
}

static const tm_link_handler handler = {on_open, on_frame, on_drain, on_close};

static void on_accept(TM_UNUSED void *context, TM_UNUSED size_t loop_index, tm_link *link) {
    net.server.link = link;
    link->handler = &handler;
    link->context = &net.server;
    link->frame_bytes_max = FRAME_BYTES_MAX;
}

static int set_up(TM_UNUSED void **state) {
    tm_error err;
    memset(&net, 0, sizeof net);
    net.workers = net_workers_new(1, 1);
    assert_int_equal(net_loop_new("test", net.workers, &net.loop, &err), TM_OK);
    assert_int_equal(net_listener_open("127.0.0.1", 0, &net.listener, &err), TM_OK);
    net_listener_start(net.listener, net.loop, &net.loop, 1, on_accept, NULL);
    net.base = net_loop_base(net.loop);
    return 0;
}

static int tear_down(TM_UNUSED void **state) {
    net_workers_free(net.workers);
    net_listener_free(net.listener);
    net_loop_free(net.loop);
    tm_buf_free(&net.client.received);
    tm_buf_free(&net.server.received);
    return 0;
}

static void dial(const char *host) {
    net.client.link = tm_loop_connect(net.base, host, net_listener_port(net.listener), &handler,
                                      &net.client, FRAME_BYTES_MAX);
}

static int dial_raw(void) {
    struct sockaddr_in address = {
        AF_INET, htons(net_listener_port(net.listener)), {htonl(INADDR_LOOPBACK)}};
    int raw = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(raw, (struct sockaddr *)&address, sizeof address), 0);
    return raw;
}

static void send_bytes(end *from, const void *bytes, size_t size) {
    tm_frame frame = {0};
    tm_buf_append(&frame.bytes, bytes, size);
    tm_link_send(from->link, &frame);
}

static void assert_received(const end *at, tm_buf *expected) {
    assert_int_equal(at->received.size, expected->size);
    assert_true(memcmp(at->received.data, expected->data, expected->size) == 0);
    tm_buf_free(expected);
}

static uint8_t *noise(rng *r, size_t size) {
    uint8_t *bytes = tm_alloc(size, 1);
    for (size_t i = 0; i < size; i++) bytes[i] = (uint8_t)rng_next(r);
    return bytes;
}

TEST(frames_of_any_size_arrive_whole_and_in_order) {
    rng r = {1};
    uint8_t *bytes = noise(&r, FRAME_BYTES_MAX);
    tm_buf expected = {0};
    dial("localhost");
    for (int i = 0; i < 200; i++) {
        size_t size = i == 100 ? FRAME_BYTES_MAX : (size_t)rng_range(&r, 0, 1 << i % 21);
        send_bytes(&net.client, bytes + FRAME_BYTES_MAX - size, size);
        append_frame(&expected, bytes + FRAME_BYTES_MAX - size, size);
    }
    assert_int_equal(net.client.link->backlog, expected.size);
    RUN_UNTIL(net.server.frames == 200);
    assert_received(&net.server, &expected);
    assert_true(net.client.opened);
    assert_int_equal(net.client.link->backlog, 0);
    assert_int_equal(net.client.drains, 1);
    free(bytes);
}

TEST(a_frame_that_trickles_in_is_delivered_once_it_is_whole) {
    tm_buf stream = {0};
    append_frame(&stream, "drop", 4);
    int raw = dial_raw();
    for (size_t i = 0; i < stream.size; i++) {
        turn();
        assert_int_equal(net.server.frames, 0);
        assert_int_equal(write(raw, stream.data + i, 1), 1);
    }
    close(raw);
    RUN_UNTIL(net.server.closed);
    assert_int_equal(net.server.why, TM_LINK_LOST);
    assert_received(&net.server, &stream);
}

TEST(a_length_above_the_limit_or_negative_ends_the_link) {
    static const uint32_t lengths[] = {FRAME_BYTES_MAX + 1, INT32_MAX, UINT32_MAX};
    TM_EACH (length, lengths, TM_COUNT(lengths)) {
        int raw = dial_raw();
        assert_int_equal(write(raw, &(uint32_t){htonl(*length)}, 4), 4);
        RUN_UNTIL(net.server.closed);
        assert_int_equal(net.server.why, TM_LINK_BAD_FRAME);
        assert_int_equal(net.server.frames, 0);
        net.server.closed = false;
        close(raw);
    }
}

TEST(stretches_of_a_file_are_spliced_in_even_after_it_is_removed) {
    rng r = {2};
    size_t size = 3 << 20;
    uint8_t *bytes = noise(&r, size);
    char path[] = "/tmp/tidemark-net-test-XXXXXX";
    close(mkstemp(path));
    tm_fs *fs = tm_fs_posix_new(8);
    tm_file *file;
    tm_error err;
    assert_int_equal(tm_fs_open(fs, path, TM_OPEN_EXISTING, &file, &err), TM_OK);
    assert_int_equal(tm_file_write(file, 0, (tm_bytes){bytes, size}, &err), TM_OK);
    assert_int_equal(tm_fs_remove(fs, path, &err), TM_OK);

    tm_frame frame = {0};
    tm_buf whole = {0};
    for (size_t part = 1; part < size; part *= 8) {
        tm_buf_append(&frame.bytes, "between", 7);
        tm_frame_splice(&frame, (tm_region){file, 5, part});
        tm_buf_append(&whole, "between", 7);
        tm_buf_append(&whole, bytes + 5, part);
    }
    dial("127.0.0.1");
    tm_link_send(net.client.link, &frame);
    RUN_UNTIL(net.server.frames == 1);
    tm_buf expected = {0};
    append_frame(&expected, whole.data, whole.size);
    assert_received(&net.server, &expected);

    /* A frame whose file has shrunk cannot be completed, and must not be padded. */
    tm_frame_splice(&frame, (tm_region){file, 0, size + 1});
    tm_link_send(net.client.link, &frame);
    RUN_UNTIL(net.client.closed && net.server.closed);
    assert_int_equal(net.server.frames, 1);
    assert_int_equal(file->references, 1);
    tm_file_unref(file);
    tm_fs_posix_free(fs);
    tm_buf_free(&whole);
    free(bytes);
}

static sem_t disk_turns;
static atomic_bool disk_has_turned;

static tm_rc slow_read(TM_UNUSED tm_file *file, TM_UNUSED int64_t position, void *into, size_t size,
                       TM_UNUSED tm_error *err) {
    assert_true(disk_has_turned);
    memset(into, 'c', size);
    return TM_OK;
}
static bool slow_is_cached(TM_UNUSED tm_file *file, TM_UNUSED int64_t position) {
    return false;
}
static bool slow_load(TM_UNUSED tm_file *file, TM_UNUSED int64_t position, TM_UNUSED size_t size) {
    sem_wait(&disk_turns);
    disk_has_turned = true;
    return true;
}

TEST(the_loop_serves_on_while_a_cold_frame_waits_for_the_disk) {
    static const tm_file_ops slow = {
        .read = slow_read, .is_cached = slow_is_cached, .load = slow_load};
    tm_file file = {&slow, 1};
    tm_frame frame = {0};
    sem_init(&disk_turns, 0, 0);
    dial("127.0.0.1");
    RUN_UNTIL(net.server.link != NULL);
    tm_frame_splice(&frame, (tm_region){&file, 0, 4, .may_be_cold = true});
    tm_link_send(net.server.link, &frame);
    send_bytes(&net.server, "later", 5);
    send_bytes(&net.client, "meanwhile", 9);
    RUN_UNTIL(net.server.frames == 1);
    assert_int_equal(net.client.frames, 0);

    sem_post(&disk_turns);
    RUN_UNTIL(net.client.frames == 2);
    tm_buf expected = {0};
    append_frame(&expected, "cccc", 4);
    append_frame(&expected, "later", 5);
    assert_received(&net.client, &expected);

    tm_frame_splice(&frame, (tm_region){&file, 0, 4, .may_be_cold = true});
    tm_link_send(net.server.link, &frame);
    tm_link_close(net.server.link);
    sem_post(&disk_turns);
    RUN_UNTIL(file.references == 1 && net.client.closed);
}

static atomic_int looks, loads;
static atomic_bool is_on_disk;

static bool counted_look(TM_UNUSED tm_file *file, TM_UNUSED int64_t position) {
    looks++;
    return !is_on_disk;
}
static bool counted_load(TM_UNUSED tm_file *file, TM_UNUSED int64_t position,
                         TM_UNUSED size_t size) {
    disk_has_turned = true;
    loads++;
    return is_on_disk;
}

static bool sends_with(tm_file *file, bool a_look, bool a_load) {
    tm_frame frame = {0};
    int frames = net.client.frames;
    looks = loads = 0;
    tm_frame_splice(&frame, (tm_region){file, 0, 4, .may_be_cold = true});
    tm_link_send(net.server.link, &frame);
    RUN_UNTIL(net.client.frames > frames);
    assert_true(loads > 0 || !is_on_disk);
    return (looks > 0) == a_look && (loads > 0) == a_load;
}

TEST(a_link_that_reads_the_disk_leaves_old_bytes_to_a_worker_until_warm) {
    static const tm_file_ops ops = {
        .read = slow_read, .is_cached = counted_look, .load = counted_load};
    tm_file file = {&ops, 1};
    dial("127.0.0.1");
    RUN_UNTIL(net.server.link != NULL);
    is_on_disk = true;
    assert_true(sends_with(&file, true, true));
    RUN_UNTIL(sends_with(&file, false, true));
    is_on_disk = false;
    RUN_UNTIL(sends_with(&file, true, false));
}

TEST(a_paused_link_delivers_nothing_and_holds_the_sender_back) {
    uint8_t *zeros = tm_alloc(1 << 20, 1);
    net.server.pause_at = 1;
    dial("127.0.0.1");
    for (int i = 0; i < 64; i++) send_bytes(&net.client, zeros, i < 3 ? 1 : 1 << 20);
    RUN_UNTIL(net.server.frames > 0);
    for (int i = 0; i < 20; i++) turn();
    assert_int_equal(net.server.frames, 1);
    assert_true(net.client.link->backlog > 0);
    tm_link_pause(net.server.link, false);
    RUN_UNTIL(net.server.frames == 64);
    free(zeros);
}

TEST(closing_sends_what_is_queued_and_silences_the_handler) {
    net.server.close_at = 2;
    dial("127.0.0.1");
    RUN_UNTIL(net.client.opened && net.server.link != NULL);
    for (int i = 0; i < 3; i++) send_bytes(&net.client, "x", 1);
    tm_link_close(net.client.link);
    RUN_UNTIL(net.server.frames >= 2);
    for (int i = 0; i < 5; i++) turn();
    assert_int_equal(net.server.frames, 2);
    assert_false(net.server.closed || net.client.closed);
}

TEST(a_port_where_nothing_listens_is_refused_in_a_later_turn) {
    net_listener_stop(net.listener);
    dial("127.0.0.1");
    assert_false(net.client.closed);
    RUN_UNTIL(net.client.closed);
    assert_int_equal(net.client.why, TM_LINK_REFUSED);
    assert_false(net.client.opened);
}

TEST(a_taken_port_is_named) {
    net_listener *second;
    tm_error err;
    uint16_t port = net_listener_port(net.listener);
    assert_int_equal(net_listener_open("127.0.0.1", port, &second, &err), TM_BUSY);
    char *address = tm_format("127.0.0.1:%u", port);
    assert_non_null(strstr(err.message, address));
    free(address);
}

static void note(void *letter) {
    tm_buf_format(&net.server.received, "%s", (const char *)letter);
}

TEST(timers_run_in_order_then_each_task_once) {
    tm_timer timers[] = {{note, "c"}, {note, "a"}, {note, "x"}, {note, "b"}};
    tm_task tasks[] = {{note, "d"}, {note, "x"}};
    tm_loop_schedule(net.base, &timers[0], 1);
    tm_loop_schedule(net.base, &timers[1], 2);
    tm_loop_schedule(net.base, &timers[2], 3);
    tm_loop_schedule(net.base, &timers[3], 4);
    tm_loop_schedule(net.base, &timers[0], 5);
    tm_loop_schedule(net.base, &timers[2], TM_NEVER);
    for (int i = 0; i < 4; i++) tm_loop_post(net.base, &tasks[i % 2]);
    tm_loop_cancel(net.base, &tasks[1]);
    RUN_UNTIL(net.server.received.size >= 4);
    /* A loop that was held up puts its timers off for a turn. */
    const char *order = (const char *)net.server.received.data;
    assert_true(strcmp(order, "abcd") == 0 || strcmp(order, "dabc") == 0);
}

static void await_release(void *gate) {
    sem_wait(gate);
}

static void release(void *gate) {
    sem_post(gate);
}

static void count_done(TM_UNUSED void *context) {
    net.client.frames++;
}

TEST(an_urgent_job_does_not_wait_behind_a_long_one) {
    sem_t gate;
    sem_init(&gate, 0, 0);
    tm_job slow = {.work = await_release, .done = count_done, .context = &gate};
    tm_job urgent = {.work = release, .done = count_done, .context = &gate, .urgent = true};
    tm_loop_offload(net.base, &slow);
    tm_loop_offload(net.base, &urgent);
    RUN_UNTIL(net.client.frames == 2);
    sem_destroy(&gate);
}

TEST(a_task_from_another_thread_wakes_a_sleeping_loop) {
    sem_t ran;
    sem_init(&ran, 0, 0);
    tm_task task = {.run = release, .context = &ran};
    tm_error err;
    assert_int_equal(net_loop_start(net.loop, &err), TM_OK);
    int woken = 0;
    for (struct timespec until = {time(NULL) + GIVE_UP_MS / 1000}; woken < 500; woken++) {
        tm_loop_post(net.base, &task);
        if (sem_timedwait(&ran, &until) != 0) break;
    }
    net_loop_stop(net.loop);
    net_loop_join(net.loop);
    assert_int_equal(woken, 500);
    sem_destroy(&ran);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(frames_of_any_size_arrive_whole_and_in_order, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_frame_that_trickles_in_is_delivered_once_it_is_whole,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_length_above_the_limit_or_negative_ends_the_link, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(stretches_of_a_file_are_spliced_in_even_after_it_is_removed,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_loop_serves_on_while_a_cold_frame_waits_for_the_disk,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            a_link_that_reads_the_disk_leaves_old_bytes_to_a_worker_until_warm, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_paused_link_delivers_nothing_and_holds_the_sender_back,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(closing_sends_what_is_queued_and_silences_the_handler,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_port_where_nothing_listens_is_refused_in_a_later_turn,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_taken_port_is_named, set_up, tear_down),
        cmocka_unit_test_setup_teardown(timers_run_in_order_then_each_task_once, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_urgent_job_does_not_wait_behind_a_long_one, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_task_from_another_thread_wakes_a_sleeping_loop, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
