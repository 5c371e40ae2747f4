/* AlterPartitionReassignments. It answers once the wish is committed, not once it is met. */
#include "controller/assignment.h"
#include "controller/move.h"
#include "controller/open_call.h"
#include "wire/gen/alter_partition_reassignments.h"
#include "wire/wire.h"

typedef wire_alter_partition_reassignments_request request;
typedef wire_alter_partition_reassignments_response response;

typedef struct {
    controller *c;
    controller_call *call;
    const wire_alter_partition_reassignments_request_partition *wish;
    wire_alter_partition_reassignments_response_partition *result;
    const meta_topic *topic;
    const meta_partition *partition;
} change;

#define REFUSE(m, ...) CONTROLLER_REFUSE((m)->call, (m)->result, __VA_ARGS__)

static bool move_to(change *m, const controller_replicas *target, controller_note_kind kind) {
    controller *c = m->c;
    controller_replicas from = controller_move_target(m->partition);
    if (memcmp(&from, target, sizeof from) == 0) return true;
    meta_partition next;
    tm_error err;
    if (!controller_move_plan(m->partition, target, &next)) {
        return REFUSE(
            m, WIRE_INVALID_REPLICA_ASSIGNMENT,
            "The old and the new replicas together may be at most %d; move fewer at once.",
            META_REPLICAS_MAX);
    }
    int32_t added = next.replica_count - m->partition->replica_count;
    if (controller_check_room(c, 0, added, 0, &err) != TM_OK)
        return REFUSE(m, WIRE_POLICY_VIOLATION, "%s", err.message);
    controller_slots_text was = controller_replicas_format(&from);
    controller_slots_text will_be = controller_replicas_format(target);
    int32_t index = m->wish->partition_index;
    controller_note_topic(&c->notes, kind, m->topic, index, &next, "to %s instead of %s",
                          will_be.text, was.text);
    controller_change_partition(c, (controller_partition_id){m->topic->id, index}, next);
    return true;
}

static bool cancel(change *m) {
    const meta_partition *partition = m->partition;
    if (!meta_partition_is_moving(partition)) {
        return m->call->repeated_since >= 0 || /* The first attempt may have done it. */
               REFUSE(m, WIRE_NO_REASSIGNMENT_IN_PROGRESS,
                      "The partition is not being reassigned.");
    }
    if ((partition->isr & ~partition->move.adding) == 0) {
        return REFUSE(m, WIRE_INVALID_REPLICA_ASSIGNMENT,
                      "The reassignment cannot be cancelled: none of the old replicas is in sync.");
    }
    controller_replicas origin = controller_move_origin(partition);
    return move_to(m, &origin, NOTE_MOVE_CANCELLED);
}

static bool check_factor(change *m, int32_t factor) {
    int32_t present = controller_move_target(m->partition).count;
    if (factor != present &&
        !((const request *)m->call->request)->allow_replication_factor_change) {
        return REFUSE(
            m, WIRE_INVALID_REPLICATION_FACTOR,
            "The replication factor would change from %d to %d, which the request forbids.",
            present, factor);
    }
    int32_t acks =
        config_topic_resolve(&(config_topic){0}, m->topic->configs, m->topic->config_count)
            .quorum_required_acks;
    return acks <= factor ||
           REFUSE(m, WIRE_INVALID_REPLICATION_FACTOR,
                  "The replication factor would be %d, below the topic's quorum.required.acks, %d.",
                  factor, acks);
}

static bool decide(change *m, tm_str name) {
    const meta_image *image = m->c->image;
    int32_t index = m->wish->partition_index, count = m->wish->replicas_count;
    m->topic = meta_image_topic(image, name);
    if (m->topic == NULL)
        return REFUSE(m, WIRE_UNKNOWN_TOPIC_OR_PARTITION, "No topic has this name.");
    m->partition = meta_topic_partition(m->topic, index);
    if (m->partition == NULL) {
        return REFUSE(m, WIRE_UNKNOWN_TOPIC_OR_PARTITION,
                      "The topic has partitions 0 to %d, so not %d.", m->topic->partition_count - 1,
                      index);
    }
    if (count < 0) return cancel(m);
    tm_error err;
    if (controller_check_replicas(image, index, m->wish->replicas, count, &err) != TM_OK)
        return REFUSE(m, WIRE_INVALID_REPLICA_ASSIGNMENT, "%s", err.message);
    controller_replicas target = {.count = count};
    memcpy(target.brokers, m->wish->replicas, (size_t)count * sizeof *target.brokers);
    return check_factor(m, count) && move_to(m, &target, NOTE_MOVE_STARTED);
}

/* Gives the response one item for each of the request's. */
static void list_partitions(controller_call *call, int16_t error_code, tm_str message) {
    const request *asked = call->request;
    response *answer = call->response;
    answer->allow_replication_factor_change = asked->allow_replication_factor_change;
    answer->error_code = error_code;
    answer->error_message = message;
    answer->responses = WIRE_NEW(&call->arena, wire_alter_partition_reassignments_response_topic,
                                 asked->topics_count);
    TM_EACH (topic, asked->topics, asked->topics_count) {
        wire_alter_partition_reassignments_response_topic *out =
            &answer->responses[answer->responses_count++];
        out->name = topic->name;
        out->partitions =
            WIRE_NEW(&call->arena, wire_alter_partition_reassignments_response_partition,
                     topic->partitions_count);
        TM_EACH (wish, topic->partitions, topic->partitions_count) {
            out->partitions[out->partitions_count++] =
                (wire_alter_partition_reassignments_response_partition){wish->partition_index,
                                                                        error_code, message};
        }
    }
}

bool controller_alter_reassignments_run(controller *c, controller_call *call) {
    const request *asked = call->request;
    response *answer = call->response;
    int64_t count = 0;
    TM_EACH (topic, asked->topics, asked->topics_count) count += topic->partitions_count;
    if (count > META_PARTITIONS_MAX) {
        list_partitions(call, WIRE_POLICY_VIOLATION,
                        tm_str_of("The request names more partitions than a cluster may have."));
        return true;
    }
    list_partitions(call, WIRE_NONE, (tm_str){0});
    for (int32_t t = 0; t < asked->topics_count; t++) {
        for (int32_t p = 0; p < asked->topics[t].partitions_count; p++) {
            change m = {c, call, &asked->topics[t].partitions[p],
                        &answer->responses[t].partitions[p]};
            (void)decide(&m, asked->topics[t].name);
        }
    }
    return true;
}

void controller_alter_reassignments_refuse(controller_call *call, int16_t error_code,
                                           tm_str message) {
    list_partitions(call, error_code, message);
}
