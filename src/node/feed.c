#include "node/feed.h"

#include <utlist.h>

#include "node/keeper.h"
#include "node/replication.h"
#include "wire/peer.h"

enum {
    MARKS_DELAY_MS = 50,  /* A moved HW waits this long for records to travel with. */
    TURN_SLACK_US = 2000, /* Time that a late timer has lost is made up. */
    TURN_US_MAX = 1000 * 1000,
    FETCH_BYTES_MAX = 16 << 20,
    PARTITIONS_PER_REPLY_MAX = 10000,
    ENTRIES_MAX = 2 * META_PARTITIONS_MAX, /* Those of deleted topics may linger. */
};

typedef struct feed_entry {
    partition_key key;
    replication_request request;
    node_watch watch;
    struct feed_entry **list; /* The one of the feed's lists that it is on, if any. */
    struct feed_entry *prev, *next;
    UT_hash_handle hh;
} feed_entry;

struct node_feed {
    node_lane *lane;
    tm_link *link;
    int32_t broker; /* META_NO_BROKER until its first fetch. */
    size_t partition_bytes_max, reply_bytes_max;
    int64_t heard_ms, sent_ms;
    feed_entry *entries;
    feed_entry *early;  /* They wait for this node's metadata. */
    feed_entry *marks;  /* Their followers lack the newest HW. */
    feed_entry *behind; /* They are catching up, and take turns at the node's pace. */
    int64_t turn_due_us;
    node_watcher watcher;
    node_hold hold;
    tm_timer keepalive, marks_timer, turn_timer;
    TM_VEC(wire_replica_data_partition) replies;
    struct node_feed *prev, *next;
};

static void put_on(feed_entry *entry, feed_entry **list) {
    if (entry->list == list) return;
    if (entry->list != NULL) DL_DELETE(*entry->list, entry);
    entry->list = list;
    if (list != NULL) DL_APPEND(*list, entry);
}

static void drop(node_feed *feed, feed_entry *entry) {
    put_on(entry, NULL);
    node_watch_detach(&entry->watch);
    HASH_DEL(feed->entries, entry);
    free(entry);
}

static void release(node_feed *feed) {
    node_lane *lane = feed->lane;
    TM_UNTIL_EMPTY(feed->entries, drop(feed, feed->entries));
    if (feed->broker != META_NO_BROKER)
        keeper_count_feed(lane->node, feed->broker, -1, feed->heard_ms);
    node_lane_release(lane, &feed->hold);
    node_watcher_destroy(&feed->watcher);
    tm_loop_schedule(lane->loop, &feed->keepalive, TM_NEVER);
    tm_loop_schedule(lane->loop, &feed->marks_timer, TM_NEVER);
    tm_loop_schedule(lane->loop, &feed->turn_timer, TM_NEVER);
    TM_VEC_FREE(&feed->replies);
    DL_DELETE(lane->feeds, feed);
    free(feed);
}

void feed_close(node_feed *feed) {
    tm_link_close(feed->link);
    release(feed);
}

static void send_replies(node_feed *feed) {
    wire_replica_data data = {feed->replies.items, (int32_t)feed->replies.count};
    wire_peer_send(feed->link, &wire_replica_data_type, &data);
    TM_EACH (reply, feed->replies.items, feed->replies.count)
        tm_file_unref(reply->records.region.file);
    feed->replies.count = 0;
    feed->sent_ms = tm_loop_now_ms(feed->lane->loop);
}

/* The link itself is not paced, since it also carries the records that producers wait for. */
static void charge_turn(node_feed *feed, size_t bytes) {
    int64_t pace = node_lane_pace(feed->lane);
    if (pace == PACE_UNLIMITED) return;
    int64_t earliest_us = tm_loop_now_us(feed->lane->loop) - TURN_SLACK_US;
    int64_t cost_us = (int64_t)bytes * 1000000 / pace;
    feed->turn_due_us =
        tm_min(tm_max(feed->turn_due_us, earliest_us) + cost_us, earliest_us + TURN_US_MAX);
}

static bool turn_is_due(const node_feed *feed) {
    return feed->behind != NULL && tm_loop_now_us(feed->lane->loop) >= feed->turn_due_us;
}

