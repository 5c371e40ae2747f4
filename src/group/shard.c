#include "base/limit.h"
#include "base/random.h"
#include "group/classic.h"
#include "group/cleanup.h"
#include "group/consumer.h"
#include "group/load.h"
#include "wire/wire.h"

group_shard *group_shard_new(const config_groups *options, group_topics topics, uint64_t seed) {
    group_shard *shard = TM_NEW(group_shard);
    shard->options = *options;
    shard->topics = topics;
    shard->topics_version = 1;
    shard->random = seed;
    return shard;
}

void group_shard_free(group_shard *shard) {
    if (shard == NULL) return;
    group_load_abandon(shard);
    while (shard->groups != NULL) group_free(shard->groups);
    TM_ASSERT(shard->state_bytes == 0);
    TM_VEC_FREE(&shard->timers);
    coord_output_free(&shard->output);
    free(shard);
}

/* Every member gets a whole session in which to find its new coordinator. */
static void resume(group *g) {
    GROUP_EACH_MEMBER(m, g->members) {
        if (g->type == GROUP_CLASSIC) {
            group_classic_keep_alive(m);
            continue;
        }
        group_consumer_keep_alive(m);
        if (m->state == MEMBER_UNREVOKED && m->epoch != GROUP_EPOCH_AWAY) {
            group_consumer_set_deadline(m);
        }
    }
    if (g->type != GROUP_CLASSIC) return;
    bool is_leaderless = g->classic.leader == NULL;
    if (is_leaderless) g->classic.leader = g->members;
    if (is_leaderless || group_size(g) > (size_t)g->shard->options.max_size) {
        group_classic_rebalance(g);
    }
}

void group_shard_end_replay(group_shard *shard) {
    group_load_finish(shard);
}

void group_shard_start(group_shard *shard, coord_time time) {
    TM_ASSERT(shard->stored == NULL);
    shard->started = true;
    group_shard_enter(shard, time);
    for (group *g = shard->groups; g != NULL; g = g->hh.next) resume(g);
    group_shard_topics_deleted(shard);
    group_schedule_expiry(shard);
}

void group_shard_enter(group_shard *shard, coord_time time) {
    TM_ASSERT(shard->started);
    shard->time = time;
    shard->may_start_batch = true;
}

coord_output group_shard_take_output(group_shard *shard) {
    coord_output output = shard->output;
    shard->output = (coord_output){0};
    return output;
}

int64_t group_shard_next_due_ms(const group_shard *shard) {
    return tm_timers_next_due_ms(&shard->timers);
}

void group_shard_tick(group_shard *shard, coord_time time) {
    while (group_shard_next_due_ms(shard) <= time.now_ms) {
        group_shard_enter(shard, time);
        tm_timers_run_first(&shard->timers);
    }
}

void group_shard_topics_changed(group_shard *shard) {
    shard->topics_version++;
}

bool group_shard_has_room(const group_shard *shard, size_t more_bytes) {
    return tm_limit_allows(LIMIT_GROUP_BYTES, shard->options.shard_bytes_max,
                           shard->state_bytes + more_bytes, (tm_str){0});
}

/* The ids need only be unique. */
tm_uuid group_shard_random_id(group_shard *shard) {
    uint64_t high = tm_random_next(&shard->random);
    return tm_uuid_from_random(high, tm_random_next(&shard->random));
}

void group_shard_reply(group_shard *shard, group_waiter *waiter, const wire_type *type,
                       const void *response) {
    TM_ASSERT(waiter->waiting);
    waiter->waiting = false;
    tm_bytes body = wire_encode_in(&shard->output.memory, type, waiter->version, response);
    TM_VEC_PUSH(&shard->output.replies, (coord_reply){waiter->token, body});
}
