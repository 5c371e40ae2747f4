#include "sim/check/groups.h"

#include "group/shard.h"

enum { NO_MEMBER = -1, NO_OFFSET = -1 };

typedef struct {
    sim_share share;
    int64_t until_us;
} claim;

typedef struct {
    int member, rival; /* The rival owned the partition when this was sent. */
    int32_t partition;
    bool refused;
    int64_t sent_us, known_us; /* From `known_us` on, it is known to have taken effect. */
} commit;

static TM_VEC(claim) claims;
static TM_VEC(commit) commits;

const sim_partition *sim_groups_partition(void) {
    const meta_topic *topic = meta_image_topic(history.image, tm_str_of(GROUP_OFFSETS_TOPIC));
    if (topic == NULL) return NULL;
    return sim_partition_find(topic->id,
                              coord_partition_for(tm_str_of(SIM_GROUP), topic->partition_count));
}

/* The group's state is only as safe as its partition. */
static bool is_intact(void) {
    return sim_groups_partition()->losses == 0;
}

sim_group_request sim_groups_request_to(int broker) {
    const sim_partition *p = sim_groups_partition();
    return (sim_group_request){sim.now_us,
                               p != NULL && p->state.leader == broker &&
                                   p->replicas[broker].end.epoch == p->state.leader_epoch};
}

/* ---- Ownership ---- */

int sim_groups_new_member(void) {
    TM_VEC_PUSH(&claims, (claim){0});
    return (int)claims.count - 1;
}

sim_share sim_groups_owned_by(int member) {
    return sim.now_us < claims.items[member].until_us ? claims.items[member].share : 0;
}

static int other_owner(int member, sim_share share) {
    for (int other = 0; other < (int)claims.count; other++) {
        if (other != member && (sim_groups_owned_by(other) & share) != 0) return other;
    }
    return NO_MEMBER;
}

static void check_sole_owner(int member) {
    int other = other_owner(member, sim_groups_owned_by(member));
    SIM_REQUIRE(other == NO_MEMBER || !is_intact(), "I11",
                "members %d and %d both own partition %d", other, member,
                __builtin_ctz(claims.items[member].share & claims.items[other].share));
}

void sim_groups_holds(int member, sim_share share) {
    if ((share & ~claims.items[member].share) != 0)
        sim_note(SIM_ASSIGNED, sim_groups_partition()->state.leader);
    claims.items[member].share = share;
    check_sole_owner(member);
}

void sim_groups_confirmed(int member, sim_group_request request) {
    if (!request.rightful) return;
    /* A broker's clock counts whole milliseconds. */
    claims.items[member].until_us = request.sent_us + (SIM_GROUP_SESSION_MS - 1LL) * SIM_MS;
    check_sole_owner(member);
}

void sim_groups_unknown(int member, sim_group_request request) {
    SIM_REQUIRE(!request.rightful || sim.now_us >= claims.items[member].until_us || !is_intact(),
                "I11", "member %d was removed before its session had ended", member);
}

void sim_groups_gone(int member) {
    claims.items[member] = (claim){0};
}

/* ---- Offsets ---- */

int64_t sim_groups_new_commit(int member, int32_t partition) {
    TM_VEC_PUSH(&commits, (commit){member, other_owner(member, 1U << partition), partition,
                                   .sent_us = sim.now_us, .known_us = TM_NEVER});
    return (int64_t)commits.count - 1;
}

static void note_effect(int64_t offset) {
    commit *c = &commits.items[offset];
    c->known_us = tm_min(c->known_us, sim.now_us);
    SIM_REQUIRE(c->rival == NO_MEMBER || !is_intact(), "I13",
                "member %d committed %" PRId64 " for partition %d, which member %d owned",
                c->member, offset, c->partition, c->rival);
    SIM_REQUIRE(!c->refused, "I13", "commit %" PRId64 " was refused, but took effect", offset);
}

void sim_groups_commit_accepted(int64_t offset) {
    sim_note(SIM_COMMITTED, sim_groups_partition()->state.leader);
    note_effect(offset);
}

void sim_groups_commit_refused(int64_t offset) {
    commit *c = &commits.items[offset];
    c->refused = true;
    if (c->rival != NO_MEMBER) sim_note(SIM_STALE_COMMIT, SIM_CLIENT_HOST);
    if (c->known_us != TM_NEVER) note_effect(offset);
}

void sim_groups_offset_read(sim_group_request request, int32_t partition, int64_t offset) {
    if (offset != NO_OFFSET) {
        SIM_REQUIRE(offset >= 0 && offset < (int64_t)commits.count &&
                        commits.items[offset].partition == partition,
                    "I12", "nobody committed %" PRId64 " for partition %d", offset, partition);
        note_effect(offset);
    }
    if (!request.rightful || !is_intact()) return;
    int64_t known_us = offset != NO_OFFSET ? commits.items[offset].known_us : -1;
    TM_EACH (c, commits.items, commits.count) {
        SIM_REQUIRE(c->partition != partition || c->known_us >= request.sent_us ||
                        c->sent_us <= known_us,
                    "I12", "partition %d shows offset %" PRId64 ", but %td was committed after it",
                    partition, offset, c - commits.items);
    }
}

void sim_groups_end(void) {
    TM_VEC_FREE(&claims);
    TM_VEC_FREE(&commits);
}
