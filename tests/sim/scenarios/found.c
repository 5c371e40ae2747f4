/* Histories that seeds have found a bug with, cut down to their essence. */
#include "config/describe.h"
#include "config/edit.h"
#include "controller/service_state.h"
#include "node/partition_role.h"
#include "node/partition_state.h"
#include "sim/check/ledger.h"
#include "sim/scenarios/stage.h"
#include "wire/gen/incremental_alter_configs.h"

static tm_fs *files_of(int id) {
    return memory_fs_interface(sim_machine_disk(id));
}

static void lose_first_segment(int64_t deleted_end) {
    STAGE(.topic_setting = "segment.bytes=1024");
    commit(30);
    EXPECT(delete_records(deleted_end) == WIRE_NONE);
    for (int id = A; id <= C; id++) kill_node(id);
    write_back(A);
    tm_error err;
    EXPECT(tm_fs_remove(files_of(A), "/data/t-0/00000000000000000000.log", &err) == TM_OK);
    write_back(A);
    sim_machine_crash(A, SIM_POWER_CUT);
    settle();
    EXPECT(leader() == B && log_start(A) == deleted_end && leo(A) == 30);
}

/* A log that lacks its first segment must not pass for one whose old records were deleted, */
static void lost_first_segment(void) {
    lose_first_segment(0);
}

/* even if some of them were. */
static void lost_segment_after_deletion(void) {
    lose_first_segment(2);
}

static void restart_without_a_word(int id) {
    sim_machine_crash(id, SIM_POWER_CUT);
    sim_machine_start(id);
}

/* The second process dies while it waits to register, and then registers ahead of the third. */
static void restart_twice(void) {
    STAGE(.default_timeouts = true);
    sim_run_for(SIM_SECOND);
    restart_without_a_word(C);
    sim_run_for(100LL * SIM_MS);
    restart_without_a_word(C);
    UNTIL(sim_machine_is_ready(C));
}

/* The second batch must not be taken for the first of a producer that the partition has forgotten.
 */
static void first_batch_times_out(void) {
    STAGE(.default_timeouts = true);
    sim_host_pause(A, true);
    sim_host_pause(controller_node(), true);
    sim_run_for(SIM_SECOND);
    sim_host_pause(A, false); /* It holds writes until it has current metadata (R37). */
    sim_write writes[] = {{sim_ledger_new_ticket(), 1, ALL, 7, 0, 100},
                          {sim_ledger_new_ticket(), 1, ALL, 7, 1, 5000}};
    attempt *sent[TM_COUNT(writes)];
    send_in_order(A, writes, TM_COUNT(writes), sent);
    EXPECT(outcome(sent[0]) == WIRE_REQUEST_TIMED_OUT);
    sim_host_pause(controller_node(), false);
    EXPECT(outcome(sent[1]) == WIRE_NOT_LEADER_OR_FOLLOWER && leo(A) == 0);
    send_in_order(A, writes, TM_COUNT(writes), sent);
    EXPECT(outcome(sent[0]) == WIRE_NONE && outcome(sent[1]) == WIRE_NONE && sent[1]->offset == 1);
}

/* C starts over where an empty epoch begins. When that epoch is given up, C must still know where
 * it stands, or it would be a trusted witness with no log. */
static void start_over_in_an_empty_epoch(void) {
    STAGE(0);
    commit(3);
    stop_node(C);
    commit(2);
    hold(B);
    EXPECT(delete_records(5) == WIRE_REQUEST_TIMED_OUT);
    mute(B);
    fence(A);
    restore(A);
    UNTIL(leads(A));
    start_node(C);
    UNTIL(isr_is("ABC"));
    unmute(B);
    mute(C);
    kill_node(A);
    UNTIL(leads(B));
    release(B);
    unmute(C);
    UNTIL(partition()->replicas[C].end.epoch == partition()->state.leader_epoch);
    EXPECT(leo(C) == 5);
}

/* Whoever made the data directory may not have lived to make its name durable. */
static void unsynced_data_directory(void) {
    STAGE(.flush_before_ack = true);
    lose_data(C, SIM_WIPE);
    tm_error err;
    EXPECT(tm_fs_make_directory(files_of(C), "/data", &err) == TM_OK);
    settle();
    commit(1);
    lose_data(C, SIM_TOTAL_LOSS);
    hold(C);
    start_node(C);
    EXPECT(leo(C) == 1);
}

/* A follower repeats its fetch after it reconnects, and drops the second reply with its newer HW.
 */
static void repeated_fetch(void) {
    STAGE(.broker_setting = "replica.lag.time.max.ms=300");
    hold(C);
    append(1);
    UNTIL(hw(A) == 1);
    NODE_EACH_PARTITION (p, server_core_node(sim_machine_core(C)))
        partition_repeat_to_leader(p, p->fetch.watcher);
    sim_run_for(50LL * SIM_MS);
    release(C);
    UNTIL(hw(C) == 1);
}

