#include "controller/open_call.h"
#include "wire/gen/acls.h"
#include "wire/gen/alter_configs.h"
#include "wire/gen/alter_partition_reassignments.h"
#include "wire/gen/alter_voters.h"
#include "wire/gen/client_quotas.h"
#include "wire/gen/create_partitions.h"
#include "wire/gen/create_topics.h"
#include "wire/gen/delete_topics.h"
#include "wire/gen/describe_protocol.h"
#include "wire/gen/describe_quorum.h"
#include "wire/gen/elect_leaders.h"
#include "wire/gen/incremental_alter_configs.h"
#include "wire/gen/list_partition_reassignments.h"
#include "wire/gen/producer_ids.h"
#include "wire/gen/unregister_broker.h"
#include "wire/gen/users.h"
#include "wire/wire.h"

enum { PRODUCER_ID_BLOCK = 1000, REWRITTEN_BYTES_MAX = 2 << 20 };

typedef struct controller_call_row {
    controller_call_kind kind;
    const wire_type *request, *response; /* No `request` for an empty one. */
    bool (*run)(controller *c, controller_call *call);
    void (*refuse)(controller_call *call, int16_t error_code, tm_str message);
} controller_call_row;

static bool producer_ids_run(controller *c, controller_call *call) {
    wire_producer_ids_response *response = call->response;
    response->first = c->image->next_producer_id;
    response->count = PRODUCER_ID_BLOCK;
    c->image->next_producer_id += PRODUCER_ID_BLOCK;
    return true;
}

static void producer_ids_refuse(controller_call *call, int16_t error_code,
                                tm_str message TM_UNUSED) {
    ((wire_producer_ids_response *)call->response)->error_code = error_code;
}

static const controller_call_row rows[] = {
    {CONTROLLER_CREATE_TOPICS, &wire_create_topics_request_type, &wire_create_topics_response_type,
     controller_create_topics_run, controller_create_topics_refuse},
    {CONTROLLER_DELETE_TOPICS, &wire_delete_topics_request_type, &wire_delete_topics_response_type,
     controller_delete_topics_run, controller_delete_topics_refuse},
    {CONTROLLER_CREATE_ACLS, &wire_create_acls_request_type, &wire_create_acls_response_type,
     controller_create_acls_run, controller_create_acls_refuse},
    {CONTROLLER_DELETE_ACLS, &wire_delete_acls_request_type, &wire_delete_acls_response_type,
     controller_delete_acls_run, controller_delete_acls_refuse},
    {CONTROLLER_ELECT_LEADERS, &wire_elect_leaders_request_type, &wire_elect_leaders_response_type,
     controller_elect_leaders_run, controller_elect_leaders_refuse},
    {CONTROLLER_ALTER_CONFIGS, &wire_alter_configs_request_type, &wire_alter_configs_response_type,
     controller_alter_configs_run, controller_alter_configs_refuse},
    {CONTROLLER_CREATE_PARTITIONS, &wire_create_partitions_request_type,
     &wire_create_partitions_response_type, controller_create_partitions_run,
     controller_create_partitions_refuse},
    {CONTROLLER_INCREMENTAL_ALTER_CONFIGS, &wire_incremental_alter_configs_request_type,
     &wire_incremental_alter_configs_response_type, controller_incremental_alter_configs_run,
     controller_incremental_alter_configs_refuse},
    {CONTROLLER_ALTER_REASSIGNMENTS, &wire_alter_partition_reassignments_request_type,
     &wire_alter_partition_reassignments_response_type, controller_alter_reassignments_run,
     controller_alter_reassignments_refuse},
    {CONTROLLER_LIST_REASSIGNMENTS, &wire_list_partition_reassignments_request_type,
     &wire_list_partition_reassignments_response_type, controller_list_reassignments_run,
     controller_list_reassignments_refuse},
    {CONTROLLER_ALTER_USERS, &wire_alter_user_scram_credentials_request_type,
     &wire_alter_user_scram_credentials_response_type, controller_alter_users_run,
     controller_alter_users_refuse},
    {CONTROLLER_ALTER_CLIENT_QUOTAS, &wire_alter_client_quotas_request_type,
     &wire_alter_client_quotas_response_type, controller_alter_quotas_run,
     controller_alter_quotas_refuse},
    {CONTROLLER_UNREGISTER_BROKER, &wire_unregister_broker_request_type,
     &wire_unregister_broker_response_type, controller_unregister_broker_run,
     controller_unregister_broker_refuse},
    {CONTROLLER_PRODUCER_IDS, NULL, &wire_producer_ids_response_type, producer_ids_run,
     producer_ids_refuse},
    {CONTROLLER_DESCRIBE_QUORUM, &wire_describe_quorum_request_type,
     &wire_describe_quorum_response_type, controller_describe_quorum_run,
     controller_describe_quorum_refuse},
    {CONTROLLER_ALTER_VOTERS, &wire_alter_voters_request_type, &wire_alter_voters_response_type,
     controller_alter_voters_run, controller_alter_voters_refuse},
    {CONTROLLER_DESCRIBE_PROTOCOL, NULL, &wire_describe_protocol_response_type,
     controller_describe_protocol_run, controller_describe_protocol_refuse},
};

