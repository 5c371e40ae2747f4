/* A consumer group through failures. Sessions last a second. */
#include "sim/clients/member.h"
#include "sim/scenarios/stage.h"

static int coordinator(void) {
    return sim_groups_partition()->state.leader;
}

static sim_member *join(sim_protocol protocol) {
    return sim_member_start((sim_member_options){protocol});
}

static void await_rest(void) {
    int64_t since_us = sim.now_us;
    UNTIL(sim_members_have_settled(since_us));
}

/* It also waits for the answer to its open request. */
static void freeze(sim_member *m) {
    m->paused_until_us = TM_NEVER;
    UNTIL(!m->busy);
}

static void thaw(sim_member *m) {
    m->paused_until_us = 0;
}

static void commit_now(sim_member *m) {
    freeze(m);
    int64_t commits = m->commits;
    sim_member_commit(m);
    UNTIL(!m->busy);
    EXPECT(m->commits == commits + 1);
    thaw(m);
}

static void coordinator_dies(void) {
    for (sim_protocol protocol = SIM_EAGER; protocol <= SIM_CONSUMER; protocol++) {
        STAGE(.has_group = true, .default_timeouts = true);
        sim_member *one = join(protocol), *two = join(protocol);
        await_rest();
        commit_now(one);
        commit_now(two);
        int64_t joins = one->joins + two->joins, died_us = sim.now_us;
        kill_node(coordinator());
        WITHIN(3000, sim_members_have_settled(died_us) && one->read_us > died_us);
        commit_now(one);
        EXPECT(one->joins + two->joins == joins);
    }
}

static void commit_waits_for_followers(void) {
    STAGE(.has_group = true);
    sim_member *m = join(SIM_CONSUMER);
    await_rest();
    freeze(m);
    int first = coordinator();
    int64_t commits = m->commits;
    hold((first + 1) % 3);
    sim_member_commit(m);
    STAYS(300, m->busy);
    release((first + 1) % 3);
    UNTIL(m->commits > commits);
    lose_data(first, SIM_WIPE);
    start_node(first);
    int64_t lost_us = sim.now_us;
    m->commit_limit = m->commits;
    thaw(m);
    UNTIL(m->read_us > lost_us);
}

static void stale_member(void) {
    for (sim_protocol protocol = SIM_EAGER; protocol <= SIM_CONSUMER; protocol++) {
        STAGE(.has_group = true);
        sim_member *stale = join(protocol), *heir = join(protocol);
        await_rest();
        freeze(stale);
        UNTIL(sim_groups_owned_by(heir->number) == SIM_EVERY_PARTITION);
        int64_t refusals = sim.totals.moments[SIM_STALE_COMMIT];
        sim_member_commit(stale);
        UNTIL(!stale->busy);
        EXPECT(sim.totals.moments[SIM_STALE_COMMIT] == refusals + 1);
        thaw(stale);
        await_rest();
    }
}

static void static_member_returns(void) {
    static const sim_protocol protocols[] = {SIM_EAGER, SIM_CONSUMER};
    TM_EACH (protocol, protocols, TM_COUNT(protocols)) {
        STAGE(.has_group = true);
        sim_member_options options = {*protocol, .instance_id = "one"};
        sim_member *before = sim_member_start(options), *other = join(*protocol);
        await_rest();
        sim_share share = before->held;
        int32_t epoch = other->epoch;
        sim_member_leave(before);
        UNTIL(before->life == SIM_MEMBER_ENDED && !before->busy);
        kill_node(coordinator());
        sim_member *after = sim_member_start(options);
        await_rest();
        EXPECT(after->held == share && other->epoch == epoch);
    }
}

/* The rebalance that follows a downgrade must outlast the coordinator that began it. */
static void downgrade_then_failover(void) {
    for (sim_protocol protocol = SIM_EAGER; protocol <= SIM_COOPERATIVE; protocol++) {
        STAGE(.has_group = true);
        sim_member *classic = join(protocol);
        await_rest();
        sim_member *newer = join(SIM_CONSUMER);
        await_rest();
        freeze(classic);
        sim_member_leave(newer);
        UNTIL(newer->life == SIM_MEMBER_ENDED && !newer->busy);
        kill_node(coordinator());
        thaw(classic);
        UNTIL(classic->held == SIM_EVERY_PARTITION);
    }
}

/* A successor that knew only the old member id would fence the new one, which ends a real client.
 */
static void static_return_then_failover(void) {
    STAGE(.has_group = true);
    sim_member_options options = {SIM_EAGER, .instance_id = "one"};
    sim_member *before = sim_member_start(options);
    await_rest();
    sim_member_kill(before);
    sim_member *other = join(SIM_EAGER);
    UNTIL(other->id[0] != '\0' && other->busy);
    sim_member *after = sim_member_start(options);
    UNTIL(after->id[0] != '\0');
    kill_node(coordinator());
    STAYS(1000, after->id[0] != '\0');
    await_rest();
}

/* Until a follower has the new epoch, it could be elected with a record that this leader lacks. */
static void successor_waits_for_its_epoch(void) {
    STAGE(.has_group = true);
    sim_member *m = join(SIM_CONSUMER);
    await_rest();
    int first = coordinator();
    int64_t calm_us = sim.now_us + 200LL * SIM_MS; /* The followers learn the HW. */
    UNTIL(sim.now_us >= calm_us);
    hold((first + 1) % 3);
    hold((first + 2) % 3);
    kill_node(first);
    UNTIL(coordinator() != first && coordinator() != NOBODY);
    int64_t elected_us = sim.now_us;
    STAYS(700, m->read_us < elected_us);
    release((first + 1) % 3);
    release((first + 2) % 3);
    UNTIL(m->read_us > elected_us);
}

const sim_scenario sim_group_scenarios[] = {
    {"G1", "coordinator-dies", coordinator_dies},
    {"G2", "commit-waits-for-followers", commit_waits_for_followers},
    {"G3", "stale-member", stale_member},
    {"G4", "static-member-returns", static_member_returns},
    {"G5", "downgrade-then-failover", downgrade_then_failover},
    {"G6", "static-return-then-failover", static_return_then_failover},
    {"G7", "successor-waits-for-its-epoch", successor_waits_for_its_epoch},
    {0},
};
