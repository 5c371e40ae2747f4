#include "node/lane.h"

#include <utlist.h>

#include "node/feed.h"
#include "node/partition_state.h"

struct lane_entry {
    node_partition *partition;
    UT_hash_handle hh;
};

static void forget_partitions(node_lane *lane, bool all) {
    struct lane_entry *entry = lane->partitions;
    HASH_CLEAR(hh, lane->partitions);
    while (entry != NULL) {
        struct lane_entry *next = entry->hh.next;
        node_partition *p = entry->partition;
        if (all || p->closed) {
            node_partition_unref(p);
            free(entry);
        } else {
            HASH_ADD_KEYPTR(hh, lane->partitions, &p->key, sizeof p->key, entry);
        }
        entry = next;
    }
}

static void refresh(void *context) {
    node_lane *lane = context;
    node *n = lane->node;
    const meta_image *old = lane->image;
    pthread_mutex_lock(&n->mutex);
    lane->image = meta_image_ref(n->news.image);
    lane->controller_id = n->news.controller_id;
    pthread_mutex_unlock(&n->mutex);
    if (lane->image->settings != old->settings)
        lane->live_config = meta_image_configure(lane->image, n->config);
    meta_image_unref(old);

    int64_t closed = n->partitions_closed;
    if (closed != lane->closed_seen) forget_partitions(lane, false);
    lane->closed_seen = closed;
    while (lane->holds != NULL) {
        node_hold *hold = lane->holds;
        node_lane_release(lane, hold);
        tm_loop_post(lane->loop, &hold->task);
    }
}

void lane_init(node_lane *lane, node *n, tm_loop *loop) {
    *lane = (node_lane){
        .node = n,
        .loop = loop,
        .config = &lane->live_config,
        .live_config = *n->config,
        .membership = n->membership,
        .scratch = wire_scratch_new(),
        .image = meta_image_empty(),
        .controller_id = META_NO_BROKER,
        .refresh = {.run = refresh, .context = lane},
    };
}

void lane_destroy(node_lane *lane) {
    while (lane->feeds != NULL) feed_close(lane->feeds);
    tm_loop_cancel(lane->loop, &lane->refresh);
    forget_partitions(lane, true);
    meta_image_unref(lane->image);
    wire_scratch_free(lane->scratch);
}

void node_wake_lanes(node *n) {
    TM_EACH (lane, n->lanes, n->lane_count) tm_loop_post(lane->loop, &lane->refresh);
}

node_lane *node_get_lane(node *n, size_t data_loop) {
    TM_ASSERT(data_loop < n->lane_count);
    return &n->lanes[data_loop];
}

node_partition *node_lane_partition(node_lane *lane, tm_uuid topic, int32_t index) {
    partition_key key = {topic, index};
    struct lane_entry *entry = NULL;
    HASH_FIND(hh, lane->partitions, &key, sizeof key, entry);
    if (entry != NULL && !entry->partition->closed) return entry->partition;
    /* A replica that was moved away may have come back as a new one. */
    if (entry != NULL) forget_partitions(lane, false);

    node *n = lane->node;
    pthread_mutex_lock(&n->mutex);
    node_partition *partition = node_find_partition(n, key);
    if (partition != NULL) node_partition_ref(partition);
    pthread_mutex_unlock(&n->mutex);
    if (partition == NULL) return NULL;
    entry = TM_NEW(struct lane_entry);
    entry->partition = partition;
    HASH_ADD_KEYPTR(hh, lane->partitions, &partition->key, sizeof key, entry);
    return partition;
}

bool node_lane_is_ahead(const node_lane *lane) {
    return lane->node->applied_index < lane->image->index;
}

bool node_lane_has_applied(const node_lane *lane, int64_t index) {
    return lane->image->index >= index && lane->node->applied_index >= index;
}

bool node_lane_is_current(const node_lane *lane) {
    int64_t now_ms = node_time(lane->node, lane->loop).now_ms;
    return lane->controller_id != META_NO_BROKER && !node_doubts_metadata(lane->node, now_ms);
}

int64_t node_lane_pace(node_lane *lane) {
    pace_reading sum = {0};
    TM_EACH (each, lane->node->lanes, lane->node->lane_count) pace_read(&each->produced, &sum);
    pace_rule rule = {lane->config->catch_up_bytes_per_second, .gain_percent = 200, PACE_IDLE_MS};
    return pace_decide(&lane->pace, sum, rule, tm_loop_now_ms(lane->loop));
}

void node_lane_hold(node_lane *lane, node_hold *hold) {
    if (hold->prev == NULL) DL_APPEND(lane->holds, hold);
}

void node_lane_release(node_lane *lane, node_hold *hold) {
    if (hold->prev != NULL) DL_DELETE(lane->holds, hold);
    hold->prev = hold->next = NULL;
    tm_loop_cancel(lane->loop, &hold->task);
}
