/* ListOffsets: where a leader's log starts and ends, and where a time lies in it. */
#include "wire/gen/list_offsets.h"
#include "server/api/table.h"
#include "server/api/target.h"
#include "server/connection.h"

/* A search by time decompresses a batch, so a request's searches take turns of this length. */
enum { TURN_US = 10 * 1000 };

typedef struct {
    tm_str topic;
    const wire_list_offsets_request_partition *wanted;
    wire_list_offsets_response_partition *answer;
} offset_lookup;

typedef struct {
    wire_list_offsets_response response;
    offset_lookup *lookups;
    size_t count, done;
    server_inflation_place place;
} progress;

static int compare_lookups(const void *left, const void *right) {
    const offset_lookup *a = left;
    const offset_lookup *b = right;
    int order = tm_str_compare(a->topic, b->topic);
    return order != 0 ? order
                      : (a->answer->partition_index > b->answer->partition_index) -
                            (a->answer->partition_index < b->answer->partition_index);
}

/* A partition that is named twice is refused, as in Kafka, which also bounds a request's work. */
static bool is_repeated(const progress *p, size_t at) {
    const offset_lookup *lookup = &p->lookups[at];
    return (at > 0 && compare_lookups(lookup, lookup - 1) == 0) ||
           (at + 1 < p->count && compare_lookups(lookup, lookup + 1) == 0);
}

static wire_error find_offset(server_request *request, size_t at, log_record_time *found) {
    const wire_list_offsets_request *body = request->body;
    const progress *p = request->state;
    const wire_list_offsets_request_partition *wanted = p->lookups[at].wanted;
    const meta_topic *topic = meta_image_topic(request->lane->image, p->lookups[at].topic);
    int16_t version = request->header.version;
    api_target target;
    if (!api_is_isolation_level(body->isolation_level) || (topic != NULL && is_repeated(p, at)))
        return WIRE_INVALID_REQUEST;
    if (wanted->timestamp < (version >= 7 ? NODE_LARGEST_TIME : NODE_EARLIEST_TIME))
        return WIRE_UNSUPPORTED_VERSION;
    wire_error error = api_find_target(request, topic, wanted->partition_index, &target);
    if (error != WIRE_NONE) return error;
    error = node_partition_find_offset(target.replica, request->lane->loop,
                                       wanted->current_leader_epoch, wanted->timestamp,
                                       body->isolation_level == API_READ_COMMITTED, found);
    return error == WIRE_OFFSET_NOT_AVAILABLE && version < 5 ? WIRE_LEADER_NOT_AVAILABLE : error;
}

static void look_up_next(server_request *request) {
    progress *p = request->state;
    wire_list_offsets_response_partition *answer = p->lookups[p->done].answer;
    log_record_time found;
    wire_error error = find_offset(request, p->done++, &found);
    answer->error_code = (int16_t)error;
    if (error != WIRE_NONE) return;
    answer->timestamp = found.timestamp;
    answer->offset = found.offset;
    answer->leader_epoch = found.epoch;
}

static bool is_search(const offset_lookup *lookup) {
    int64_t timestamp = lookup->wanted->timestamp;
    return timestamp != NODE_LATEST_TIME && timestamp != NODE_EARLIEST_TIME;
}

static void leave_queue(server_request *request) {
    progress *p = request->state;
    server_inflation_queue(&request->connection->lane->inflation, &p->place, false);
}

static void go_on(server_request *request) {
    progress *p = request->state;
    server_inflation *inflation = &request->connection->lane->inflation;
    tm_loop *loop = request->lane->loop;
    while (p->done < p->count && !is_search(&p->lookups[p->done])) look_up_next(request);
    int64_t began_us = tm_loop_now_us(loop);
    if (p->done < p->count && server_inflation_has_turn(inflation, &p->place, began_us)) {
        while (p->done < p->count && tm_loop_now_us(loop) - began_us < TURN_US)
            look_up_next(request);
        server_inflation_charge(inflation, loop, began_us);
        leave_queue(request);
    }
    if (p->done == p->count) {
        server_respond(request, &p->response);
        return;
    }
    server_inflation_queue(inflation, &p->place, true);
    server_wait_until(request, server_inflation_due_ms(inflation, loop), go_on);
}

void api_list_offsets(server_request *request) {
    const wire_list_offsets_request *body = request->body;
    tm_arena *arena = &request->arena;
    progress *p = request->state = TM_ARENA_NEW(arena, progress, 1);
    wire_list_offsets_response *response = &p->response;
    size_t count = 0;
    TM_EACH (topic, body->topics, body->topics_count) count += (size_t)topic->partitions_count;
    p->lookups = TM_ARENA_NEW(arena, offset_lookup, count);
    response->topics = WIRE_NEW(arena, wire_list_offsets_response_topic, body->topics_count);
    TM_EACH (topic, body->topics, body->topics_count) {
        wire_list_offsets_response_topic *answers = &response->topics[response->topics_count++];
        bool may = api_may(request, ACL_TOPIC, topic->name);
        answers->name = topic->name;
        answers->partitions =
            WIRE_NEW(arena, wire_list_offsets_response_partition, topic->partitions_count);
        TM_EACH (wanted, topic->partitions, topic->partitions_count) {
            wire_list_offsets_response_partition *answer =
                &answers->partitions[answers->partitions_count++];
            answer->partition_index = wanted->partition_index;
            answer->error_code = WIRE_TOPIC_AUTHORIZATION_FAILED;
            if (may) p->lookups[p->count++] = (offset_lookup){topic->name, wanted, answer};
        }
    }
    qsort(p->lookups, p->count, sizeof *p->lookups, compare_lookups);
    request->release = leave_queue;
    go_on(request);
}