static node_partition *replica_on(int id) {
    return server_core_node(sim_machine_core(id))->partitions;
}

static void assume_in_same_epoch(int id, int32_t new_leader) {
    node_partition *p = replica_on(id);
    meta_partition state = partition()->state;
    state.leader = new_leader;
    EXPECT(partition_assume(p, &(partition_assignment){.state = &state,
                                                       .config = p->config,
                                                       .broker_epoch = p->broker_epoch}));
}

/* No sound controller says so, but a replica must not keep its role on the epoch's word alone. */
static void new_leader_in_the_same_epoch(void) {
    STAGE(0);
    commit(1);
    assume_in_same_epoch(A, NOBODY);
    assume_in_same_epoch(C, NOBODY);
    EXPECT(replica_on(A)->role == PARTITION_POLLED && replica_on(C)->role == PARTITION_POLLED);
    kill_node(A);
    kill_node(C);
    settle();
    EXPECT(readable() == 1);
}

typedef struct {
    bool answered;
    int16_t error;
    int64_t producer_id;
} reply;

static void on_producer_id(void *context, const void *response) {
    const wire_init_producer_id_response *given = response;
    EXPECT(given != NULL);
    *(reply *)context = (reply){true, given->error_code, given->producer_id};
}

/* The body of a result that the controller holds for A until its entry commits, or NULL. */
static uint8_t *held_result(void) {
    const controller_service *service = server_core_controller(sim_machine_core(controller_node()));
    for (const controller_peer *peer = service->peers; peer != NULL; peer = peer->next) {
        if (peer->node != A || peer->session.replies.count == 0) continue;
        tm_arena arena = {0};
        tm_error err;
        wire_controller_result result;
        tm_bytes frame = tm_buf_bytes(&peer->session.replies.items[0].frame.bytes);
        tm_rc rc = wire_peer_decode(&wire_controller_result_type, frame, &arena, &result, &err);
        tm_arena_free(&arena);
        if (rc == TM_OK) return (uint8_t *)result.body.data;
    }
    return NULL;
}

static void impossible_producer_ids(void) {
    enum { FIRST_AT = 2 };
    const int64_t firsts[] = {-5, INT64_MAX - 1, INT64_MAX - 2000, 7000};
    STAGE(0);
    sim_client *client = sim_client_new();
    TM_EACH (first, firsts, TM_COUNT(firsts)) {
        reply r = {0};
        sim_send_init_producer_id(client, (sim_call){A, .reply = on_producer_id, .context = &r});
        UNTIL(held_result() != NULL);
        tm_store_be64(held_result() + FIRST_AT, (uint64_t)*first);
        UNTIL(r.answered);
        EXPECT(*first == 7000 ? r.producer_id == 7000
                              : r.error == WIRE_COORDINATOR_LOAD_IN_PROGRESS);
    }
}

static void on_altered(void *context, const void *response) {
    const wire_incremental_alter_configs_response *results = response;
    EXPECT(results != NULL && results->responses->error_code == WIRE_NONE);
    *(bool *)context = true;
}

static void set_for_all_brokers(const char *name, const char *value) {
    wire_incremental_alter_configs_request_config change = {tm_str_of(name), CONFIG_SET,
                                                            tm_str_of(value)};
    wire_incremental_alter_configs_request_resource brokers = {CONFIG_BROKER_RESOURCE,
                                                               tm_str_of(""), &change, 1};
    wire_incremental_alter_configs_request request = {&brokers, 1};
    bool answered = false;
    sim_client_call(sim_client_new(),
                    (sim_call){A, &wire_incremental_alter_configs_api, 1, &request,
                               .reply = on_altered, .context = &answered});
    UNTIL(answered);
}

/* A throttled follower's turns follow replica.fetch.max.bytes as it is now, not as in its file. */
static void larger_throttled_fetches(void) {
    STAGE(.topic_setting = "follower.replication.throttled.replicas=*");
    stop_node(C);
    commit(10);
    set_for_all_brokers("follower.replication.throttled.rate", "1000000");
    set_for_all_brokers("replica.fetch.max.bytes", "1000000");
    hold(C);
    start_node(C);
    release(C);
    UNTIL(leo(C) > 1);
    EXPECT(leo(C) > 2);
}

const sim_scenario sim_found_scenarios[] = {
    {"F1", "lost-first-segment", lost_first_segment},
    {"F2", "restart-twice", restart_twice},
    {"F3", "first-batch-times-out", first_batch_times_out},
    {"F4", "lost-segment-after-deletion", lost_segment_after_deletion},
    {"F5", "start-over-in-an-empty-epoch", start_over_in_an_empty_epoch},
    {"F6", "unsynced-data-directory", unsynced_data_directory},
    {"F7", "repeated-fetch", repeated_fetch},
    {"F8", "new-leader-in-the-same-epoch", new_leader_in_the_same_epoch},
    {"F9", "impossible-producer-ids", impossible_producer_ids},
    {"F10", "larger-throttled-fetches", larger_throttled_fetches},
    {0},
};
