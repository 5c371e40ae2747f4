/* A forwarded request while the controller works on it. */
#pragma once

#include "controller/call.h"
#include "controller/state.h"
#include "wire/gen/controller.h"

typedef struct controller_call {
    const struct controller_call_row *row;
    int64_t id;
    int16_t version;
    bool fit_to_cluster;
    int64_t repeated_since; /* The sender's index when it first asked, or -1 if this is that. */
    int64_t started_ms, deadline_ms;
    size_t size;              /* Of the encoded request. */
    size_t rewritten_bytes;   /* Of the settings of the topics that it has changed. */
    int32_t runs;             /* Before this one. */
    void *request, *response; /* The kind's wire structs. */
    tm_arena arena;
    struct controller_service *service; /* Only for the calls about the quorum itself. */
    int64_t obstructed_since_ms;
    struct controller_call *prev, *next; /* The owner's. */
} controller_call;

/* Copies the message. NULL if its request does not decode. */
controller_call *controller_call_open(const wire_controller_call *message, int64_t now_ms);
/* True, with the response appended, when it is decided. Otherwise run it again later. */
bool controller_call_run(controller *c, controller_call *call, tm_frame *response);
void controller_call_free(controller_call *call);

/* The rows of the table. A `run` returns whether the response is complete, which it is at the
 * deadline; a `refuse` fails every part of the request. */
bool controller_create_topics_run(controller *c, controller_call *call);
void controller_create_topics_refuse(controller_call *call, int16_t error_code, tm_str message);
bool controller_delete_topics_run(controller *c, controller_call *call);
void controller_delete_topics_refuse(controller_call *call, int16_t error_code, tm_str message);
bool controller_create_acls_run(controller *c, controller_call *call);
void controller_create_acls_refuse(controller_call *call, int16_t error_code, tm_str message);
bool controller_delete_acls_run(controller *c, controller_call *call);
void controller_delete_acls_refuse(controller_call *call, int16_t error_code, tm_str message);
bool controller_elect_leaders_run(controller *c, controller_call *call);
void controller_elect_leaders_refuse(controller_call *call, int16_t error_code, tm_str message);
bool controller_describe_quorum_run(controller *c, controller_call *call);
void controller_describe_quorum_refuse(controller_call *call, int16_t error_code, tm_str message);
bool controller_alter_voters_run(controller *c, controller_call *call);
void controller_alter_voters_refuse(controller_call *call, int16_t error_code, tm_str message);
bool controller_describe_protocol_run(controller *c, controller_call *call);
void controller_describe_protocol_refuse(controller_call *call, int16_t error_code, tm_str message);
bool controller_alter_configs_run(controller *c, controller_call *call);
void controller_alter_configs_refuse(controller_call *call, int16_t error_code, tm_str message);
bool controller_create_partitions_run(controller *c, controller_call *call);
void controller_create_partitions_refuse(controller_call *call, int16_t error_code, tm_str message);
bool controller_incremental_alter_configs_run(controller *c, controller_call *call);
void controller_incremental_alter_configs_refuse(controller_call *call, int16_t error_code,
                                                 tm_str message);
bool controller_alter_reassignments_run(controller *c, controller_call *call);
void controller_alter_reassignments_refuse(controller_call *call, int16_t error_code,
                                           tm_str message);
bool controller_list_reassignments_run(controller *c, controller_call *call);
void controller_list_reassignments_refuse(controller_call *call, int16_t error_code,
                                          tm_str message);
bool controller_alter_users_run(controller *c, controller_call *call);
void controller_alter_users_refuse(controller_call *call, int16_t error_code, tm_str message);
bool controller_alter_quotas_run(controller *c, controller_call *call);
void controller_alter_quotas_refuse(controller_call *call, int16_t error_code, tm_str message);
bool controller_unregister_broker_run(controller *c, controller_call *call);
void controller_unregister_broker_refuse(controller_call *call, int16_t error_code, tm_str message);

/* Sets the error of a part of the response, and is false. */
#define CONTROLLER_REFUSE(call, part, code, ...)                                                   \
    ((part)->error_code = (code),                                                                  \
     (part)->error_message = tm_arena_format(&(call)->arena, __VA_ARGS__), false)

/* Any change to a topic puts all of its settings into the entry, so a call may change only so many.
 * A failure is POLICY_VIOLATION. */
TM_MUST_USE tm_rc controller_call_rewrite(controller_call *call, config_pairs configs,
                                          tm_error *err);
