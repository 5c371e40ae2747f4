/* How Kafka's transactions tool aborts a transaction in one partition. Coordinators send errands
 * instead, so a commit marker from here could only break a transaction's atomicity. */
#include "node/partition.h"
#include "server/api/table.h"
#include "server/connection.h"
#include "server/txn/chore.h"
#include "server/txn/service.h"

enum { MARKERS_MAX = 1000 };

typedef struct {
    server_request *request;
    wire_written_txn_marker_partition *answer;
    txn_chore *chore;
} open_marker;

typedef struct {
    wire_write_txn_markers_response response;
    open_marker markers[MARKERS_MAX];
    size_t count, unanswered;
} progress;

static void cancel_chores(server_request *request) {
    progress *p = request->state;
    TM_EACH (marker, p->markers, p->count) {
        if (marker->chore != NULL) txn_chore_cancel(marker->chore);
    }
}

static void on_written(void *context, wire_error error, int64_t serial TM_UNUSED) {
    open_marker *marker = context;
    progress *p = marker->request->state;
    if (error == WIRE_NOT_COORDINATOR || error == WIRE_COORDINATOR_NOT_AVAILABLE ||
        error == WIRE_COORDINATOR_LOAD_IN_PROGRESS) {
        error = WIRE_NOT_LEADER_OR_FOLLOWER;
    }
    marker->chore = NULL;
    marker->answer->error_code = (int16_t)error;
    if (--p->unanswered == 0) server_respond(marker->request, &p->response);
}

static wire_error start(server_request *request, const wire_writable_txn_marker *wanted,
                        tm_str topic, wire_written_txn_marker_partition *answer) {
    progress *p = request->state;
    const meta_image *image = request->lane->image;
    if (!txn_partition_exists(image, topic, answer->partition_index)) {
        return WIRE_UNKNOWN_TOPIC_OR_PARTITION;
    }
    if (wanted->transaction_result || wanted->producer_id < 0 || wanted->producer_epoch < 0 ||
        p->count == MARKERS_MAX) {
        return WIRE_INVALID_REQUEST;
    }
    wire_txn_errand message = {.kind = TXN_ERRAND_ABORT,
                               .topic = topic,
                               .partition = answer->partition_index,
                               .producer_id = wanted->producer_id,
                               .producer_epoch = wanted->producer_epoch,
                               .topic_id = meta_image_topic(image, topic)->id,
                               .leader_epoch = NODE_ANY_EPOCH,
                               .coordinator_epoch = wanted->coordinator_epoch};
    open_marker *marker = &p->markers[p->count++];
    *marker = (open_marker){request, answer};
    marker->chore = txn_chore_start(request->connection->lane->shared->txn, request->lane, &message,
                                    on_written, marker);
    p->unanswered++;
    return WIRE_NONE;
}

/* With a refusal, it starts nothing. */
static void write_all(server_request *request, wire_error refusal) {
    const wire_write_txn_markers_request *body = request->body;
    tm_arena *arena = &request->arena;
    progress *p = request->state = TM_ARENA_NEW(arena, progress, 1);
    request->release = cancel_chores;
    __auto_type written = COORD_NEW_ARRAY(arena, p->response.markers, body->markers_count);
    TM_EACH (wanted, body->markers, body->markers_count) {
        written->producer_id = wanted->producer_id;
        __auto_type result = COORD_NEW_ARRAY(arena, written->topics, wanted->topics_count);
        TM_EACH (topic, wanted->topics, wanted->topics_count) {
            result->name = topic->name;
            __auto_type answer =
                COORD_NEW_ARRAY(arena, result->partitions, topic->partition_indexes_count);
            TM_EACH (index, topic->partition_indexes, topic->partition_indexes_count) {
                answer->partition_index = *index;
                answer->error_code =
                    (int16_t)(refusal != WIRE_NONE ? refusal
                                                   : start(request, wanted, topic->name, answer));
                answer++;
            }
            result++;
        }
        written++;
    }
    if (p->unanswered == 0) server_respond(request, &p->response);
}

void api_write_txn_markers(server_request *request) {
    write_all(request, WIRE_NONE);
}

void api_refuse_txn_markers(server_request *request, wire_error error) {
    write_all(request, error);
}