/* Returns how many bytes of records it adds to the reply. */
static size_t serve_entry(node_feed *feed, feed_entry *entry, size_t room, bool send_marks,
                          tm_arena *arena) {
    node_lane *lane = feed->lane;
    if (entry->watch.partition == NULL) {
        node_partition *p = node_lane_partition(lane, entry->key.topic, entry->key.index);
        if (p != NULL) node_watch_attach(&entry->watch, p);
    }
    wire_replica_data_partition reply;
    replication_outcome outcome = REPLICATION_TOO_EARLY;
    if (entry->watch.partition != NULL) {
        outcome = replication_serve(entry->watch.partition, lane->loop, &entry->request,
                                    tm_min_size(room, feed->partition_bytes_max), send_marks, arena,
                                    &reply);
    }
    switch (outcome) {
    case REPLICATION_TOO_EARLY:
        put_on(entry, &feed->early);
        node_lane_hold(lane, &feed->hold);
        return 0;
    case REPLICATION_OBSOLETE: drop(feed, entry); return 0;
    case REPLICATION_QUIET: put_on(entry, NULL); return 0;
    case REPLICATION_MARKS: put_on(entry, &feed->marks); return 0;
    case REPLICATION_REPLY:
        put_on(entry, NULL);
        TM_VEC_PUSH(&feed->replies, reply);
        if (entry->request.catching_up) charge_turn(feed, reply.records.region.size);
        return reply.records.region.size;
    }
    TM_UNREACHABLE();
}

static feed_entry *next_to_serve(node_feed *feed, bool marks_due) {
    for (node_watch *watch; (watch = node_watcher_take(&feed->watcher, NULL)) != NULL;) {
        feed_entry *entry = TM_CONTAINER_OF(watch, feed_entry, watch);
        if (!entry->request.catching_up || entry->request.answered) return entry;
        put_on(entry, &feed->behind);
    }
    if (marks_due && feed->marks != NULL) return feed->marks;
    return turn_is_due(feed) ? feed->behind : NULL;
}

static void serve(node_feed *feed, bool marks_due) {
    tm_loop *loop = feed->lane->loop;
    tm_arena arena = {0};
    size_t bytes = 0;
    bool full = false;
    if (feed->link->backlog >= feed->reply_bytes_max) return; /* Until it drains. */
    for (feed_entry *entry; !full && (entry = next_to_serve(feed, marks_due)) != NULL;) {
        bytes += serve_entry(feed, entry, feed->reply_bytes_max - bytes,
                             marks_due && entry->list == &feed->marks, &arena);
        full = bytes >= feed->reply_bytes_max || feed->replies.count >= PARTITIONS_PER_REPLY_MAX;
    }
    if (feed->replies.count > 0) send_replies(feed);
    tm_arena_free(&arena);
    if (full) tm_loop_post(loop, &feed->watcher.task);
    if (feed->marks != NULL && feed->marks_timer.slot == 0)
        tm_loop_schedule(loop, &feed->marks_timer, tm_loop_now_ms(loop) + MARKS_DELAY_MS);
    if (feed->behind != NULL)
        tm_loop_schedule(loop, &feed->turn_timer, (feed->turn_due_us + 999) / 1000);
}

static void on_fired(void *context) {
    serve(context, false);
}
static void on_marks_due(void *context) {
    serve(context, true);
}

static void on_drain(void *context) {
    node_feed *feed = context;
    tm_loop_post(feed->lane->loop, &feed->watcher.task);
}

static void on_metadata(void *context) {
    node_feed *feed = context;
    while (feed->early != NULL) {
        node_watch_fire(&feed->early->watch);
        put_on(feed->early, NULL);
    }
}

static void on_keepalive(void *context) {
    node_feed *feed = context;
    node *n = feed->lane->node;
    replica_time time = node_time(n, feed->lane->loop);
    if (time.now_ms - tm_max(feed->heard_ms, time.awake_since_ms) >= node_silence_ms_max(n)) {
        TM_LOG_INFO("a follower has gone silent", TM_I64("broker", feed->broker));
        feed_close(feed);
        return;
    }
    if (time.now_ms - feed->sent_ms >= node_keepalive_ms(n) && feed->link->backlog == 0)
        send_replies(feed);
    tm_loop_schedule(feed->lane->loop, &feed->keepalive, time.now_ms + node_keepalive_ms(n));
}

