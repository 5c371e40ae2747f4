/* The whole cluster on one page: this node's metadata, with the traffic that each broker reports.
 */
#include "admin/text.h"
#include "config/address.h"
#include "http/site.h"
#include "wire/gen/describe_usage.h"

enum { USAGE_MS = 600 };

typedef struct {
    int64_t bytes_in, records_in, bytes_out, size_bytes;
    bool known;
} traffic;

typedef struct {
    int32_t partitions, under_replicated, under_min_isr, offline;
} health;

typedef struct {
    const meta_topic *topic;
    traffic traffic;
    health health;
    int32_t replication_factor;
} topic_row;

typedef struct {
    const meta_broker *broker;
    traffic traffic;
    int64_t disk_free_bytes;
    int32_t leaders, replicas;
} broker_row;

typedef struct {
    topic_row *topics; /* In order of name, and brokers of id. */
    broker_row *brokers;
    size_t topic_count, broker_count;
} summary;

static int compare_broker(const void *id, const void *row) {
    int32_t wanted = *(const int32_t *)id;
    int32_t found = ((const broker_row *)row)->broker->id;
    return (wanted > found) - (wanted < found);
}

static int compare_name(const void *name, const void *row) {
    return tm_str_compare(*(const tm_str *)name, ((const topic_row *)row)->topic->name);
}

static int compare_topics(const void *row, const void *other) {
    return compare_name(&((const topic_row *)row)->topic->name, other);
}

static broker_row *find_broker(const summary *s, int32_t id) {
    return bsearch(&id, s->brokers, s->broker_count, sizeof *s->brokers, compare_broker);
}

static void count_partition(summary *s, topic_row *row, const meta_partition *partition) {
    row->health.partitions++;
    row->health.offline += partition->leader == META_NO_BROKER;
    row->health.under_replicated += meta_slots_count(partition->isr) < partition->replica_count;
    row->replication_factor = (int32_t)tm_max(row->replication_factor, partition->replica_count);
    TM_EACH (replica, partition->replicas, partition->replica_count) {
        broker_row *holder = find_broker(s, replica->broker);
        if (holder == NULL) continue;
        holder->replicas++;
        holder->leaders += replica->broker == partition->leader;
    }
}

static summary from_image(const meta_image *image, tm_arena *arena) {
    summary s = {TM_ARENA_NEW(arena, topic_row, image->topic_count),
                 TM_ARENA_NEW(arena, broker_row, image->broker_count)};
    TM_EACH (broker, image->brokers, image->broker_count)
        s.brokers[s.broker_count++] = (broker_row){*broker, .disk_free_bytes = -1};
    for (const meta_topic *topic = NULL; (topic = meta_image_next_topic(image, topic)) != NULL;) {
        topic_row *row = &s.topics[s.topic_count++];
        row->topic = topic;
        for (int32_t index = 0; index < topic->partition_count; index++)
            count_partition(&s, row, meta_topic_partition(topic, index));
    }
    qsort(s.topics, s.topic_count, sizeof *s.topics, compare_topics);
    return s;
}

static void add_traffic(traffic *sum, const wire_describe_usage_response_topic *part) {
    *sum = (traffic){sum->bytes_in + part->bytes_in, sum->records_in + part->records_in,
                     sum->bytes_out + part->bytes_out, sum->size_bytes + part->size_bytes, true};
}

static void take_usage(summary *s, broker_row *broker, const wire_describe_usage_response *usage) {
    broker->traffic.known = true;
    broker->disk_free_bytes = usage->disk_free_bytes;
    TM_EACH (part, usage->topics, usage->topics_count) {
        add_traffic(&broker->traffic, part);
        topic_row *row =
            bsearch(&part->name, s->topics, s->topic_count, sizeof *s->topics, compare_name);
        if (row == NULL) continue;
        add_traffic(&row->traffic, part);
        row->health.under_min_isr += part->under_min_isr;
    }
}

static void ask_brokers(summary *s, admin_client *admin) {
    static const wire_describe_usage_request request;
    admin_exchange exchange = {TM_ARENA_NEW(admin->arena, admin_call, s->broker_count), 0,
                               admin_now_ms() + USAGE_MS};
    TM_EACH (row, s->brokers, s->broker_count) {
        if (!row->broker->fenced)
            exchange.calls[exchange.count++] =
                (admin_call){http_address_of(row->broker), &wire_describe_usage_api, 0, &request};
    }
    admin_exchange_run(&exchange, admin->loop, admin->arena);
    TM_EACH (call, exchange.calls, exchange.count) {
        if (call->state == ADMIN_CALL_ANSWERED)
            take_usage(s, find_broker(s, call->to.id), call->response);
    }
}

static json_t *with_traffic(json_t *json, traffic t) {
    if (!t.known) t = (traffic){-1, -1, -1, -1};
    json_object_set_new(json, "bytes_in", admin_json_offset(t.bytes_in));
    json_object_set_new(json, "records_in", admin_json_offset(t.records_in));
    json_object_set_new(json, "bytes_out", admin_json_offset(t.bytes_out));
    json_object_set_new(json, "size_bytes", admin_json_offset(t.size_bytes));
    return json;
}

static json_t *with_health(json_t *json, health h) {
    json_object_set_new(json, "partitions", json_integer(h.partitions));
    json_object_set_new(json, "under_replicated", json_integer(h.under_replicated));
    json_object_set_new(json, "under_min_isr", json_integer(h.under_min_isr));
    json_object_set_new(json, "offline", json_integer(h.offline));
    return json;
}

static const char *state_of(const meta_broker *broker) {
    if (broker->fenced) return "down";
    if (broker->stopping) return "stopping";
    return broker->storage_full ? "disk-full" : "up";
}

static json_t *broker_json(const broker_row *row, tm_arena *arena) {
    const meta_broker *broker = row->broker;
    const char *address =
        config_address_format(arena, broker->listeners->host, broker->listeners->port);
    /* clang-format off */
    return with_traffic(json_pack("{si so so ss sb si si so}",
        "id", broker->id,
        "address", admin_json_text(tm_str_of(address)),
        "rack", admin_json_text(tm_str_of(broker->rack)),
        "state", state_of(broker),
        "answered", row->traffic.known,
        "leaders", row->leaders,
        "replicas", row->replicas,
        "disk_free_bytes", admin_json_offset(row->disk_free_bytes)), row->traffic);
    /* clang-format on */
}

json_t *http_cluster_summary(http_request *request, admin_client *admin) {
    json_int_t now_ms = admin_wall_us() / 1000;
    summary s = from_image(request->image, &request->arena);
    ask_brokers(&s, admin);
    json_t *brokers = json_array();
    json_t *topics = json_array();
    health all = {0};
    TM_EACH (row, s.brokers, s.broker_count)
        json_array_append_new(brokers, broker_json(row, &request->arena));
    TM_EACH (row, s.topics, s.topic_count) {
        json_t *json = json_pack("{ss si}", "name", row->topic->name.data, "replication_factor",
                                 row->replication_factor);
        json_array_append_new(topics, with_traffic(with_health(json, row->health), row->traffic));
        all.partitions += row->health.partitions;
        all.under_replicated += row->health.under_replicated;
        all.under_min_isr += row->health.under_min_isr;
        all.offline += row->health.offline;
    }
    /* clang-format off */
    return with_health(json_pack("{sI si ss so so so}",
        "time_ms", now_ms,
        "node", request->site->node.config->node_id,
        "cluster_id", tm_uuid_format(request->image->cluster_id).text,
        "controller", admin_json_offset(request->controller_id),
        "brokers", brokers,
        "topics", topics), all);
    /* clang-format on */
}
