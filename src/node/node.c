#include "node/node.h"

#include "node/control.h"
#include "node/keeper.h"
#include "node/partition_state.h"
#include "node/shutdown.h"
#include "node/store.h"

/* The control loop shows that it is alive far more often than this. */
enum { PAUSE_MS_MIN = 500 };

tm_rc node_open(const node_options *options, node **out, tm_error *err) {
    node *n = TM_NEW(node);
    n->config = options->config;
    n->handler = options->handler;
    n->context = options->context;
    n->fs = options->fs;
    n->control_loop = options->control;
    n->keeper_loop = options->keeper;
    if (store_open(n, options->fs, &n->store, err) != TM_OK) {
        free(n);
        return err->code;
    }
    pthread_mutex_init(&n->mutex, NULL);
    throttle_init(&n->leader_throttle);
    throttle_init(&n->follower_throttle);
    n->news = (node_news){.image = meta_image_empty(),
                          .broker_epoch = META_NO_EPOCH,
                          .controller_id = META_NO_BROKER};
    control_start(n, options->bound_ports);
    n->lane_count = options->data_loop_count;
    n->lanes = tm_alloc(n->lane_count, sizeof *n->lanes);
    for (size_t i = 0; i < n->lane_count; i++) lane_init(&n->lanes[i], n, options->data_loops[i]);
    n->shutdown = shutdown_new(n);
    n->keeper = keeper_new(n);
    *out = n;
    return TM_OK;
}

void node_free(node *n) {
    TM_EACH (lane, n->lanes, n->lane_count) lane_destroy(lane);
    shutdown_free(n->shutdown);
    keeper_free(n->keeper);
    store_close(n->store);
    control_free(n->control);
    meta_image_unref(n->news.image);
    TM_VEC_FREE(&n->news.hand_overs);
    TM_VEC_FREE(&n->outbox.proposals);
    TM_VEC_FREE(&n->outbox.answers);
    TM_VEC_FREE(&n->follower_links);
    throttle_destroy(&n->leader_throttle);
    throttle_destroy(&n->follower_throttle);
    pthread_mutex_destroy(&n->mutex);
    free(n->lanes);
    free(n);
}

tm_uuid node_stored_cluster_id(const node *n) {
    return store_cluster_id(n->store);
}

node_partition *node_find_partition(const node *n, partition_key key) {
    node_partition *partition = NULL;
    HASH_FIND(hh, n->partitions, &key, sizeof key, partition);
    return partition;
}

void node_fail(node *n, const tm_error *err) {
    if (atomic_exchange(&n->failed, true)) return;
    if (err->code == TM_SYNC_FAILED) store_disown_logs(n->store);
    n->handler->on_fatal(n->context, err);
}

replica_time node_time(node *n, tm_loop *loop) {
    int64_t now_ms = tm_loop_now_ms(loop);
    int64_t session_ms = n->config->broker_session_timeout_ms;
    int64_t gap_ms = now_ms - n->alive_ms;
    /* The controller counts from the last heartbeat, so a shorter pause can end a session too. */
    bool may_be_fenced = gap_ms >= session_ms / 2;
    if (may_be_fenced || gap_ms >= PAUSE_MS_MIN) {
        /* Other threads rely on the first two once they see the third. */
        n->awake_since_ms = now_ms;
        if (may_be_fenced) n->paused_until_ms = now_ms + session_ms;
        n->alive_ms = now_ms;
        if (may_be_fenced) CONTROL_TELL(n, confirm, true);
    }
    return (replica_time){.now_ms = now_ms, .awake_since_ms = n->awake_since_ms};
}

bool node_doubts_metadata(const node *n, int64_t now_ms) {
    int64_t until_ms = n->paused_until_ms;
    return now_ms < until_ms && n->current_ms < until_ms - n->config->broker_session_timeout_ms;
}
