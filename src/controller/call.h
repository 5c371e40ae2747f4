/* Requests that brokers forward to the controller. Each kind is one row of the table in call.c. */
#pragma once

#include "base/bytes.h"
#include "base/frame.h"

/* Kafka's API key, where there is one. */
typedef enum {
    CONTROLLER_CREATE_TOPICS = 19,
    CONTROLLER_DELETE_TOPICS = 20,
    CONTROLLER_CREATE_ACLS = 30,
    CONTROLLER_DELETE_ACLS = 31,
    CONTROLLER_ALTER_CONFIGS = 33,
    CONTROLLER_CREATE_PARTITIONS = 37,
    CONTROLLER_ELECT_LEADERS = 43,
    CONTROLLER_INCREMENTAL_ALTER_CONFIGS = 44,
    CONTROLLER_ALTER_REASSIGNMENTS = 45,
    CONTROLLER_LIST_REASSIGNMENTS = 46,
    CONTROLLER_ALTER_USERS = 51,
    CONTROLLER_ALTER_CLIENT_QUOTAS = 49,
    CONTROLLER_UNREGISTER_BROKER = 64,
    CONTROLLER_DESCRIBE_QUORUM = 55,
    /* Version 0, with an empty body. The response is wire_producer_ids_response. */
    CONTROLLER_PRODUCER_IDS = 1040,
    CONTROLLER_ALTER_VOTERS = 1120,
    CONTROLLER_DESCRIBE_PROTOCOL = 1130,
} controller_call_kind;

/* For one request. */
enum {
    CONTROLLER_REQUEST_BYTES_MAX = 4 << 20,
    CONTROLLER_CALL_TOPICS_MAX = 10000,
    CONTROLLER_CALL_PARTITIONS_MAX = 10000,
};

typedef struct {
    controller_call_kind kind;
    int16_t version;
    tm_bytes body;      /* The encoded request, without its header. */
    int32_t timeout_ms; /* Brought within 5 to 60 s. */
    /* The broker's own creation of a topic: a replication factor is lowered to the cluster's size.
     */
    bool fit_to_cluster;
} controller_request;

/* Appends the response in which every part of the request fails with that Kafka error. False, with
 * nothing appended, if the request does not decode. Safe on any thread. */
TM_MUST_USE bool controller_request_refuse(const controller_request *request, int16_t error_code,
                                           const char *message, tm_frame *response);
