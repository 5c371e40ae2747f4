#include "node/fetcher.h"

#include "node/keeper.h"
#include "node/replication.h"
#include "wire/peer.h"

enum {
    RECONNECT_MS_MIN = 10,
    RECONNECT_MS_MAX = 250,
    PATIENCE_FACTOR_MAX = 16,
    PARTITIONS_PER_FETCH_MAX = 10000,
};

struct node_fetcher {
    node_watcher watcher;
    node_lane *lane;
    int32_t leader;
    atomic_int partitions;
    atomic_bool reconnected;

    tm_link *link;
    bool open, used;
    int64_t leader_broker_epoch; /* Of the process that the link goes to. */
    int64_t heard_ms, sent_ms;
    int64_t next_connect_ms, backoff_ms;
    int64_t patience; /* Grows while replies time out, as large ones do on a slow network. */
    tm_timer timer;
    TM_VEC(wire_replica_fetch_partition) fetches;
};

static void send_fetches(node_fetcher *fetcher) {
    const node_lane *lane = fetcher->lane;
    wire_replica_fetch fetch = {
        .cluster_id = lane->image->cluster_id,
        .broker_id = lane->config->node_id,
        .partition_bytes_max = lane->config->replica_fetch_max_bytes,
        .reply_bytes_max = lane->config->replica_fetch_response_max_bytes,
        .partitions = fetcher->fetches.items,
        .partitions_count = (int32_t)fetcher->fetches.count,
    };
    wire_peer_send(fetcher->link, &wire_replica_fetch_type, &fetch);
    fetcher->fetches.count = 0;
    fetcher->sent_ms = tm_loop_now_ms(lane->loop);
}

static void ask(node_fetcher *fetcher) {
    node_partition *p = NULL;
    while (node_watcher_take(&fetcher->watcher, &p) != NULL) {
        wire_replica_fetch_partition fetch;
        if (replication_ask(p, &fetcher->watcher, &fetch)) TM_VEC_PUSH(&fetcher->fetches, fetch);
        node_partition_unref(p);
        if (fetcher->fetches.count == PARTITIONS_PER_FETCH_MAX) send_fetches(fetcher);
    }
    if (fetcher->fetches.count > 0) send_fetches(fetcher);
}

static void lost(node_fetcher *fetcher) {
    tm_loop *loop = fetcher->lane->loop;
    fetcher->link = NULL;
    fetcher->open = false;
    fetcher->next_connect_ms = tm_loop_now_ms(loop) + fetcher->backoff_ms;
    fetcher->backoff_ms = tm_min(fetcher->backoff_ms * 2, RECONNECT_MS_MAX);
    tm_loop_schedule(loop, &fetcher->timer, fetcher->next_connect_ms);
}

static void disconnect(node_fetcher *fetcher) {
    tm_link_close(fetcher->link);
    lost(fetcher);
}

static void on_open(void *context) {
    node_fetcher *fetcher = context;
    fetcher->open = true;
    if (fetcher->used) {
        fetcher->reconnected = true;
        keeper_wake(fetcher->lane->node->keeper);
    }
    fetcher->used = true;
    send_fetches(fetcher);
    ask(fetcher);
}

static void on_frame(void *context, uint8_t *frame, size_t size) {
    node_fetcher *fetcher = context;
    tm_arena arena = {0};
    tm_error err;
    wire_replica_data data;
    if (wire_peer_decode(&wire_replica_data_type, (tm_bytes){frame, size}, &arena, &data, &err) !=
        TM_OK) {
        TM_LOG_WARN("bad reply from a leader", TM_I64("broker", fetcher->leader),
                    TM_STR("cause", err.message));
        disconnect(fetcher);
    } else {
        TM_EACH (reply, data.partitions, data.partitions_count) {
            node_partition *p =
                node_lane_partition(fetcher->lane, reply->topic_id, reply->partition);
            if (p != NULL) replication_apply(p, &fetcher->watcher, reply, &arena);
        }
        fetcher->heard_ms = tm_loop_now_ms(fetcher->lane->loop);
        fetcher->backoff_ms = RECONNECT_MS_MIN;
        if (data.partitions_count == 0) fetcher->patience = 1;
    }
    tm_arena_free(&arena);
}

