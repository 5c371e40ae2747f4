#include "server/api/table.h"

#include "server/stats.h"
#include "wire/gen/alter_configs.h"
#include "wire/gen/alter_partition_reassignments.h"
#include "wire/gen/alter_voters.h"
#include "wire/gen/api_versions.h"
#include "wire/gen/consumer_group.h"
#include "wire/gen/create_partitions.h"
#include "wire/gen/create_topics.h"
#include "wire/gen/delete_records.h"
#include "wire/gen/delete_topics.h"
#include "wire/gen/describe_cluster.h"
#include "wire/gen/describe_configs.h"
#include "wire/gen/describe_log_dirs.h"
#include "wire/gen/describe_producers.h"
#include "wire/gen/describe_quorum.h"
#include "wire/gen/describe_replicas.h"
#include "wire/gen/describe_topic_partitions.h"
#include "wire/gen/describe_usage.h"
#include "wire/gen/elect_leaders.h"
#include "wire/gen/fetch.h"
#include "wire/gen/find_coordinator.h"
#include "wire/gen/group_admin.h"
#include "wire/gen/group_membership.h"
#include "wire/gen/group_offsets.h"
#include "wire/gen/incremental_alter_configs.h"
#include "wire/gen/init_producer_id.h"
#include "wire/gen/list_offsets.h"
#include "wire/gen/list_partition_reassignments.h"
#include "wire/gen/metadata.h"
#include "wire/gen/offset_for_leader_epoch.h"
#include "wire/gen/produce.h"
#include "wire/gen/transactions.h"
#include "wire/gen/unregister_broker.h"

enum { REPLICAS_WAIT_MS = 250 };

/* In order of key. */
static const api_spec specs[] = {
    /* librdkafka before 2.11.1 compresses only if it sees version 0, so Kafka 4 lists it too. */
    {&wire_produce_api, api_produce, .pipelined = true, .listed_from_zero = true},
    {&wire_fetch_api, api_fetch},
    {&wire_list_offsets_api, api_list_offsets, .needs_replicas = true},
    {&wire_metadata_api, api_metadata},
    {&wire_offset_commit_api, api_offset_commit},
    {&wire_offset_fetch_api, api_offset_fetch},
    {&wire_find_coordinator_api, api_find_coordinator},
    {&wire_join_group_api, api_join_group},
    {&wire_heartbeat_api, api_heartbeat},
    {&wire_leave_group_api, api_leave_group},
    {&wire_sync_group_api, api_sync_group},
    {&wire_describe_groups_api, api_describe_groups},
    {&wire_list_groups_api, api_list_groups},
    {&wire_api_versions_api, api_api_versions, .any_version = true},
    {&wire_create_topics_api, api_create_topics},
    {&wire_delete_topics_api, api_delete_topics},
    {&wire_delete_records_api, api_delete_records, .needs_replicas = true},
    {&wire_init_producer_id_api, api_init_producer_id},
    {&wire_offset_for_leader_epoch_api, api_offset_for_leader_epoch, .needs_replicas = true},
    {&wire_add_partitions_to_txn_api, api_add_partitions_to_txn},
    {&wire_add_offsets_to_txn_api, api_add_offsets_to_txn},
    {&wire_end_txn_api, api_end_txn},
    {&wire_write_txn_markers_api, api_write_txn_markers, .needs_replicas = true},
    {&wire_txn_offset_commit_api, api_txn_offset_commit, .needs_replicas = true},
    {&wire_describe_configs_api, api_describe_configs},
    {&wire_alter_configs_api, api_alter_configs},
    {&wire_describe_log_dirs_api, api_describe_log_dirs, .needs_replicas = true},
    {&wire_create_partitions_api, api_create_partitions},
    {&wire_delete_groups_api, api_delete_groups},
    {&wire_elect_leaders_api, api_elect_leaders},
    {&wire_incremental_alter_configs_api, api_incremental_alter_configs},
    {&wire_alter_partition_reassignments_api, api_alter_reassignments},
    {&wire_list_partition_reassignments_api, api_list_reassignments},
    {&wire_offset_delete_api, api_offset_delete},
    {&wire_describe_quorum_api, api_describe_quorum},
    {&wire_describe_cluster_api, api_describe_cluster},
    {&wire_describe_producers_api, api_describe_producers, .needs_replicas = true},
    {&wire_unregister_broker_api, api_unregister_broker},
    {&wire_describe_transactions_api, api_describe_transactions},
    {&wire_list_transactions_api, api_list_transactions},
    {&wire_consumer_group_heartbeat_api, api_consumer_group_heartbeat},
    {&wire_consumer_group_describe_api, api_consumer_group_describe},
    {&wire_describe_topic_partitions_api, api_describe_topic_partitions},
    {&wire_describe_replicas_api, api_describe_replicas, .needs_replicas = true, .unlisted = true},
    {&wire_describe_usage_api, api_describe_usage, .unlisted = true},
    {&wire_alter_voters_api, api_alter_voters, .unlisted = true},
};
_Static_assert(TM_COUNT(specs) <= SERVER_APIS_MAX, "each API has its statistics");

const api_spec *api_find(int16_t key) {
    TM_EACH (spec, specs, TM_COUNT(specs)) {
        if (spec->wire->key == key) return spec;
    }
    return NULL;
}

size_t api_index(const api_spec *spec) {
    return (size_t)(spec - specs);
}

const api_spec *api_all(size_t *count) {
    *count = TM_COUNT(specs);
    return specs;
}

static void start_once_replicas_are_current(server_request *request) {
    int64_t deadline_ms = *(const int64_t *)request->state;
    if (node_lane_is_ahead(request->lane) && server_now_ms(request) < deadline_ms) {
        server_wait_for_node(request, deadline_ms, start_once_replicas_are_current);
        return;
    }
    request->state = NULL;
    request->api->handle(request);
}

void api_start(server_request *request) {
    if (!request->api->needs_replicas) {
        request->api->handle(request);
        return;
    }
    int64_t deadline_ms = server_now_ms(request) + REPLICAS_WAIT_MS;
    request->state = tm_arena_copy(&request->arena, &deadline_ms, sizeof deadline_ms);
    start_once_replicas_are_current(request);
}
