/* DescribeTopicPartitions: topics in order of name, a page of partitions at a time. */
#include "wire/gen/describe_topic_partitions.h"

#include "meta/topic_name.h"
#include "server/api/table.h"
#include "server/api/target.h"

enum { PAGE_PARTITIONS_MAX = 2000 };

typedef struct {
    server_request *request;
    wire_topic_partitions_cursor from;
    int32_t room;
    wire_describe_topic_partitions_response response;
} topic_page;

static int compare_wanted(const void *a, const void *b) {
    return tm_str_compare(((const wire_describe_topic_partitions_wanted *)a)->name,
                          ((const wire_describe_topic_partitions_wanted *)b)->name);
}

static void describe_partition(server_request *request, const meta_partition *state,
                               wire_describe_topic_partitions_partition *out) {
    int32_t count = state->replica_count;
    out->replica_nodes = TM_ARENA_NEW(&request->arena, int32_t, 4 * count);
    out->isr_nodes = out->replica_nodes + count;
    out->eligible_leader_replicas = out->isr_nodes + count;
    out->offline_replicas = out->eligible_leader_replicas + count;
    out->eligible_leader_replicas_count = out->last_known_elr_count = 0;
    out->leader_id = META_NO_BROKER;
    out->leader_epoch = state->leader_epoch;
    for (int slot = 0; slot < count; slot++) {
        int32_t id = state->replicas[slot].broker;
        out->replica_nodes[out->replica_nodes_count++] = id;
        if (meta_slots_have(state->isr, slot)) out->isr_nodes[out->isr_nodes_count++] = id;
        if (meta_slots_have(state->elr, slot))
            out->eligible_leader_replicas[out->eligible_leader_replicas_count++] = id;
        if (api_broker_address(request, meta_image_broker(request->lane->image, id)) == NULL) {
            out->offline_replicas[out->offline_replicas_count++] = id;
        } else if (id == state->leader) {
            out->leader_id = id;
        }
    }
}

static wire_describe_topic_partitions_topic *add_entry(topic_page *page, tm_str name,
                                                       wire_error error) {
    wire_describe_topic_partitions_topic *out =
        &page->response.topics[page->response.topics_count++];
    out->name = name;
    out->error_code = (int16_t)error;
    if (error != WIRE_INVALID_REQUEST && error != WIRE_TOPIC_AUTHORIZATION_FAILED)
        out->topic_authorized_operations =
            server_allowed_operations(page->request, ACL_TOPIC, name);
    return out;
}

static void end_before(topic_page *page, tm_str name, int32_t index) {
    wire_topic_partitions_cursor next = {name, index};
    page->response.next_cursor = tm_arena_copy(&page->request->arena, &next, sizeof next);
}

static void add_topic(topic_page *page, tm_str name, const meta_topic *topic) {
    tm_error err;
    if (tm_str_compare(name, page->from.topic_name) < 0) return;
    if (page->room == 0) {
        end_before(page, name, 0);
        return;
    }
    if (topic == NULL) {
        add_entry(page, name,
                  meta_topic_name_check(name, &err) == TM_OK ? WIRE_UNKNOWN_TOPIC_OR_PARTITION
                                                             : WIRE_INVALID_TOPIC_EXCEPTION);
        return;
    }
    wire_describe_topic_partitions_topic *out = add_entry(page, name, WIRE_NONE);
    out->topic_id = topic->id;
    out->is_internal = meta_topic_is_internal(name);
    int32_t index = tm_str_equal(name, page->from.topic_name) ? page->from.partition_index : 0;
    out->partitions_count = (int32_t)tm_min(tm_max(topic->partition_count - index, 0), page->room);
    out->partitions = WIRE_NEW(&page->request->arena, wire_describe_topic_partitions_partition,
                               out->partitions_count);
    TM_EACH (partition, out->partitions, out->partitions_count) {
        partition->partition_index = index;
        describe_partition(page->request, meta_topic_partition(topic, index++), partition);
    }
    page->room -= out->partitions_count;
    if (index < topic->partition_count) end_before(page, name, index);
}

static bool has_sound_cursor(const wire_describe_topic_partitions_request *body) {
    if (body->cursor == NULL) return true;
    bool is_wanted = body->topics_count == 0;
    TM_EACH (wanted, body->topics, body->topics_count)
        is_wanted |= tm_str_equal(wanted->name, body->cursor->topic_name);
    return is_wanted && body->cursor->partition_index >= 0;
}

static void fill(topic_page *page, wire_describe_topic_partitions_request *body) {
    const meta_image *image = page->request->lane->image;
    if (body->cursor != NULL) page->from = *body->cursor;
    if (body->topics_count == 0) {
        for (const meta_topic *topic = NULL;
             page->response.next_cursor == NULL &&
             (topic = meta_image_next_topic(image, topic)) != NULL;) {
            if (api_may_see(page->request, ACL_TOPIC, topic->name))
                add_topic(page, topic->name, topic);
        }
        return;
    }
    qsort(body->topics, (size_t)body->topics_count, sizeof *body->topics, compare_wanted);
    TM_EACH (wanted, body->topics, body->topics_count) {
        if (page->response.next_cursor != NULL) return;
        if (wanted != body->topics && compare_wanted(wanted - 1, wanted) == 0) continue;
        if (api_may(page->request, ACL_TOPIC, wanted->name)) {
            add_topic(page, wanted->name, meta_image_topic(image, wanted->name));
        } else if (tm_str_compare(wanted->name, page->from.topic_name) >= 0) {
            add_entry(page, wanted->name, WIRE_TOPIC_AUTHORIZATION_FAILED);
        }
    }
}

void api_describe_topic_partitions(server_request *request) {
    wire_describe_topic_partitions_request *body = request->body;
    topic_page page = {
        .request = request,
        .room = (int32_t)tm_max(1, tm_min(body->response_partition_limit, PAGE_PARTITIONS_MAX))};
    /* Only the cursor's topic can have no partition on the page. */
    page.response.topics = WIRE_NEW(&request->arena, wire_describe_topic_partitions_topic,
                                    body->topics_count > 0 ? body->topics_count : page.room + 1);
    if (has_sound_cursor(body)) {
        fill(&page, body);
    } else {
        TM_EACH (wanted, body->topics, body->topics_count)
            add_entry(&page, wanted->name, WIRE_INVALID_REQUEST);
    }
    server_respond(request, &page.response);
}
