#include "node/keeper.h"

#include "meta/diff.h"
#include "meta/topic_name.h"
#include "node/control.h"
#include "node/fetcher.h"
#include "node/partition_role.h"
#include "node/shutdown.h"
#include "node/store.h"
#include "node/topic_settings.h"

enum { TICK_MS = 1000, SPACE_CHECK_INTERVAL_MS_MIN = 20 };

struct node_keeper {
    node *node;
    keeper_view view;
    bool recovered, ready, stopping, retired, storage_full;
    bool incomplete;    /* Some partition is not as the image says; all are looked at again. */
    bool leaders_stale; /* Something has changed that bears on every partition that we lead. */
    TM_VEC(node_follower_link) follower_links; /* A copy of the node's. */
    TM_VEC(node_fetcher *) fetchers;
    config_server config; /* With the changes that the image holds. */
    node_topic_settings topic;
    int64_t space_checked_ms;
    tm_task wake, check_space;
    tm_timer tick;
};

static node_watcher *fetcher_for(node_keeper *keeper, int32_t leader) {
    node *n = keeper->node;
    if (leader == META_NO_BROKER || leader == n->config->node_id) return NULL;
    TM_EACH (fetcher, keeper->fetchers.items, keeper->fetchers.count) {
        if (fetcher_leader(*fetcher) == leader) return fetcher_watcher(*fetcher);
    }
    node_fetcher *fetcher = fetcher_new(&n->lanes[keeper->fetchers.count % n->lane_count], leader);
    TM_VEC_PUSH(&keeper->fetchers, fetcher);
    return fetcher_watcher(fetcher);
}

static replica_broker describe_broker(const node_keeper *keeper, int32_t id) {
    const meta_broker *broker = meta_image_broker(keeper->view.image, id);
    if (broker == NULL) return (replica_broker){.epoch = META_NO_EPOCH, .fenced = true};
    replica_broker facts = {broker->epoch, broker->loss_epoch, broker->fenced, broker->stopping,
                            broker->storage_full};
    TM_EACH (link, keeper->follower_links.items, keeper->follower_links.count) {
        if (link->broker == id) facts.link_lost_ms = link->feeds > 0 ? TM_NEVER : link->lost_ms;
    }
    return facts;
}

static bool is_ours(const node_keeper *keeper, const meta_partition *state) {
    return state != NULL && meta_partition_slot(state, keeper->node->config->node_id) >= 0;
}

static bool delete_partition(node_keeper *keeper, node_partition *p) {
    bool deleted = store_delete_partition(keeper->node->store, p);
    keeper->incomplete |= !deleted;
    return deleted;
}

static void assign(node_keeper *keeper, const meta_topic *topic, int32_t index,
                   const meta_partition *state) {
    node *n = keeper->node;
    const node_topic_settings *settings = &keeper->topic;
    topic_settings_resolve(&keeper->topic, &keeper->config, n->config, keeper->view.image, topic);

    node_partition *p = node_find_partition(n, (partition_key){topic->id, index});
    if (p != NULL && p->log == NULL) { /* It was moved away and back, and its deletion failed. */
        if (!delete_partition(keeper, p)) return;
        p = NULL;
    }
    if (p == NULL)
        p = store_create_partition(n->store, (log_name){topic->name.data, topic->id, index},
                                   &settings->config);
    partition_assignment assignment = {
        .state = state,
        .config = settings->config,
        .lag_ms_max = keeper->config.replica_lag_time_max_ms,
        .fetch_bytes_max = keeper->config.replica_fetch_max_bytes,
        .leader_throttled = settings->leader_throttled != NULL && settings->leader_throttled[index],
        .followers_throttled =
            settings->followers_throttled != NULL ? settings->followers_throttled[index] : 0,
        .internal = meta_topic_is_internal(topic->name),
        .broker_epoch = keeper->view.broker_epoch,
        .must_hand_over = keeper->stopping || keeper->storage_full,
        .fetcher = fetcher_for(keeper, state->leader),
    };
    for (int slot = 0; slot < state->replica_count; slot++)
        assignment.brokers[slot] = describe_broker(keeper, state->replicas[slot].broker);
    if (p == NULL || !partition_assume(p, &assignment)) keeper->incomplete = true;
}

static void assign_topic(node_keeper *keeper, const meta_topic *topic) {
    for (int32_t index = 0; index < topic->partition_count; index++) {
        const meta_partition *state = meta_topic_partition(topic, index);
        if (is_ours(keeper, state)) assign(keeper, topic, index, state);
    }
}

static void apply_everything(node_keeper *keeper) {
    const meta_image *image = keeper->view.image;
    keeper->incomplete = keeper->leaders_stale = false;
    NODE_EACH_PARTITION (p, keeper->node) {
        const meta_topic *topic = meta_image_topic_by_id(image, p->key.topic);
        if (!is_ours(keeper, meta_topic_partition(topic, p->key.index)))
            delete_partition(keeper, p);
    }
    for (const meta_topic *topic = NULL; (topic = meta_image_next_topic(image, topic)) != NULL;)
        assign_topic(keeper, topic);
}

