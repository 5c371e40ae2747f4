#include "fuzz/targets/voter.h"

#include "fuzz/targets/voter_rig.h"
#include "wire/peer.h"

enum { RESTARTS_MAX = 2 };

static void perform(fuzz_step step) {
    if (step.kind == VOTER_FRAME) {
        voter_tell(step.argument % VOTER_OTHERS, (step.argument & VOTER_ANSWERS) != 0,
                   step.payload);
    } else if (step.kind == VOTER_PROPOSE && step.argument % 2 == 0) {
        voter_propose(step.payload);
    } else if (step.kind == VOTER_PROPOSE) {
        voter_remove(step.argument / 2 % VOTER_OTHERS);
    } else if (step.kind == CLUSTER_WAIT) {
        voter_pass((int64_t)step.argument * CLUSTER_WAIT_UNIT_MS);
    } else if (step.kind == CLUSTER_RESTART) {
        voter_restart();
    }
}

void voter_run(const fuzz_step *steps, size_t count) {
    int restarts = 0;
    voter_begin();
    TM_EACH (step, steps, count) {
        if (step->kind != CLUSTER_RESTART || restarts++ < RESTARTS_MAX) perform(*step);
    }
    voter_end();
}

/* ---- Seeds ---- */

static tm_buf input;

static void record(fuzz_step step) {
    fuzz_step_write(&input, step);
    perform(step);
}

static void say(int argument, const wire_type *type, const void *message) {
    tm_frame frame = {0};
    wire_peer_encode(type, message, &frame);
    record((fuzz_step){VOTER_FRAME, (uint8_t)argument, tm_buf_bytes(&frame.bytes)});
    tm_frame_free(&frame);
}

static raft_id begin_seed(void) {
    voter_begin();
    record((fuzz_step){CLUSTER_SHAPE, VOTER_SHAPE});
    return voter_engine()->self.member;
}

static void end_seed(fuzz_seeds *out) {
    FUZZ_REQUIRE(!voter_engine()->halted);
    voter_end();
    fuzz_seeds_add(out, &input);
}

/* Sends one entry after that index, and commits it. */
static void append(raft_id to, uint64_t term, uint64_t previous_index, uint64_t previous_term) {
    struct raft_buffer envelope =
        quorum_machine_wrap(&voter_engine()->machine, fuzz_bytes(tm_str_of("entry")));
    wire_quorum_entry entry = {term, RAFT_COMMAND, {envelope.base, envelope.len}};
    say(0, &wire_quorum_append_type,
        &(wire_quorum_append){to, term, previous_index, previous_term, previous_index + 1, &entry,
                              1});
    raft_free(envelope.base);
}

static void seed_follower(fuzz_seeds *out) {
    static const uint8_t barrier[8];
    raft_id to = begin_seed();
    say(0, &wire_quorum_vote_type, &(wire_quorum_vote){to, 2, 1, 1});
    append(to, 2, 1, 1);
    wire_quorum_entry unsettled = {2, RAFT_BARRIER, {barrier, sizeof barrier}};
    say(0, &wire_quorum_append_type, &(wire_quorum_append){to, 2, 2, 2, 2, &unsettled, 1});
    append(to, 3, 2, 2);
    append(to, 3, 3, 3);
    FUZZ_REQUIRE(voter_entries_applied() == 3);
    say(0, &wire_quorum_take_over_type, &(wire_quorum_take_over){to, 3, 4, 3});
    record((fuzz_step){CLUSTER_RESTART});
    end_seed(out);
}

static void seed_snapshot(fuzz_seeds *out) {
    static const uint8_t state[8] = {[7] = 9};
    raft_id to = begin_seed();
    struct raft_buffer envelope =
        quorum_machine_wrap(&voter_engine()->machine, (tm_bytes){state, sizeof state});
    wire_quorum_server servers[] = {{voter_status(0)->member, true},
                                    {to, true},
                                    {quorum_member_new(4, 1), false, tm_str_of("n4"), 4}};
    say(0, &wire_quorum_snapshot_part_type,
        &(wire_quorum_snapshot_part){
            to, 2, 10, 2, 5, servers, TM_COUNT(servers), 0, true, {envelope.base, envelope.len}});
    raft_free(envelope.base);
    append(to, 2, 10, 2);
    FUZZ_REQUIRE(voter_entries_applied() == 10);
    record((fuzz_step){CLUSTER_WAIT, 50});
    end_seed(out);
}

static void seed_leader(fuzz_seeds *out) {
    raft_id to = begin_seed();
    record((fuzz_step){CLUSTER_WAIT, 10});
    say(0, &wire_quorum_vote_result_type, &(wire_quorum_vote_result){to, 2, true, true});
    say(0, &wire_quorum_vote_result_type, &(wire_quorum_vote_result){to, 2, true, false});
    for (int round = 0; round < 4; round++) {
        uint64_t last = voter_engine()->raft.last_stored;
        say(0, &wire_quorum_append_result_type, &(wire_quorum_append_result){to, 2, 0, last});
        record((fuzz_step){VOTER_PROPOSE, round < 3 ? 0 : 3, fuzz_bytes(tm_str_of("entry"))});
    }
    FUZZ_REQUIRE(voter_entries_applied() == 3);
    say(1, &wire_quorum_append_result_type, &(wire_quorum_append_result){to, 2, 1, 0});
    record((fuzz_step){CLUSTER_WAIT, 10});
    end_seed(out);
}

static void seed_hellos(fuzz_seeds *out) {
    begin_seed();
    const quorum_status *other = voter_status(1);
    wire_quorum_hello hello = {
        other->member,           (int32_t *)other->voters,
        other->voter_count,      .founding = quorum_founding_to_wire(&other->founding),
        .host = tm_str_of("n3"), .port = 3,
        .roster_index = 1};
    say(1, &wire_quorum_hello_type, &hello);
    say(1 | VOTER_ANSWERS, &wire_quorum_hello_type, &hello);
    /* A link does not change its sender, so the second of these opens a new one, as a guest's. */
    hello.member = quorum_member_new(4, 1);
    say(1, &wire_quorum_hello_type, &hello);
    say(1, &wire_quorum_hello_type, &hello);
    record((fuzz_step){CLUSTER_WAIT, 60});
    end_seed(out);
}

void voter_seed(fuzz_seeds *out) {
    seed_follower(out);
    seed_snapshot(out);
    seed_leader(out);
    seed_hellos(out);
}
