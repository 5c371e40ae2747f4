#include "group/migration.h"

#include "group/classic.h"
#include "group/consumer.h"
#include "group/embedded.h"
#include "group/member.h"
#include "group/records.h"
#include "group/subscription.h"

static void start_consumer_epochs(group *g, int32_t epoch) {
    g->epoch = g->consumer.assignment_epoch = epoch;
    group_write_epoch(g);
}

void group_convert_empty(group *g, group_type type) {
    TM_ASSERT(g->members == NULL);
    /* A classic group is first stored when it ends a generation. */
    if (g->type != GROUP_CLASSIC || g->epoch > 0 || g->classic.protocol_type.data != NULL) {
        group_erase(g);
    }
    group_become(g, type);
    g->epoch = 0;
    if (type == GROUP_CONSUMER) start_consumer_epochs(g, GROUP_EPOCH_FIRST);
}

const char *group_upgrade_obstacle(const group *g) {
    if ((g->shard->options.migration_policy & CONFIG_MIGRATE_UP) == 0)
        return "group.consumer.migration.policy forbids it";
    if (!tm_str_is(g->classic.protocol_type, GROUP_CONSUMER_PROTOCOL_TYPE)) {
        return "its members are not consumers";
    }
    if (group_size(g) > (size_t)g->shard->options.consumer_max_size) {
        return "it has more members than group.consumer.max.size";
    }
    if (!group_shard_has_room(g->shard, 0))
        return "its coordinator has reached group.shard.max.bytes";
    const char *obstacle = NULL;
    for (const group_member *m = g->members; obstacle == NULL && m != NULL; m = m->hh.next) {
        tm_arena arena = {0};
        wire_consumer_protocol_subscription subscription;
        wire_consumer_protocol_assignment assignment;
        if (!group_read_subscription(m->protocols[0].metadata, &arena, &subscription) ||
            !group_read_assignment(m->assignment, &arena, &assignment)) {
            obstacle = "a member's subscription or assignment is malformed";
        } else if (assignment.user_data.size > 0) {
            obstacle = "its assignor sends data of its own, which would be lost";
        }
        tm_arena_free(&arena);
    }
    return obstacle;
}

static void upgrade_member(group_member *m, tm_bytes embedded, int32_t generation,
                           tm_arena *arena) {
    const group_shard *shard = m->group->shard;
    wire_consumer_protocol_subscription subscription;
    wire_consumer_protocol_assignment assignment;
    TM_ASSERT(group_read_subscription(m->protocols[0].metadata, arena, &subscription));
    TM_ASSERT(group_read_assignment(embedded, arena, &assignment));
    /* Its viewer comes with the JoinGroup that precedes any new assignment. */
    group_subscribe(m, subscription.topics, subscription.topics_count, (tm_str){0},
                    (group_viewer){0});
    coord_text_set(&m->rack_id, subscription.rack_id);
    group_member_recount(m);

    group_partitions assigned = group_partitions_by_name(
        shard, assignment.assigned_partitions, assignment.assigned_partitions_count, generation);
    TM_EACH (p, assigned.items, assigned.count) TM_VEC_PUSH(&m->target, *p);
    group_count_partitions(m->group, m->group->consumer.partition_count + m->target.count);
    /* A cooperative member may not yet have let go of what its last assignment left out. */
    group_partitions owned = group_partitions_by_name(
        shard, subscription.owned_partitions, subscription.owned_partitions_count, generation);
    group_partitions revoking = {0};
    TM_EACH (p, owned.items, owned.count) {
        if (group_partitions_find(&assigned, *p) == NULL) TM_VEC_PUSH(&revoking, *p);
    }
    TM_VEC_FREE(&owned);
    m->epoch = m->previous_epoch = generation;
    m->state = revoking.count > 0 ? MEMBER_UNREVOKED : MEMBER_STABLE;
    group_member_set_partitions(m, assigned, revoking);
    group_consumer_keep_alive(m);
    group_write_member(m);
    group_write_target(m);
    group_write_current(m);
}

/* Copies, since a change of protocol clears what they are made from. */
static tm_bytes *embedded_assignments(const group *g, tm_arena *arena) {
    tm_bytes *all = TM_ARENA_NEW(arena, tm_bytes, group_size(g)), *next = all;
    GROUP_EACH_MEMBER(m, g->members) {
        if (g->type == GROUP_CONSUMER) {
            *next = group_embed_assignment(m, arena);
        } else if (m->assignment.size > 0) {
            *next = (tm_bytes){tm_arena_copy(arena, m->assignment.data, m->assignment.size),
                               m->assignment.size};
        }
        next++;
    }
    return all;
}

void group_upgrade(group *g) {
    tm_arena arena = {0};
    int32_t generation = g->epoch;
    const tm_bytes *assignment = embedded_assignments(g, &arena);
    GROUP_EACH_MEMBER(m, g->members) group_classic_refuse_waiting(m, WIRE_REBALANCE_IN_PROGRESS);
    group_erase(g);
    group_become(g, GROUP_CONSUMER);
    start_consumer_epochs(g, (int32_t)tm_max(generation, GROUP_EPOCH_FIRST));
    GROUP_EACH_MEMBER(m, g->members) upgrade_member(m, *assignment++, generation, &arena);
    group_write_assignment_epoch(g);
    tm_arena_free(&arena);
}

bool group_can_downgrade(const group *g) {
    return (g->shard->options.migration_policy & CONFIG_MIGRATE_DOWN) != 0 && g->members != NULL &&
           g->classic_member_count == group_size(g) &&
           group_size(g) <= (size_t)g->shard->options.max_size;
}

void group_downgrade(group *g, bool rebalance) {
    tm_arena arena = {0};
    const tm_bytes *assignment = embedded_assignments(g, &arena);
    group_erase(g);
    group_become(g, GROUP_CLASSIC);
    g->classic.phase = GROUP_STABLE;
    g->classic.phase_since_wall_ms = g->shard->time.wall_ms;
    g->classic.leader = g->members;
    coord_text_set(&g->classic.protocol_type, tm_str_of(GROUP_CONSUMER_PROTOCOL_TYPE));
    coord_text_set(&g->classic.protocol, group_elect_protocol(g));
    GROUP_EACH_MEMBER(m, g->members) {
        group_member_set_assignment(m, *assignment++);
        group_member_recount(m);
        group_classic_keep_alive(m);
    }
    if (rebalance) group_classic_rebalance(g);
    group_write_classic(g);
    tm_arena_free(&arena);
}