static void on_broker_changed(void *context, const meta_broker *before TM_UNUSED,
                              const meta_broker *after TM_UNUSED) {
    ((node_keeper *)context)->leaders_stale = true;
}

static void on_topic_changed(void *context, const meta_topic *before, const meta_topic *after) {
    if (before != NULL && after != NULL) assign_topic(context, after);
}

static void on_partition_changed(void *context, const meta_topic *topic, int32_t index,
                                 const meta_partition *before TM_UNUSED,
                                 const meta_partition *after) {
    node_keeper *keeper = context;
    if (is_ours(keeper, after)) {
        assign(keeper, topic, index, after);
        return;
    }
    node_partition *p = node_find_partition(keeper->node, (partition_key){topic->id, index});
    if (p != NULL) delete_partition(keeper, p);
}

static void refresh_leaders(node_keeper *keeper) {
    keeper->leaders_stale = false;
    NODE_EACH_PARTITION (p, keeper->node) {
        if (p->role != PARTITION_LEADER) continue; /* Only this loop changes roles. */
        const meta_topic *topic = meta_image_topic_by_id(keeper->view.image, p->key.topic);
        assign(keeper, topic, p->key.index, meta_topic_partition(topic, p->key.index));
    }
}

static bool has_roles(const node_keeper *keeper) {
    return keeper->view.broker_epoch != META_NO_EPOCH && !keeper->retired && !keeper->node->failed;
}

static void configure(node_keeper *keeper, const meta_image *image) {
    node *n = keeper->node;
    int32_t old_level = keeper->config.logger_level;
    keeper->config = meta_image_configure(image, n->config);
    throttle_set_rate(&n->leader_throttle, keeper->config.leader_throttled_rate);
    throttle_set_rate(&n->follower_throttle, keeper->config.follower_throttled_rate);
    if (keeper->config.logger_level != old_level)
        tm_log_set_level((tm_log_level)keeper->config.logger_level);
}

static void apply_image(node_keeper *keeper, const meta_image *image, int64_t broker_epoch) {
    static const meta_visitor visitor = {on_broker_changed, on_topic_changed, on_partition_changed};
    node *n = keeper->node;
    const meta_image *before = keeper->view.image;
    bool new_epoch = broker_epoch != keeper->view.broker_epoch;
    keeper->view.image = image;
    keeper->view.broker_epoch = broker_epoch;
    keeper->topic.topic = NULL;
    bool reconfigured = image->settings != before->settings;
    if (reconfigured) configure(keeper, image);
    if (new_epoch && !keeper->retired) {
        NODE_EACH_PARTITION (p, n) partition_make_idle(p);
        if (has_roles(keeper) && store_begin_epoch(n->store, image->cluster_id, broker_epoch))
            apply_everything(keeper);
    } else if (has_roles(keeper) && reconfigured) {
        apply_everything(keeper);
    } else if (has_roles(keeper)) {
        meta_diff(before, image, &visitor, keeper);
    }
    if (has_roles(keeper) && keeper->leaders_stale) refresh_leaders(keeper);
    meta_image_unref(before);
}

static node_news take_news(node_keeper *keeper) {
    node *n = keeper->node;
    pthread_mutex_lock(&n->mutex);
    node_news news = n->news;
    meta_image_ref(news.image);
    n->news.new_session = false;
    memset(&n->news.hand_overs, 0, sizeof n->news.hand_overs);
    if (n->follower_links_changed) {
        keeper->follower_links.count = 0;
        TM_EACH (link, n->follower_links.items, n->follower_links.count)
            TM_VEC_PUSH(&keeper->follower_links, *link);
        keeper->leaders_stale = true;
        n->follower_links_changed = false;
    }
    pthread_mutex_unlock(&n->mutex);
    return news;
}

static void pass_on_requests(node_keeper *keeper, const node_news *news) {
    node *n = keeper->node;
    if (news->new_session) {
        NODE_EACH_PARTITION (p, n) partition_repeat_to_controller(p);
    }
    TM_EACH (fetcher, keeper->fetchers.items, keeper->fetchers.count) {
        if (!fetcher_take_reconnected(*fetcher)) continue;
        NODE_EACH_PARTITION (p, n) partition_repeat_to_leader(p, fetcher_watcher(*fetcher));
    }
    TM_EACH (request, news->hand_overs.items, news->hand_overs.count) {
        node_partition *p =
            node_find_partition(n, (partition_key){request->topic, request->partition});
        if (p != NULL) partition_hand_over(p, request->leader_epoch, request->target);
    }
}

