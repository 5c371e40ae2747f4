/* In some seeds, a consumer group whose members come, go, freeze and change protocol. Once faults
 * stop, they must share all partitions out, commit, and read the offsets back. */
#include "sim/clients/member.h"
#include "sim/clients/workload.h"

enum { PLACES = 3, PERCENT_OF_SEEDS = 15 };

static struct {
    bool exists, cooperative;
    int classic_percent, static_percent;
    sim_member *places[PLACES];
    int64_t calm_us;
    tm_timer tick;
} group;

static void add_to_plan(sim_plan *plan, rng *r) {
    memset(&group, 0, sizeof group);
    group.exists = rng_percent(r, PERCENT_OF_SEEDS);
    if (!group.exists) return;
    group.cooperative = rng_percent(r, 50);
    group.classic_percent = rng_percent(r, 50) ? 60 : rng_percent(r, 50) ? 100 : 0;
    group.static_percent = rng_percent(r, 40) ? 60 : 0;
    sim_members_plan(plan);
    sim_settings *s = &plan->settings;
    sim_plan_set(plan, s, "group.initial.rebalance.delay.ms=%d", rng_percent(r, 50) ? 0 : 200);
    sim_plan_set(plan, s, "group.consumer.assignment.interval.ms=%d", rng_percent(r, 50) ? 0 : 300);
    sim_plan_set(plan, s, "offsets.commit.timeout.ms=%d", rng_percent(r, 50) ? 400 : 5000);
    sim_plan_set(plan, s, "offsets.topic.segment.bytes=%d", rng_percent(r, 50) ? 1024 : 1 << 20);
}

static void fill(int place) {
    static const char *const instances[PLACES] = {"one", "two", "three"};
    sim_member_options options = {SIM_CONSUMER};
    if (sim_percent(group.classic_percent))
        options.protocol = group.cooperative ? SIM_COOPERATIVE : SIM_EAGER;
    /* A cooperative static member that restarts between two rounds never asks for the second. */
    if (sim_percent(group.static_percent) && options.protocol != SIM_COOPERATIVE)
        options.instance_id = instances[place];
    options.assignor = sim_percent(30) ? "range" : NULL;
    options.by_regex = sim_percent(10);
    group.places[place] = sim_member_start(options);
}

static sim_member *member_at(int place) {
    sim_member *m = group.places[place];
    return m != NULL && m->life != SIM_MEMBER_ENDED ? m : NULL;
}

static void on_tick(void *context TM_UNUSED) {
    if (sim.calm) return;
    int place = (int)sim_range(0, PLACES - 1);
    sim_member *m = member_at(place);
    int64_t choice = sim_range(0, 9);
    if (m == NULL) {
        fill(place);
    } else if (choice < 3) {
        sim_member_leave(m);
    } else if (choice < 6) {
        sim_member_kill(m);
        if (sim_percent(60)) fill(place);
    } else if (choice < 8) {
        SIM_TRACE(SIM_CLIENT_HOST, "member %d: FREEZES", m->number);
        m->paused_until_us = sim.now_us + sim_range(500, 3LL * SIM_GROUP_SESSION_MS) * SIM_MS;
    }
    sim_after(&group.tick, sim_range(1, SIM_SECOND + sim.plan->faults_us / 50));
}

static void begin(void) {
    if (!group.exists) return;
    fill(0);
    fill(1);
    group.tick.run = on_tick;
    sim_after(&group.tick, sim_range(1, SIM_SECOND));
}

static const char *unfinished_by(sim_member *m) {
    if (m->committed_us < group.calm_us) return "a member cannot commit";
    m->commit_limit = m->commits;
    return m->read_us < m->committed_us ? "a member cannot read its offsets" : NULL;
}

static const char *unfinished(void) {
    if (!group.exists) return NULL;
    if (group.calm_us == 0) group.calm_us = sim.now_us;
    if (member_at(0) == NULL) fill(0);
    const char *why = sim_members_have_settled(group.calm_us) ? NULL : "the group does not settle";
    for (int place = 0; place < PLACES && why == NULL; place++) {
        if (member_at(place) != NULL) why = unfinished_by(member_at(place));
    }
    return why;
}

static void end(void) {
    sim_cancel(&group.tick);
    sim_members_end();
}

const sim_workload sim_groups = {
    .plan = add_to_plan, .begin = begin, .unfinished = unfinished, .end = end};
