/* The APIs that clients may call. One row drives dispatch, ApiVersions and authorization. */
#pragma once

#include "server/api/permission.h"

typedef struct api_spec {
    const wire_api *wire;
    server_request_step *handle;
    api_permission permission;
    bool pipelined;      /* It starts while earlier requests wait, and its bytes are not copied. */
    bool needs_replicas; /* It first gives the replicas a moment to catch up with the metadata. */
    bool any_version;    /* A version that is not served reaches the handler too, with no body. */
    bool for_nodes;      /* With no ACLs to decide, it is refused to all but nodes. */
    bool unlisted;       /* Our own, which ApiVersions leaves out. */
    bool listed_from_zero; /* Listed from version 0, though the oldest are refused. */
} api_spec;

const api_spec *api_find(int16_t key);
const api_spec *api_all(size_t *count);
size_t api_index(const api_spec *spec);
void api_start(server_request *request);

server_request_step api_produce, api_fetch, api_list_offsets, api_offset_for_leader_epoch;
server_request_step api_api_versions, api_metadata, api_describe_cluster, api_describe_configs;
server_request_step api_create_topics, api_delete_topics, api_delete_records, api_elect_leaders;
server_request_step api_create_partitions, api_alter_configs, api_incremental_alter_configs;
server_request_step api_alter_reassignments, api_list_reassignments, api_unregister_broker;
server_request_step api_init_producer_id, api_find_coordinator, api_describe_replicas;
server_request_step api_describe_usage, api_describe_producers;
server_request_step api_describe_acls, api_create_acls, api_delete_acls;
server_request_step api_describe_quorum, api_alter_voters;
server_request_step api_describe_protocol, api_import_batches;
server_request_step api_describe_log_dirs, api_describe_topic_partitions;
server_request_step api_describe_client_quotas, api_alter_client_quotas;
server_request_step api_join_group, api_sync_group, api_heartbeat, api_leave_group;
server_request_step api_consumer_group_heartbeat, api_consumer_group_describe;
server_request_step api_offset_commit, api_offset_fetch, api_offset_delete;
server_request_step api_describe_groups, api_list_groups, api_delete_groups;
server_request_step api_add_partitions_to_txn, api_add_offsets_to_txn, api_end_txn;
server_request_step api_txn_offset_commit, api_write_txn_markers;
server_request_step api_describe_transactions, api_list_transactions;
server_request_step api_sasl_handshake, api_sasl_authenticate, api_describe_users, api_alter_users;