static bool can_serve(const node_keeper *keeper) {
    const config_server *config = keeper->node->config;
    if (!config->is_broker) return keeper->view.has_controller;
    return has_roles(keeper) && !meta_image_broker(keeper->view.image, config->node_id)->fenced;
}

static void check_space(void *context) {
    node_keeper *keeper = context;
    node *n = keeper->node;
    int64_t now_ms = tm_loop_now_ms(n->keeper_loop);
    bool just_checked = now_ms - keeper->space_checked_ms < SPACE_CHECK_INTERVAL_MS_MIN;
    if (keeper->retired || (keeper->storage_full && just_checked)) return;
    keeper->space_checked_ms = now_ms;
    bool full = !store_has_space(n->store);
    if (full == keeper->storage_full) return;
    keeper->storage_full = full;
    keeper->leaders_stale = true;
    CONTROL_TELL(n, storage_full, full);
    keeper_wake(keeper);
}

static void on_wake(void *context) {
    node_keeper *keeper = context;
    node *n = keeper->node;
    if (!keeper->recovered) {
        keeper->recovered = true;
        check_space(keeper);
        store_recover(n->store);
    }
    node_news news = take_news(keeper);
    keeper->view.has_controller = news.controller_id != META_NO_BROKER;
    keeper->view.fenced_for_stop = news.fenced_for_stop;
    apply_image(keeper, news.image, news.broker_epoch);
    pass_on_requests(keeper, &news);
    TM_VEC_FREE(&news.hand_overs);

    n->applied_index = news.image->index;
    n->current_ms = news.current_ms;
    node_wake_lanes(n);
    if (!keeper->ready && !news.stop && can_serve(keeper)) {
        keeper->ready = true;
        CONTROL_TELL(n, ready, true);
    }
    if (news.stop) shutdown_advance(n->shutdown);
}

static void on_tick(void *context) {
    node_keeper *keeper = context;
    node *n = keeper->node;
    if (keeper->retired) return;
    check_space(keeper);
    if (keeper->incomplete && has_roles(keeper)) {
        apply_everything(keeper);
        node_wake_lanes(n);
    }
    store_tick(n->store);
    tm_loop_schedule(n->keeper_loop, &keeper->tick, tm_loop_now_ms(n->keeper_loop) + TICK_MS);
}

node_keeper *keeper_new(node *n) {
    node_keeper *keeper = TM_NEW(node_keeper);
    *keeper = (node_keeper){
        .node = n,
        .view = {.image = meta_image_empty(), .broker_epoch = META_NO_EPOCH},
        .config = *n->config,
        .wake = {.run = on_wake, .context = keeper},
        .check_space = {.run = check_space, .context = keeper},
        .tick = {.run = on_tick, .context = keeper},
    };
    configure(keeper, keeper->view.image);
    keeper_wake(keeper);
    tm_loop_schedule(n->keeper_loop, &keeper->tick, tm_loop_now_ms(n->keeper_loop) + TICK_MS);
    return keeper;
}

void keeper_free(node_keeper *keeper) {
    tm_loop *loop = keeper->node->keeper_loop;
    TM_EACH (fetcher, keeper->fetchers.items, keeper->fetchers.count) fetcher_free(*fetcher);
    tm_loop_cancel(loop, &keeper->wake);
    tm_loop_cancel(loop, &keeper->check_space);
    tm_loop_schedule(loop, &keeper->tick, TM_NEVER);
    meta_image_unref(keeper->view.image);
    topic_settings_free(&keeper->topic);
    TM_VEC_FREE(&keeper->fetchers);
    TM_VEC_FREE(&keeper->follower_links);
    free(keeper);
}

void keeper_wake(node_keeper *keeper) {
    tm_loop_post(keeper->node->keeper_loop, &keeper->wake);
}
void keeper_check_space(node_keeper *keeper) {
    tm_loop_post(keeper->node->keeper_loop, &keeper->check_space);
}

void keeper_count_feed(node *n, int32_t broker, int change, int64_t heard_ms) {
    pthread_mutex_lock(&n->mutex);
    size_t at = 0;
    while (at < n->follower_links.count && n->follower_links.items[at].broker != broker) at++;
    if (at == n->follower_links.count)
        TM_VEC_PUSH(&n->follower_links, (node_follower_link){.broker = broker});
    node_follower_link *link = &n->follower_links.items[at];
    link->feeds += change;
    link->lost_ms = tm_max(link->lost_ms, heard_ms);
    n->follower_links_changed = true;
    pthread_mutex_unlock(&n->mutex);
    keeper_wake(n->keeper);
}

const keeper_view *keeper_get_view(const node_keeper *keeper) {
    return &keeper->view;
}

void keeper_give_up_leadership(node_keeper *keeper) {
    keeper->stopping = true;
    if (has_roles(keeper)) refresh_leaders(keeper);
}

void keeper_retire(node_keeper *keeper) {
    keeper->retired = true;
    NODE_EACH_PARTITION (p, keeper->node) partition_make_idle(p);
}