/* The request's strings point into `body`. */
static bool decode(controller_call *call, int kind, tm_bytes body) {
    TM_EACH (row, rows, TM_COUNT(rows)) {
        if ((int)row->kind == kind) call->row = row;
    }
    const controller_call_row *row = call->row;
    if (row == NULL || call->version < row->response->version_min ||
        call->version > row->response->version_max) {
        return false;
    }
    call->response = wire_new(&call->arena, row->response, 1);
    if (row->request == NULL) return true;
    call->request = wire_new(&call->arena, row->request, 1);
    tm_error err;
    return wire_decode(row->request, call->version, body, &call->arena, call->request, &err) ==
           TM_OK;
}

controller_call *controller_call_open(const wire_controller_call *message, int64_t now_ms) {
    if (message->body.size > CONTROLLER_REQUEST_BYTES_MAX) return NULL;
    controller_call *call = TM_NEW(controller_call);
    *call = (controller_call){
        .id = message->id,
        .version = message->version,
        .fit_to_cluster = message->fit_to_cluster,
        .repeated_since = message->repeated_since,
        .started_ms = now_ms,
        .deadline_ms = now_ms + message->timeout_ms,
        .size = message->body.size,
    };
    tm_bytes body = {tm_arena_copy(&call->arena, message->body.data, call->size), call->size};
    if (decode(call, message->kind, body)) return call;
    controller_call_free(call);
    return NULL;
}

bool controller_call_run(controller *c, controller_call *call, tm_frame *response) {
    bool done = call->row->run(c, call);
    call->runs++;
    if (done) wire_encode(call->row->response, call->version, call->response, response);
    return done;
}

void controller_call_free(controller_call *call) {
    tm_arena_free(&call->arena);
    free(call);
}

bool controller_request_refuse(const controller_request *request, int16_t error_code,
                               const char *message, tm_frame *response) {
    controller_call call = {.version = request->version};
    bool decoded = decode(&call, (int)request->kind, request->body);
    if (decoded) {
        call.row->refuse(&call, error_code, tm_str_of(message));
        wire_encode(call.row->response, call.version, call.response, response);
    }
    tm_arena_free(&call.arena);
    return decoded;
}

tm_rc controller_call_rewrite(controller_call *call, config_pairs configs, tm_error *err) {
    size_t bytes = call->rewritten_bytes + config_pairs_bytes(configs);
    if (bytes > REWRITTEN_BYTES_MAX) {
        return tm_fail(err, TM_LIMIT,
                       "One request may change topics with at most %d MiB of settings in all.",
                       REWRITTEN_BYTES_MAX >> 20);
    }
    call->rewritten_bytes = bytes;
    return TM_OK;
}
