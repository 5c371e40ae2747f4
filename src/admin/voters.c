#include "admin/voters.h"

#include "admin/change.h"
#include "admin/text.h"
#include "config/address.h"
#include "wire/gen/alter_voters.h"
#include "wire/gen/describe_quorum.h"

static const wire_describe_quorum_replica *find(const wire_describe_quorum_replica *replicas,
                                                int32_t count, int32_t node) {
    TM_EACH (replica, replicas, count) {
        if (replica->replica_id == node) return replica;
    }
    return NULL;
}

static json_t *address_of(tm_arena *arena, const wire_describe_quorum_response_node *node) {
    if (node->listeners_count == 0) return json_null();
    const char *host = admin_printable(arena, node->listeners[0].host);
    return admin_json_text(tm_str_of(config_address_format(arena, host, node->listeners[0].port)));
}

static json_t *difference(int64_t later, int64_t earlier) {
    return admin_json_offset(earlier < 0 ? -1 : tm_max(0, later - earlier));
}

static json_t *report(tm_arena *arena, const wire_describe_quorum_response *response) {
    const wire_describe_quorum_response_partition *log = response->topics[0].partitions;
    const wire_describe_quorum_replica *leader =
        find(log->current_voters, log->current_voters_count, log->leader_id);
    json_t *voters = json_array();
    TM_EACH (node, response->nodes, response->nodes_count) {
        const wire_describe_quorum_replica *replica =
            find(log->current_voters, log->current_voters_count, node->node_id);
        const char *role = replica == NULL ? "joining" : replica == leader ? "leader" : "follower";
        if (replica == NULL) replica = find(log->observers, log->observers_count, node->node_id);
        if (replica == NULL || leader == NULL) continue;
        json_array_append_new(
            voters,
            json_pack("{s:i, s:o, s:s, s:o, s:o}", "id", node->node_id, "address",
                      address_of(arena, node), "role", role, "lag",
                      difference(log->high_watermark, replica->log_end_offset), "silent_ms",
                      difference(leader->last_fetch_timestamp, replica->last_fetch_timestamp)));
    }
    return json_pack("{s:i, s:i, s:o}", "leader", log->leader_id, "term", log->leader_epoch,
                     "voters", voters);
}

static admin_verdict verdict_of_description(const void *answer) {
    const wire_describe_quorum_response *response = answer;
    if (response->error_code != WIRE_NONE)
        return (admin_verdict){response->error_code, response->error_message};
    if (response->topics_count != 1 || response->topics[0].partitions_count != 1)
        return (admin_verdict){WIRE_UNKNOWN_SERVER_ERROR};
    return (admin_verdict){response->topics[0].partitions[0].error_code};
}

tm_rc admin_report_voters(admin_client *admin, json_t **out, tm_error *err) {
    wire_describe_quorum_request_partition partition = {0};
    wire_describe_quorum_request_topic topic = {tm_str_of("__cluster_metadata"), &partition, 1};
    wire_describe_quorum_request request = {&topic, 1};
    admin_call call = {.api = &wire_describe_quorum_api, .version = 2, .request = &request};
    TM_TRY(admin_refresh(admin, NULL, 0, err));
    call.to = admin->responder;
    tm_rc rc = admin_ask(admin, &call, TM_NEVER, err);
    if (rc == TM_OK) {
        admin_verdict verdict = verdict_of_description(call.response);
        if (verdict.code != WIRE_NONE)
            rc = admin_refused(admin->arena, verdict.code, verdict.message, err);
    }
    if (rc != TM_OK) return tm_wrap(err, "could not ask the controller for the voters");
    *out = report(admin->arena, call.response);
    return TM_OK;
}

static admin_verdict verdict_of_change(const void *answer) {
    const wire_alter_voters_response *response = answer;
    return (admin_verdict){response->error_code, response->error_message};
}

static tm_rc alter(admin_client *admin, int32_t node, bool removes, tm_error *err) {
    wire_alter_voters_request request = {node, removes};
    admin_call call = {.api = &wire_alter_voters_api, .request = &request};
    admin_verdict verdict;
    TM_TRY(admin_change(admin, &call, &request.timeout_ms, verdict_of_change, &verdict, err));
    if (verdict.code == WIRE_NONE) return TM_OK;
    if (verdict.code == WIRE_DUPLICATE_VOTER)
        return tm_fail(err, TM_EXISTS, "it is a voter already");
    if (verdict.code == WIRE_VOTER_NOT_FOUND)
        return tm_fail(err, TM_NOT_FOUND, "it is not a voter");
    return admin_refused(admin->arena, verdict.code, verdict.message, err);
}

tm_rc admin_add_voter(admin_client *admin, int32_t node, tm_error *err) {
    if (alter(admin, node, false, err) == TM_OK) return TM_OK;
    return tm_wrap(err, "could not add node %d to the voters", node);
}

tm_rc admin_remove_voter(admin_client *admin, int32_t node, tm_error *err) {
    if (alter(admin, node, true, err) == TM_OK) return TM_OK;
    return tm_wrap(err, "could not remove node %d from the voters", node);
}