static void on_close(void *context, tm_link_end why TM_UNUSED) {
    lost(context);
}

static void connect_to(node_fetcher *fetcher, const meta_broker *leader, int64_t now_ms) {
    static const tm_link_handler handler = {
        .on_open = on_open, .on_frame = on_frame, .on_close = on_close};
    const meta_listener *address = &leader->listeners[leader->replication_listener];
    /* A reply may pass its limit by one batch, whose size only the leader's settings bound. */
    fetcher->link = tm_loop_dial(fetcher->lane->loop, TM_TO_BROKER, address->host, address->port,
                                 &handler, fetcher, INT32_MAX);
    fetcher->leader_broker_epoch = leader->epoch;
    fetcher->heard_ms = now_ms;
}

static void tend(void *context) {
    node_fetcher *fetcher = context;
    node_lane *lane = fetcher->lane;
    replica_time time = node_time(lane->node, lane->loop);
    const meta_broker *leader = meta_image_broker(lane->image, fetcher->leader);
    int64_t silent_ms = time.now_ms - tm_max(fetcher->heard_ms, time.awake_since_ms);
    bool replaced = leader == NULL || leader->epoch != fetcher->leader_broker_epoch;

    if (fetcher->link != NULL &&
        (replaced ||
         silent_ms >= node_silence_ms_max(lane->node) * (fetcher->open ? fetcher->patience : 1))) {
        if (fetcher->open && !replaced)
            fetcher->patience = tm_min(fetcher->patience * 2, PATIENCE_FACTOR_MAX);
        disconnect(fetcher);
    }
    if (fetcher->link == NULL) {
        if (fetcher->partitions == 0) return;
        if (leader == NULL || (!replaced && time.now_ms < fetcher->next_connect_ms)) {
            tm_loop_schedule(lane->loop, &fetcher->timer,
                             tm_max(fetcher->next_connect_ms, time.now_ms + RECONNECT_MS_MIN));
            return;
        }
        connect_to(fetcher, leader, time.now_ms);
    }
    int64_t keepalive_ms = node_keepalive_ms(lane->node);
    if (fetcher->open && time.now_ms - fetcher->sent_ms >= keepalive_ms) send_fetches(fetcher);
    tm_loop_schedule(lane->loop, &fetcher->timer,
                     (fetcher->open ? fetcher->sent_ms : time.now_ms) + keepalive_ms);
}

static void on_fired(void *context) {
    node_fetcher *fetcher = context;
    if (fetcher->open) {
        ask(fetcher);
    } else {
        tend(fetcher);
    }
}

node_fetcher *fetcher_new(node_lane *lane, int32_t leader) {
    node_fetcher *fetcher = TM_NEW(node_fetcher);
    *fetcher = (node_fetcher){
        .lane = lane,
        .leader = leader,
        .leader_broker_epoch = META_NO_EPOCH,
        .backoff_ms = RECONNECT_MS_MIN,
        .patience = 1,
        .timer = {.run = tend, .context = fetcher},
    };
    node_watcher_init(&fetcher->watcher, lane->loop, on_fired, fetcher);
    return fetcher;
}

void fetcher_free(node_fetcher *fetcher) {
    if (fetcher->link != NULL) tm_link_close(fetcher->link);
    tm_loop_schedule(fetcher->lane->loop, &fetcher->timer, TM_NEVER);
    node_watcher_destroy(&fetcher->watcher);
    TM_VEC_FREE(&fetcher->fetches);
    free(fetcher);
}

int32_t fetcher_leader(const node_fetcher *fetcher) {
    return fetcher->leader;
}
node_watcher *fetcher_watcher(node_fetcher *fetcher) {
    return &fetcher->watcher;
}

void fetcher_count(node_watcher *watcher, int change) {
    node_fetcher *fetcher = TM_CONTAINER_OF(watcher, node_fetcher, watcher);
    fetcher->partitions += change;
    /* Connect now, so that the leader hears from us even while a slow sync delays the fetch. */
    if (change > 0) tm_loop_post(watcher->loop, &watcher->task);
}

bool fetcher_take_reconnected(node_fetcher *fetcher) {
    return atomic_exchange(&fetcher->reconnected, false);
}
