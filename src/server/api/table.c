#include "server/api/table.h"

#include "server/stats.h"
#include "wire/gen/acls.h"
#include "wire/gen/alter_configs.h"
#include "wire/gen/alter_partition_reassignments.h"
#include "wire/gen/alter_voters.h"
#include "wire/gen/api_versions.h"
#include "wire/gen/client_quotas.h"
#include "wire/gen/consumer_group.h"
#include "wire/gen/create_partitions.h"
#include "wire/gen/create_topics.h"
#include "wire/gen/delete_records.h"
#include "wire/gen/delete_topics.h"
#include "wire/gen/describe_cluster.h"
#include "wire/gen/describe_configs.h"
#include "wire/gen/describe_log_dirs.h"
#include "wire/gen/describe_producers.h"
#include "wire/gen/describe_protocol.h"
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
#include "wire/gen/import_batches.h"
#include "wire/gen/incremental_alter_configs.h"
#include "wire/gen/init_producer_id.h"
#include "wire/gen/list_offsets.h"
#include "wire/gen/list_partition_reassignments.h"
#include "wire/gen/metadata.h"
#include "wire/gen/offset_for_leader_epoch.h"
#include "wire/gen/produce.h"
#include "wire/gen/sasl.h"
#include "wire/gen/transactions.h"
#include "wire/gen/unregister_broker.h"
#include "wire/gen/users.h"

enum { REPLICAS_WAIT_MS = 250 };

/* A row's permission is OPEN, ON_CLUSTER, or needs within WHOLE or ITEMS. The tests of ACLs read
 * these rows, and fail for one that they have no case for or that docs/acls.md states otherwise. */
/* clang-format off */
#define ROW(wire, handle, ...) {wire, handle, .permission = __VA_ARGS__}
#define OPEN {.is_stated = true}
#define WHOLE(refuse, ...) {true, refuse, {__VA_ARGS__}}
#define ITEMS(...) WHOLE(NULL, __VA_ARGS__)
#define ON_CLUSTER(operation, refuse) WHOLE(refuse, {ACL_##operation, ACL_CLUSTER, true})

