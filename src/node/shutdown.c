#include "node/shutdown.h"

#include "node/control.h"
#include "node/keeper.h"
#include "node/store.h"

enum {
    POLL_MS = 10,
    HAND_OVER_MS = 30 * 1000,
    LEAVE_MS = 500,
    NO_CONTROLLER_MS = 700, /* Long enough for the quorum to elect another. */
    DRAIN_MS = 300,
    FENCE_MS = 300,
};

typedef enum {
    RUNNING,
    HANDING_OVER, /* Passing on each partition that another replica can lead. */
    LEAVING,      /* Waiting to be out of the ISRs, so that nobody waits for this node. */
    DRAINING,     /* Appending no more, while the followers copy the rest. */
    FENCING,
    SYNCING,
    STOPPED,
} shutdown_step;

struct node_shutdown {
    node *node;
    shutdown_step step;
    int64_t deadline_ms, controller_seen_ms;
    tm_timer poll;
};

static const meta_partition *state_of(const meta_image *image, const node_partition *p) {
    const meta_topic *topic = meta_image_topic_by_id(image, p->key.topic);
    return meta_topic_partition(topic, p->key.index);
}

static bool has_staying_replica(const meta_image *image, const meta_partition *state,
                                int32_t self) {
    TM_EACH (replica, state->replicas, state->replica_count) {
        if (replica->broker != self &&
            meta_broker_eligible(meta_image_broker(image, replica->broker)))
            return true;
    }
    return false;
}

static bool handed_over(const node *n, const meta_image *image) {
    int32_t self = n->config->node_id;
    if (!meta_image_broker(image, self)->stopping) return false;
    NODE_EACH_PARTITION (p, n) {
        if (p->role == PARTITION_LEADER && has_staying_replica(image, state_of(image, p), self))
            return false;
    }
    return true;
}

static bool left_isrs(const node *n, const meta_image *image) {
    NODE_EACH_PARTITION (p, n) {
        if (p->role != PARTITION_FOLLOWER) continue;
        const meta_partition *state = state_of(image, p);
        if (meta_slots_have(state->isr, meta_partition_slot(state, n->config->node_id)))
            return false;
    }
    return true;
}

static bool followers_have_all(const replica_leader *leader) {
    TM_EACH (member, leader->members, leader->state.replica_count) {
        if (member->broker.link_lost_ms == TM_NEVER && member->position < leader->log_end)
            return false;
    }
    return true;
}

static bool drained(const node *n) {
    bool done = true;
    NODE_EACH_PARTITION (p, n) {
        partition_lock(p);
        done &= p->role != PARTITION_LEADER || followers_have_all(p->leader);
        partition_unlock(p);
    }
    return done;
}

static void enter(node_shutdown *shutdown, shutdown_step step, int64_t deadline_ms) {
    shutdown->step = step;
    shutdown->deadline_ms = deadline_ms;
}

/* Takes one step if it can. */
static void step(node_shutdown *shutdown, int64_t now_ms) {
    node *n = shutdown->node;
    const keeper_view *view = keeper_get_view(n->keeper);
    if (view->has_controller || shutdown->step == RUNNING) shutdown->controller_seen_ms = now_ms;
    bool late = now_ms >= shutdown->deadline_ms;
    bool alone = view->broker_epoch == META_NO_EPOCH || !n->config->controlled_shutdown_enable ||
                 now_ms - shutdown->controller_seen_ms >= NO_CONTROLLER_MS;

    switch (shutdown->step) {
    case RUNNING:
        if (!alone) {
            CONTROL_TELL(n, stopping, true);
            keeper_give_up_leadership(n->keeper);
        }
        enter(shutdown, HANDING_OVER, now_ms + HAND_OVER_MS);
        return;
    case HANDING_OVER:
        if (late) TM_LOG_WARN("stopping although some partitions found no new leader");
        if (late || alone || handed_over(n, view->image))
            enter(shutdown, LEAVING, now_ms + LEAVE_MS);
        return;
    case LEAVING:
        if (!late && !alone && !left_isrs(n, view->image)) return;
        n->sealed = true;
        enter(shutdown, DRAINING, now_ms + DRAIN_MS);
        return;
    case DRAINING:
        if (!late && !drained(n)) return;
        if (view->broker_epoch != META_NO_EPOCH) CONTROL_TELL(n, sealed, true);
        enter(shutdown, FENCING, now_ms + FENCE_MS);
        return;
    case FENCING:
        if (!late && !view->fenced_for_stop && view->has_controller &&
            view->broker_epoch != META_NO_EPOCH)
            return;
        keeper_retire(n->keeper);
        enter(shutdown, SYNCING, TM_NEVER);
        return;
    case SYNCING:
        if (!store_finish(n->store)) return;
        CONTROL_TELL(n, stopped, true);
        enter(shutdown, STOPPED, TM_NEVER);
        return;
    case STOPPED: return;
    }
}

void shutdown_advance(node_shutdown *shutdown) {
    tm_loop *loop = shutdown->node->keeper_loop;
    shutdown_step before = RUNNING;
    do {
        before = shutdown->step;
        step(shutdown, tm_loop_now_ms(loop));
    } while (shutdown->step != before);
    tm_loop_schedule(loop, &shutdown->poll,
                     shutdown->step != STOPPED ? tm_loop_now_ms(loop) + POLL_MS : TM_NEVER);
}

static void on_poll(void *context) {
    shutdown_advance(context);
}

node_shutdown *shutdown_new(node *n) {
    node_shutdown *shutdown = TM_NEW(node_shutdown);
    *shutdown = (node_shutdown){.node = n, .poll = {.run = on_poll, .context = shutdown}};
    return shutdown;
}

void shutdown_free(node_shutdown *shutdown) {
    tm_loop_schedule(shutdown->node->keeper_loop, &shutdown->poll, TM_NEVER);
    free(shutdown);
}
