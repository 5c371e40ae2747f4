/* The requests that both the random clients and the scenarios make, each for one partition. The
 * caller fills in the call's broker, version, timeout and reply. */
#pragma once

#include "sim/clients/client.h"
#include "wire/gen/alter_partition_reassignments.h"
#include "wire/gen/create_topics.h"
#include "wire/gen/delete_records.h"
#include "wire/gen/elect_leaders.h"
#include "wire/gen/fetch.h"
#include "wire/gen/init_producer_id.h"
#include "wire/gen/list_offsets.h"
#include "wire/gen/produce.h"

typedef struct {
    int64_t ticket;
    int32_t records;
    int16_t acks;
    int64_t producer_id; /* -1 without idempotence. */
    int32_t sequence;
    int32_t timeout_ms;
} sim_write;

enum { SIM_LATEST = -1, SIM_EARLIEST = -2 };

void sim_send_produce(const sim_route *route, sim_call call, const sim_write *write);
void sim_send_fetch(const sim_route *route, sim_call call, int64_t offset, int32_t max_wait_ms,
                    int32_t bytes_max);
void sim_send_list_offsets(const sim_route *route, sim_call call, int64_t timestamp);
void sim_send_elect_leaders(const sim_route *route, sim_call call, bool unclean);
void sim_send_delete_records(const sim_route *route, sim_call call, int64_t offset);
/* With no brokers, it cancels. */
void sim_send_reassignment(const sim_route *route, sim_call call, const int32_t *brokers,
                           int32_t count);
void sim_send_init_producer_id(sim_client *client, sim_call call);
void sim_send_create_topic(sim_client *client, sim_call call, const sim_topic_plan *plan);

/* The one partition's part of each response. */
const wire_produce_response_partition *sim_produce_answer(const void *response);
const wire_fetch_response_partition *sim_fetch_answer(const void *response);
const wire_list_offsets_response_partition *sim_list_offsets_answer(const void *response);