#define ONE(operation, resource, api, field) \
    {ACL_##operation, ACL_##resource, true, offsetof(wire_##api##_request, field)}
#define CLUSTER_EITHER(operation, other) {ACL_##operation, ACL_CLUSTER, true, 0, ACL_##other}
#define EACH(operation, resource) {ACL_##operation, ACL_##resource}
#define EACH_OR_CLUSTER(operation, resource, other) \
    {ACL_##operation, ACL_##resource, false, 0, ACL_##other}
/* clang-format on */

/* In order of key. */
static const api_spec specs[] = {
    /* librdkafka before 2.11.1 compresses only if it sees version 0, so Kafka 4 lists it too. */
    ROW(&wire_produce_api, api_produce, ITEMS(EACH(WRITE, TOPIC), EACH(WRITE, TRANSACTIONAL_ID)),
        .pipelined = true, .listed_from_zero = true),
    ROW(&wire_fetch_api, api_fetch, ITEMS(EACH(READ, TOPIC))),
    ROW(&wire_list_offsets_api, api_list_offsets, ITEMS(EACH(DESCRIBE, TOPIC)),
        .needs_replicas = true),
    ROW(&wire_metadata_api, api_metadata, ITEMS(EACH(DESCRIBE, TOPIC))),
    ROW(&wire_offset_commit_api, api_offset_commit,
        WHOLE(api_refuse_offset_commit, ONE(READ, GROUP, offset_commit, group_id),
              EACH(READ, TOPIC))),
    ROW(&wire_offset_fetch_api, api_offset_fetch,
        ITEMS(EACH(DESCRIBE, GROUP), EACH(DESCRIBE, TOPIC))),
    ROW(&wire_find_coordinator_api, api_find_coordinator,
        ITEMS(EACH(DESCRIBE, GROUP), EACH(DESCRIBE, TRANSACTIONAL_ID))),
    ROW(&wire_join_group_api, api_join_group,
        WHOLE(api_refuse_whole, ONE(READ, GROUP, join_group, group_id))),
    ROW(&wire_heartbeat_api, api_heartbeat,
        WHOLE(api_refuse_whole, ONE(READ, GROUP, heartbeat, group_id))),
    ROW(&wire_leave_group_api, api_leave_group,
        WHOLE(api_refuse_whole, ONE(READ, GROUP, leave_group, group_id))),
    ROW(&wire_sync_group_api, api_sync_group,
        WHOLE(api_refuse_whole, ONE(READ, GROUP, sync_group, group_id))),
    ROW(&wire_describe_groups_api, api_describe_groups, ITEMS(EACH(DESCRIBE, GROUP))),
    ROW(&wire_list_groups_api, api_list_groups, ITEMS(EACH_OR_CLUSTER(DESCRIBE, GROUP, DESCRIBE))),
    ROW(&wire_sasl_handshake_api, api_sasl_handshake, OPEN),
    ROW(&wire_api_versions_api, api_api_versions, OPEN, .any_version = true),
    ROW(&wire_create_topics_api, api_create_topics, ITEMS(EACH_OR_CLUSTER(CREATE, TOPIC, CREATE))),
    ROW(&wire_delete_topics_api, api_delete_topics, ITEMS(EACH_OR_CLUSTER(DELETE, TOPIC, DELETE))),
    ROW(&wire_delete_records_api, api_delete_records, ITEMS(EACH(DELETE, TOPIC)),
        .needs_replicas = true),
    ROW(&wire_init_producer_id_api, api_init_producer_id,
        ITEMS(EACH(WRITE, TRANSACTIONAL_ID), EACH(IDEMPOTENT_WRITE, CLUSTER))),
    ROW(&wire_offset_for_leader_epoch_api, api_offset_for_leader_epoch,
        ITEMS(EACH_OR_CLUSTER(DESCRIBE, TOPIC, CLUSTER_ACTION)), .needs_replicas = true),
    ROW(&wire_add_partitions_to_txn_api, api_add_partitions_to_txn,
        WHOLE(api_refuse_partitions_to_txn,
              ONE(WRITE, TRANSACTIONAL_ID, add_partitions_to_txn, v3_and_below_transactional_id),
              EACH(WRITE, TOPIC))),
    ROW(&wire_add_offsets_to_txn_api, api_add_offsets_to_txn,
        WHOLE(api_refuse_whole, ONE(WRITE, TRANSACTIONAL_ID, add_offsets_to_txn, transactional_id),
              ONE(READ, GROUP, add_offsets_to_txn, group_id))),
    ROW(&wire_end_txn_api, api_end_txn,
        WHOLE(api_refuse_whole, ONE(WRITE, TRANSACTIONAL_ID, end_txn, transactional_id))),
    ROW(&wire_write_txn_markers_api, api_write_txn_markers,
        WHOLE(api_refuse_txn_markers, CLUSTER_EITHER(ALTER, CLUSTER_ACTION)),
        .needs_replicas = true, .for_nodes = true),
    ROW(&wire_txn_offset_commit_api, api_txn_offset_commit,
        WHOLE(api_refuse_txn_offset_commit,
              ONE(WRITE, TRANSACTIONAL_ID, txn_offset_commit, transactional_id),
              ONE(READ, GROUP, txn_offset_commit, group_id), EACH(READ, TOPIC)),
        .needs_replicas = true),
    ROW(&wire_describe_acls_api, api_describe_acls, ON_CLUSTER(DESCRIBE, api_refuse_whole)),
    ROW(&wire_create_acls_api, api_create_acls, ON_CLUSTER(ALTER, api_refuse_forwarded)),
    ROW(&wire_delete_acls_api, api_delete_acls, ON_CLUSTER(ALTER, api_refuse_forwarded)),
    ROW(&wire_describe_configs_api, api_describe_configs,
        ITEMS(EACH(DESCRIBE_CONFIGS, TOPIC), EACH(DESCRIBE_CONFIGS, GROUP),
              EACH(DESCRIBE_CONFIGS, CLUSTER))),
    ROW(&wire_alter_configs_api, api_alter_configs,
        ITEMS(EACH(ALTER_CONFIGS, TOPIC), EACH(ALTER_CONFIGS, GROUP),
              EACH(ALTER_CONFIGS, CLUSTER))),
    ROW(&wire_describe_log_dirs_api, api_describe_log_dirs, ON_CLUSTER(DESCRIBE, api_refuse_whole),
        .needs_replicas = true),
    ROW(&wire_sasl_authenticate_api, api_sasl_authenticate, OPEN),
    ROW(&wire_create_partitions_api, api_create_partitions, ITEMS(EACH(ALTER, TOPIC))),
    ROW(&wire_delete_groups_api, api_delete_groups, ITEMS(EACH(DELETE, GROUP))),
    ROW(&wire_elect_leaders_api, api_elect_leaders, ON_CLUSTER(ALTER, api_refuse_forwarded)),
    ROW(&wire_incremental_alter_configs_api, api_incremental_alter_configs,
        ITEMS(EACH(ALTER_CONFIGS, TOPIC), EACH(ALTER_CONFIGS, GROUP),
              EACH(ALTER_CONFIGS, CLUSTER))),
    ROW(&wire_alter_partition_reassignments_api, api_alter_reassignments,
        ON_CLUSTER(ALTER, api_refuse_forwarded)),
    ROW(&wire_list_partition_reassignments_api, api_list_reassignments,
        ON_CLUSTER(DESCRIBE, api_refuse_forwarded)),
    ROW(&wire_offset_delete_api, api_offset_delete,
        WHOLE(api_refuse_whole, ONE(DELETE, GROUP, offset_delete, group_id), EACH(READ, TOPIC))),
    ROW(&wire_describe_client_quotas_api, api_describe_client_quotas,
        ON_CLUSTER(DESCRIBE_CONFIGS, api_refuse_whole)),
    ROW(&wire_alter_client_quotas_api, api_alter_client_quotas,
        ON_CLUSTER(ALTER_CONFIGS, api_refuse_forwarded)),
    ROW(&wire_describe_user_scram_credentials_api, api_describe_users,
        ON_CLUSTER(DESCRIBE, api_refuse_whole)),
    ROW(&wire_alter_user_scram_credentials_api, api_alter_users,
        ON_CLUSTER(ALTER, api_refuse_forwarded)),
    ROW(&wire_describe_quorum_api, api_describe_quorum, ON_CLUSTER(DESCRIBE, api_refuse_whole)),
    ROW(&wire_describe_cluster_api, api_describe_cluster, OPEN),
    ROW(&wire_describe_producers_api, api_describe_producers, ITEMS(EACH(READ, TOPIC)),
        .needs_replicas = true),
    ROW(&wire_unregister_broker_api, api_unregister_broker,
        ON_CLUSTER(ALTER, api_refuse_forwarded)),
    ROW(&wire_describe_transactions_api, api_describe_transactions,
        ITEMS(EACH(DESCRIBE, TRANSACTIONAL_ID), EACH(DESCRIBE, TOPIC))),
    ROW(&wire_list_transactions_api, api_list_transactions,
        ITEMS(EACH(DESCRIBE, TRANSACTIONAL_ID))),
    ROW(&wire_consumer_group_heartbeat_api, api_consumer_group_heartbeat,
        WHOLE(api_refuse_whole, ONE(READ, GROUP, consumer_group_heartbeat, group_id),
              EACH(DESCRIBE, TOPIC))),
    ROW(&wire_consumer_group_describe_api, api_consumer_group_describe,
        ITEMS(EACH(DESCRIBE, GROUP), EACH(DESCRIBE, TOPIC))),
    ROW(&wire_describe_topic_partitions_api, api_describe_topic_partitions,
        ITEMS(EACH(DESCRIBE, TOPIC))),
    ROW(&wire_describe_replicas_api, api_describe_replicas, ITEMS(EACH(DESCRIBE, TOPIC)),
        .needs_replicas = true, .unlisted = true),
    ROW(&wire_describe_usage_api, api_describe_usage, ON_CLUSTER(DESCRIBE, api_refuse_whole),
        .unlisted = true),
    ROW(&wire_alter_voters_api, api_alter_voters, ON_CLUSTER(ALTER, api_refuse_forwarded),
        .unlisted = true, .for_nodes = true),
    ROW(&wire_describe_protocol_api, api_describe_protocol, ON_CLUSTER(DESCRIBE, api_refuse_whole),
        .unlisted = true),
    ROW(&wire_import_batches_api, api_import_batches, ON_CLUSTER(ALTER, api_refuse_whole),
        .needs_replicas = true, .unlisted = true, .for_nodes = true),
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
    if (server_has_acls(request) && !api_admit(request)) return;
    if (request->api->for_nodes && !server_has_acls(request) && !request->identity->is_node) {
        request->api->permission.refuse(request, WIRE_CLUSTER_AUTHORIZATION_FAILED);
        return;
    }
    if (!request->api->needs_replicas) {
        request->api->handle(request);
        return;
    }
    int64_t deadline_ms = server_now_ms(request) + REPLICAS_WAIT_MS;
    request->state = tm_arena_copy(&request->arena, &deadline_ms, sizeof deadline_ms);
    start_once_replicas_are_current(request);
}