static tm_rc take_request(node_feed *feed, const wire_replica_fetch_partition *fetch,
                          tm_error *err) {
    partition_key key = {fetch->topic_id, fetch->partition};
    feed_entry *entry = NULL;
    if (fetch->end_offset < 0 || fetch->end_epoch < -1)
        return tm_fail(err, TM_INVALID, "a log end is negative");
    HASH_FIND(hh, feed->entries, &key, sizeof key, entry);
    if (entry == NULL) {
        if (HASH_COUNT(feed->entries) >= ENTRIES_MAX)
            return tm_fail(err, TM_LIMIT, "it names more than %d partitions", ENTRIES_MAX);
        entry = TM_NEW(feed_entry);
        entry->key = key;
        entry->watch = (node_watch){.watcher = &feed->watcher,
                                    .events = NODE_APPENDED | NODE_HIGH_WATERMARK_MOVED};
        HASH_ADD(hh, feed->entries, key, sizeof key, entry);
    }
    entry->request.repeated = entry->request.answered &&
                              entry->request.fetch.end_epoch == fetch->end_epoch &&
                              entry->request.fetch.end_offset == fetch->end_offset;
    entry->request.catching_up &= entry->request.fetch.leader_epoch == fetch->leader_epoch;
    entry->request.broker = feed->broker;
    entry->request.fetch = *fetch;
    entry->request.fresh = true;
    entry->request.answered = false;
    node_watch_fire(&entry->watch);
    return TM_OK;
}

static tm_rc take_fetch(node_feed *feed, tm_bytes frame, tm_arena *arena, tm_error *err) {
    node_lane *lane = feed->lane;
    wire_replica_fetch fetch;
    TM_TRY(wire_peer_decode(&wire_replica_fetch_type, frame, arena, &fetch, err));
    if (!tm_uuid_equal(fetch.cluster_id, lane->image->cluster_id))
        return tm_fail(err, TM_INVALID, "it belongs to another cluster");
    if (feed->broker == META_NO_BROKER) {
        if (meta_image_broker(lane->image, fetch.broker_id) == NULL)
            return tm_fail(err, TM_NOT_FOUND, "broker %d is not known yet", fetch.broker_id);
        feed->broker = fetch.broker_id;
        keeper_count_feed(lane->node, feed->broker, +1, 0);
    }
    feed->heard_ms = tm_loop_now_ms(lane->loop);
    feed->partition_bytes_max = (size_t)tm_max(1, fetch.partition_bytes_max);
    feed->reply_bytes_max = (size_t)tm_max(1, tm_min(fetch.reply_bytes_max, 1 << 30));
    TM_EACH (partition, fetch.partitions, fetch.partitions_count)
        TM_TRY(take_request(feed, partition, err));
    return TM_OK;
}

static void receive(node_feed *feed, tm_bytes frame) {
    tm_arena arena = {0};
    tm_error err;
    if (take_fetch(feed, frame, &arena, &err) != TM_OK) {
        TM_LOG_WARN("refused a follower", TM_STR("peer", feed->link->peer),
                    TM_STR("cause", err.message));
        feed_close(feed);
    }
    tm_arena_free(&arena);
}

static void on_frame(void *context, uint8_t *frame, size_t size) {
    receive(context, (tm_bytes){frame, size});
}
static void on_close(void *context, tm_link_end why TM_UNUSED) {
    release(context);
}

void node_lane_accept_follower(node_lane *lane, tm_link *link, tm_bytes first_frame) {
    static const tm_link_handler handler = {
        .on_frame = on_frame, .on_drain = on_drain, .on_close = on_close};
    node_feed *feed = TM_NEW(node_feed);
    *feed = (node_feed){
        .lane = lane,
        .link = link,
        .broker = META_NO_BROKER,
        .hold = {.task = {.run = on_metadata, .context = feed}},
        .keepalive = {.run = on_keepalive, .context = feed},
        .turn_timer = {.run = on_fired, .context = feed},
        .marks_timer = {.run = on_marks_due, .context = feed},
    };
    node_watcher_init(&feed->watcher, lane->loop, on_fired, feed);
    DL_APPEND(lane->feeds, feed);
    link->handler = &handler;
    link->context = feed;
    link->frame_bytes_max = FETCH_BYTES_MAX;
    tm_loop_schedule(lane->loop, &feed->keepalive,
                     tm_loop_now_ms(lane->loop) + node_keepalive_ms(lane->node));
    receive(feed, first_frame);
}
