#include "http/history.h"

#include <pthread.h>

#include "base/memory.h"
#include "meta/diff.h"

typedef enum {
    LEADER_LOST,
    ELECTED,
    HANDED_OVER,
    ISR_LEFT,
    ISR_JOINED,
    BROKER_DOWN,
    BROKER_UP
} event_kind;

static const char *const kind_names[] = {"leader-lost", "elected",     "handed-over", "isr-left",
                                         "isr-joined",  "broker-down", "broker-up"};

typedef struct {
    int64_t wall_ms;
    const char *why; /* A literal. */
    tm_uuid topic;
    int32_t partition; /* -1 for an event of a broker. */
    int32_t broker, leader_epoch;
    event_kind kind;
} history_event;

struct http_history {
    pthread_mutex_t mutex;
    const meta_image *image, *before; /* The second only while a change is noted. */
    int64_t wall_ms;
    TM_VEC(history_event) events; /* A ring, once it is full. */
    size_t total;
    int32_t node_id;
    http_isr_changes isr_changes;
};

http_history *http_history_new(int32_t node_id) {
    http_history *history = TM_NEW(http_history);
    history->node_id = node_id;
    pthread_mutex_init(&history->mutex, NULL);
    return history;
}

void http_history_free(http_history *history) {
    meta_image_unref(history->image);
    TM_VEC_FREE(&history->events);
    pthread_mutex_destroy(&history->mutex);
    free(history);
}

static void add(http_history *history, history_event event, event_kind kind, int32_t broker,
                const char *why) {
    event.wall_ms = history->wall_ms;
    event.kind = kind;
    event.broker = broker;
    event.why = why;
    if (history->events.count < HTTP_HISTORY_EVENTS_MAX) TM_VEC_PUSH(&history->events, event);
    history->events.items[history->total++ % HTTP_HISTORY_EVENTS_MAX] = event;
}

/* What the metadata has against a broker, or NULL. */
static const char *trouble_of(const http_history *history, int32_t id) {
    const meta_broker *broker = meta_image_broker(history->image, id);
    const meta_broker *before = meta_image_broker(history->before, id);
    if (broker == NULL) return "it was removed";
    if (before != NULL && before->epoch != broker->epoch) return "it restarted";
    if (broker->stopping) return "it was told to stop";
    if (broker->fenced) return "it stopped answering";
    return broker->storage_full ? "its disk is full" : NULL;
}

static void on_broker(void *context, const meta_broker *before, const meta_broker *after) {
    bool was_up = before != NULL && !before->fenced;
    bool is_up = after != NULL && !after->fenced;
    history_event event = {.partition = -1};
    if (was_up && !is_up)
        add(context, event, BROKER_DOWN, before->id, trouble_of(context, before->id));
    if (is_up && !was_up) add(context, event, BROKER_UP, after->id, "it has joined the cluster");
}

static bool in_isr(const meta_partition *partition, int32_t broker) {
    return meta_slots_have(partition->isr, meta_partition_slot(partition, broker));
}

static void note_leader(http_history *history, history_event event, const meta_partition *before,
                        const meta_partition *after) {
    /* A reassignment may begin an epoch under the same leader. */
    if (after->leader == before->leader && after->leader_epoch == before->leader_epoch + 1) return;
    const char *trouble =
        before->leader != META_NO_BROKER ? trouble_of(history, before->leader) : NULL;
    bool handed_over = before->leader != META_NO_BROKER && after->leader != META_NO_BROKER &&
                       after->leader_epoch == before->leader_epoch + 1;
    if (handed_over) {
        const char *why = after->leader == after->replicas[0].broker ? "it is the preferred leader"
                                                                     : "the old leader gave way";
        add(history, event, HANDED_OVER, after->leader,
            trouble != NULL ? "the old leader had to stop serving" : why);
        return;
    }
    if (before->leader != META_NO_BROKER)
        add(history, event, LEADER_LOST, before->leader,
            trouble != NULL ? trouble : "it stopped answering");
    if (after->leader == META_NO_BROKER) return;
    bool was_witness =
        meta_slots_have(before->isr | before->elr, meta_partition_slot(before, after->leader));
    add(history, event, ELECTED, after->leader,
        was_witness ? "no replica that answered had a longer log"
                    : "it had the longest log left, though it was out of sync");
}

static void on_partition(void *context, const meta_topic *topic, int32_t index,
                         const meta_partition *before, const meta_partition *after) {
    http_history *history = context;
    if (before == NULL || after == NULL) return;
    history_event event = {
        .topic = topic->id, .partition = index, .leader_epoch = after->leader_epoch};
    if (before->leader_epoch != after->leader_epoch) note_leader(history, event, before, after);
    TM_EACH (replica, before->replicas, before->replica_count) {
        if (!in_isr(before, replica->broker) || in_isr(after, replica->broker)) continue;
        const char *why = trouble_of(history, replica->broker);
        if (meta_partition_slot(after, replica->broker) < 0) why = "the replica was moved away";
        history->isr_changes.left += after->leader == history->node_id;
        add(history, event, ISR_LEFT, replica->broker,
            why != NULL ? why : "it fell behind the leader");
    }
    TM_EACH (replica, after->replicas, after->replica_count) {
        if (!in_isr(after, replica->broker) || in_isr(before, replica->broker)) continue;
        history->isr_changes.joined += after->leader == history->node_id;
        add(history, event, ISR_JOINED, replica->broker,
            replica->broker == after->leader ? "it leads" : "it has caught up");
    }
}

void http_history_note(http_history *history, const meta_image *image, int64_t wall_ms) {
    static const meta_visitor visitor = {.broker = on_broker, .partition = on_partition};
    pthread_mutex_lock(&history->mutex);
    history->before = history->image;
    history->image = meta_image_ref(image);
    history->wall_ms = wall_ms;
    if (history->before != NULL) meta_diff(history->before, image, &visitor, history);
    meta_image_unref(history->before);
    history->before = NULL;
    pthread_mutex_unlock(&history->mutex);
}

static json_t *event_json(const history_event *event, const meta_topic *topic) {
    json_t *json = json_pack("{sI ss si ss}", "time_ms", (json_int_t)event->wall_ms, "kind",
                             kind_names[event->kind], "broker", event->broker, "why", event->why);
    if (topic == NULL) return json;
    json_object_set_new(json, "topic", json_string(topic->name.data));
    json_object_set_new(json, "partition", json_integer(event->partition));
    json_object_set_new(json, "leader_epoch", json_integer(event->leader_epoch));
    return json;
}

json_t *http_history_json(http_history *history, const meta_topic *topic, int32_t partition,
                          size_t count) {
    json_t *events = json_array();
    pthread_mutex_lock(&history->mutex);
    for (size_t back = 1; back <= history->events.count && json_array_size(events) < count;
         back++) {
        const history_event *event =
            &history->events.items[(history->total - back) % HTTP_HISTORY_EVENTS_MAX];
        if (topic != NULL && (!tm_uuid_equal(event->topic, topic->id) ||
                              (partition >= 0 && event->partition != partition)))
            continue;
        const meta_topic *known =
            event->partition >= 0 ? meta_image_topic_by_id(history->image, event->topic) : NULL;
        if (known != NULL || event->partition < 0)
            json_array_append_new(events, event_json(event, known));
    }
    pthread_mutex_unlock(&history->mutex);
    return events;
}

http_isr_changes http_history_isr_changes(http_history *history) {
    pthread_mutex_lock(&history->mutex);
    http_isr_changes changes = history->isr_changes;
    pthread_mutex_unlock(&history->mutex);
    return changes;
}
