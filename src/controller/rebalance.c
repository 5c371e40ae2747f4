#include "controller/rebalance.h"

#include <uthash.h>

enum { REPEAT_MS = 500, AUTOMATIC_TRY_MS = 10000 };

typedef struct controller_hand_over {
    controller_partition_id id;
    int64_t until_ms;
    UT_hash_handle hh;
} controller_hand_over;

void controller_rebalance_start(controller *c) {
    int64_t seconds = tm_min(c->config->leader_imbalance_check_interval_seconds, INT32_MAX);
    c->rebalance_due_ms =
        c->config->auto_leader_rebalance_enable ? c->now_ms + seconds * 1000 : TM_NEVER;
}

static bool is_unpreferred(const meta_partition *partition) {
    return partition != NULL && partition->leader != META_NO_BROKER &&
           partition->leader != partition->replicas[0].broker;
}

void controller_rebalance_track(controller *c, controller_partition_id id,
                                const meta_partition *before, const meta_partition *after) {
    c->unpreferred_count += is_unpreferred(after) - is_unpreferred(before);
    if (is_unpreferred(after)) return;
    /* A wish ends when it is met, or it would undo the next change of leader too. */
    controller_hand_over *wish = NULL;
    HASH_FIND(hh, c->hand_overs, &id, sizeof id, wish);
    if (wish == NULL) return;
    HASH_DEL(c->hand_overs, wish);
    free(wish);
}

void controller_rebalance_free(controller *c) {
    controller_hand_over *wish = c->hand_overs;
    HASH_CLEAR(hh, c->hand_overs);
    while (wish != NULL) {
        controller_hand_over *next = wish->hh.next;
        free(wish);
        wish = next;
    }
}

bool controller_can_prefer(const controller *c, const meta_partition *partition) {
    return is_unpreferred(partition) &&
           meta_slots_have(partition->isr & ~partition->move.removing, 0) &&
           meta_trusted(c->image, partition, 0) &&
           meta_broker_eligible(meta_image_broker(c->image, partition->replicas[0].broker));
}

void controller_prefer(controller *c, controller_partition_id id, int64_t until_ms) {
    controller_hand_over *wish = NULL;
    HASH_FIND(hh, c->hand_overs, &id, sizeof id, wish);
    if (wish == NULL) {
        wish = TM_NEW(controller_hand_over);
        wish->id = id;
        HASH_ADD(hh, c->hand_overs, id, sizeof id, wish);
        c->hand_overs_due_ms = c->now_ms;
    }
    wish->until_ms = tm_max(wish->until_ms, until_ms);
}

static void prefer_if_possible(controller *c, controller_partition_id id,
                               const meta_partition *partition, const void *argument TM_UNUSED) {
    if (controller_can_prefer(c, partition)) controller_prefer(c, id, c->now_ms + AUTOMATIC_TRY_MS);
}

void controller_decide_rebalance(controller *c) {
    if (c->now_ms < c->rebalance_due_ms) return;
    controller_rebalance_start(c);
    if (c->unpreferred_count > 0) controller_each_partition(c, prefer_if_possible, NULL);
}

void controller_due_hand_overs(controller *c, controller_visit *ask, const void *argument) {
    if (c->now_ms < c->hand_overs_due_ms) return;
    c->hand_overs_due_ms = c->now_ms + REPEAT_MS;
    controller_hand_over *wish = c->hand_overs;
    HASH_CLEAR(hh, c->hand_overs);
    while (wish != NULL) {
        controller_hand_over *next = wish->hh.next;
        const meta_partition *partition = controller_partition(c, wish->id);
        if (c->now_ms < wish->until_ms && controller_can_prefer(c, partition)) {
            HASH_ADD(hh, c->hand_overs, id, sizeof wish->id, wish);
            ask(c, wish->id, partition, argument);
        } else {
            free(wish);
        }
        wish = next;
    }
}
