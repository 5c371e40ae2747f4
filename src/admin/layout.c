#include "admin/layout.h"

#include "admin/text.h"
#include "config/address.h"
#include "wire/gen/describe_cluster.h"
#include "wire/gen/describe_protocol.h"
#include "wire/gen/describe_quorum.h"
#include "wire/gen/describe_replicas.h"
#include "wire/gen/describe_usage.h"
#include "wire/gen/list_partition_reassignments.h"

/* Several brokers are asked what any can answer, in case one is frozen or cut off. */
enum { WITNESSES_MAX = 3, WITNESS_CALLS = 4, BROKER_CALLS = 2, VOTER_SILENCE_MS = 1000 };

static int compare_nodes(const void *a, const void *b) {
    int32_t first = ((const admin_node *)a)->id;
    int32_t second = ((const admin_node *)b)->id;
    return (first > second) - (first < second);
}

static int compare_placements(const void *a, const void *b) {
    const admin_placement *first = a;
    const admin_placement *second = b;
    int sign = tm_str_compare(first->topic, second->topic);
    return sign != 0 ? sign : (first->index > second->index) - (first->index < second->index);
}

admin_node *admin_layout_node(const admin_layout *layout, int32_t id) {
    admin_node key = {.id = id};
    return bsearch(&key, layout->nodes, layout->node_count, sizeof key, compare_nodes);
}

admin_placement *admin_layout_partition(const admin_layout *layout, tm_str topic, int32_t index) {
    admin_placement key = {.topic = topic, .index = index};
    return bsearch(&key, layout->partitions, layout->partition_count, sizeof key,
                   compare_placements);
}

tm_rc admin_layout_find(const admin_layout *layout, int32_t id, tm_arena *arena, admin_node **out,
                        tm_error *err) {
    *out = admin_layout_node(layout, id);
    if (*out != NULL) return TM_OK;
    admin_ids all = {TM_ARENA_NEW(arena, int32_t, layout->node_count)};
    TM_EACH (node, layout->nodes, layout->node_count) all.ids[all.count++] = node->id;
    return tm_fail(err, TM_NOT_FOUND, "the cluster has no node %d, only %s", id,
                   admin_join_ids(arena, all.ids, all.count).data);
}

/* Moves the other nodes if this one is new. */
static admin_node *ensure_node(admin_layout *layout, int32_t id, tm_arena *arena) {
    admin_node *known = admin_layout_node(layout, id);
    if (known != NULL) return known;
    size_t count = layout->node_count++;
    if ((count & (count - 1)) == 0) {
        admin_node *larger = TM_ARENA_NEW(arena, admin_node, 2 * count + 1);
        layout->nodes = memcpy(larger, layout->nodes, count * sizeof *larger);
    }
    layout->nodes[count] = (admin_node){.id = id,
                                        .state = ADMIN_NODE_DOWN,
                                        .size_bytes = -1,
                                        .disk_free_bytes = -1,
                                        .protocol = {-1, -1}};
    qsort(layout->nodes, layout->node_count, sizeof *layout->nodes, compare_nodes);
    return admin_layout_node(layout, id);
}

static const char *address_of(tm_str host, int32_t port, tm_arena *arena) {
    return config_address_format(arena, tm_arena_str(arena, host).data, (uint16_t)port);
}

static admin_node *add_broker(admin_layout *layout, wire_describe_cluster_response_broker broker,
                              tm_arena *arena) {
    admin_node *node = ensure_node(layout, broker.broker_id, arena);
    node->is_broker = node->is_registered = true;
    node->address = address_of(broker.host, broker.port, arena);
    node->rack = tm_arena_str(arena, broker.rack).data;
    return node;
}

static void add_partition(admin_layout *layout, tm_str topic,
                          const wire_metadata_response_partition *known, tm_arena *arena) {
    admin_ids replicas = {known->replica_nodes, known->replica_nodes_count};
    layout->partitions[layout->partition_count++] =
        (admin_placement){.topic = topic,
                          .index = known->partition_index,
                          .leader = known->leader_id,
                          .replicas = replicas,
                          .isr = {known->isr_nodes, known->isr_nodes_count},
                          .target = replicas,
                          .needed = -1};
    TM_EACH (id, replicas.ids, replicas.count) {
        admin_node *node = ensure_node(layout, *id, arena);
        node->is_broker = true;
        node->replicas++;
        node->leaders += *id == known->leader_id;
    }
}

static admin_layout from_metadata(const wire_metadata_response *metadata, tm_arena *arena) {
    size_t count = 0;
    TM_EACH (topic, metadata->topics, metadata->topics_count)
        count += (size_t)topic->partitions_count;
    admin_layout layout = {.nodes = TM_ARENA_NEW(arena, admin_node, 1),
                           .partitions = TM_ARENA_NEW(arena, admin_placement, count),
                           .topic_count = (size_t)metadata->topics_count,
                           .controller = -1,
                           .protocol_version = -1};
    TM_EACH (live, metadata->brokers, metadata->brokers_count) {
        wire_describe_cluster_response_broker broker = {live->node_id, live->host, live->port,
                                                        live->rack};
        add_broker(&layout, broker, arena)->state = ADMIN_NODE_SILENT;
    }
    TM_EACH (topic, metadata->topics, metadata->topics_count) {
        TM_EACH (known, topic->partitions, topic->partitions_count)
            add_partition(&layout, topic->name, known, arena);
    }
    return layout;
}

/* One partition of each topic that the broker leads in: they all have the same settings. */
static const void *ask_of_leader(const admin_layout *layout, int32_t broker, tm_arena *arena) {
    wire_describe_replicas_request *request = WIRE_NEW(arena, wire_describe_replicas_request, 1);
    size_t most =
        tm_min_size(layout->topic_count, (size_t)admin_layout_node(layout, broker)->leaders);
    request->topics = WIRE_NEW(arena, wire_describe_replicas_request_topic, most);
    tm_str last = {0};
    TM_EACH (partition, layout->partitions, layout->partition_count) {
        if (partition->leader != broker || partition->topic.data == last.data ||
            (size_t)request->topics_count == most)
            continue;
        last = partition->topic;
        request->topics[request->topics_count++] =
            (wire_describe_replicas_request_topic){last, &partition->index, 1};
    }
    return request;
}

static void add_call(admin_exchange *exchange, admin_broker to, const wire_api *api,
                     int16_t version, const void *request) {
    exchange->calls[exchange->count++] = (admin_call){to, api, version, request};
}

static void ask_witness(admin_exchange *exchange, admin_broker to) {
    static const wire_describe_cluster_request brokers = {.endpoint_type = 1,
                                                          .include_fenced_brokers = true};
    static const wire_list_partition_reassignments_request moves = {.timeout_ms = 5000,
                                                                    .topics_count = -1};
    static const char log_name[] = "__cluster_metadata";
    static wire_describe_quorum_request_partition first;
    static wire_describe_quorum_request_topic log = {{log_name, sizeof log_name - 1}, &first, 1};
    static const wire_describe_quorum_request quorum = {&log, 1};
    add_call(exchange, to, &wire_describe_cluster_api, 2, &brokers);
    add_call(exchange, to, &wire_list_partition_reassignments_api, 0, &moves);
    add_call(exchange, to, &wire_describe_quorum_api, 2, &quorum);
    static const wire_describe_protocol_request protocol;
    add_call(exchange, to, &wire_describe_protocol_api, 0, &protocol);
}

static admin_exchange plan_calls(admin_client *admin, const admin_layout *layout) {
    static const wire_describe_usage_request usage;
    size_t most = BROKER_CALLS * layout->node_count + (size_t)WITNESSES_MAX * WITNESS_CALLS;
    admin_exchange exchange = {TM_ARENA_NEW(admin->arena, admin_call, most)};
    ask_witness(&exchange, admin->responder);
    int witnesses = 1;
    TM_EACH (node, layout->nodes, layout->node_count) {
        admin_broker to;
        if (!admin_live_broker(admin, node->id, &to)) continue;
        add_call(&exchange, to, &wire_describe_usage_api, 0, &usage);
        add_call(&exchange, to, &wire_describe_replicas_api, 0,
                 ask_of_leader(layout, node->id, admin->arena));
        if (witnesses++ < WITNESSES_MAX) ask_witness(&exchange, to);
    }
    return exchange;
}

static void take_usage(admin_node *node, const wire_describe_usage_response *usage) {
    node->state = usage->storage_full ? ADMIN_NODE_DISK_FULL : ADMIN_NODE_UP;
    node->disk_free_bytes = usage->disk_free_bytes;
    node->size_bytes = 0;
    TM_EACH (topic, usage->topics, usage->topics_count) node->size_bytes += topic->size_bytes;
}

static void take_needs(admin_layout *layout, const wire_describe_replicas_response *response) {
    const admin_placement *end = layout->partitions + layout->partition_count;
    TM_EACH (topic, response->topics, response->topics_count) {
        if (topic->partitions_count != 1 || topic->partitions->error != WIRE_NONE) continue;
        int64_t needed =
            tm_max(topic->partitions->min_insync_replicas, topic->partitions->required_acks);
        for (admin_placement *each = admin_layout_partition(layout, topic->name, 0);
             each != NULL && each < end && tm_str_equal(each->topic, topic->name); each++)
            each->needed = (int32_t)tm_max(each->needed, needed);
    }
}

static void take_moves(admin_layout *layout, const wire_list_partition_reassignments_response *list,
                       tm_arena *arena) {
    TM_EACH (topic, list->topics, list->topics_count) {
        TM_EACH (move, topic->partitions, topic->partitions_count) {
            admin_placement *each =
                admin_layout_partition(layout, topic->name, move->partition_index);
            if (each == NULL) continue;
            admin_ids leaving = {move->removing_replicas, move->removing_replicas_count};
            each->is_moving = true;
            each->adding = (admin_ids){move->adding_replicas, move->adding_replicas_count};
            each->target = (admin_ids){TM_ARENA_NEW(arena, int32_t, move->replicas_count)};
            TM_EACH (id, move->replicas, move->replicas_count) {
                if (admin_ids_find(leaving, *id) < 0) each->target.ids[each->target.count++] = *id;
                ensure_node(layout, *id, arena)->is_broker = true;
            }
        }
    }
}

static void take_quorum(admin_layout *layout, const wire_describe_quorum_response *response,
                        tm_arena *arena) {
    const wire_describe_quorum_response_partition *log = response->topics->partitions;
    int64_t now_ms = 0; /* By the controller's clock. */
    TM_EACH (voter, log->current_voters, log->current_voters_count)
        now_ms = tm_max(now_ms, voter->last_fetch_timestamp);
    layout->controller = log->leader_id;
    TM_EACH (seat, response->nodes, response->nodes_count) {
        admin_node *node = ensure_node(layout, seat->node_id, arena);
        node->has_seat = true;
        if (node->address == NULL && seat->listeners_count > 0)
            node->address = address_of(seat->listeners->host, seat->listeners->port, arena);
    }
    const wire_describe_quorum_replica *lists[] = {log->current_voters, log->observers};
    for (int list = 0; list < 2; list++) {
        TM_EACH (member, lists[list],
                 list == 0 ? log->current_voters_count : log->observers_count) {
            admin_node *node = admin_layout_node(layout, member->replica_id);
            if (node == NULL) continue;
            bool is_heard = node->id == log->leader_id ||
                            member->last_fetch_timestamp >= now_ms - VOTER_SILENCE_MS;
            if (!node->is_broker && is_heard) node->state = ADMIN_NODE_UP;
            node->is_voter = list == 0;
            node->is_voting = node->is_voter && is_heard && admin_node_runs(node);
        }
    }
}

static void take_cordons(admin_layout *layout, const admin_exchange *exchange) {
    TM_EACH (call, exchange->calls, exchange->count) {
        if (call->api != &wire_describe_usage_api || call->response == NULL) continue;
        const wire_describe_usage_response *usage = call->response;
        TM_EACH (id, usage->cordoned_brokers, usage->cordoned_brokers_count) {
            admin_node *node = admin_layout_node(layout, *id);
            if (node != NULL) node->is_cordoned = true;
        }
    }
}

static void take_protocol(admin_layout *layout, const wire_describe_protocol_response *response) {
    layout->protocol_version = response->version;
    TM_EACH (speaker, response->nodes, response->nodes_count) {
        admin_node *node = admin_layout_node(layout, speaker->node_id);
        if (node != NULL) node->protocol = (wire_protocol_range){speaker->min, speaker->max};
    }
}

static bool describes_quorum(const wire_describe_quorum_response *response) {
    return response->error_code == WIRE_NONE && response->topics_count == 1 &&
           response->topics->partitions_count == 1 &&
           response->topics->partitions->error_code == WIRE_NONE;
}

static void take_answers(admin_layout *layout, const admin_exchange *exchange, tm_arena *arena) {
    const wire_describe_quorum_response *quorum = NULL;
    const wire_list_partition_reassignments_response *moves = NULL;
    const wire_describe_protocol_response *protocol = NULL;
    TM_EACH (call, exchange->calls, exchange->count) {
        if (call->response == NULL) continue;
        if (call->api == &wire_describe_usage_api) {
            take_usage(admin_layout_node(layout, call->to.id), call->response);
        } else if (call->api == &wire_describe_replicas_api) {
            take_needs(layout, call->response);
        } else if (call->api == &wire_describe_cluster_api) {
            const wire_describe_cluster_response *cluster = call->response;
            TM_EACH (broker, cluster->brokers, cluster->brokers_count)
                add_broker(layout, *broker, arena);
        } else if (call->api == &wire_describe_quorum_api) {
            if (describes_quorum(call->response)) quorum = call->response;
        } else if (call->api == &wire_describe_protocol_api) {
            const wire_describe_protocol_response *answer = call->response;
            if (answer->error_code == WIRE_NONE) protocol = answer;
        } else {
            const wire_list_partition_reassignments_response *list = call->response;
            if (list->error_code == WIRE_NONE) moves = list;
        }
    }
    take_cordons(layout, exchange);
    if (quorum == NULL || moves == NULL) return;
    take_moves(layout, moves, arena);
    take_quorum(layout, quorum, arena);
    if (protocol != NULL) take_protocol(layout, protocol);
}

/* With some topics hidden, a broker could look empty, or the cluster healthy, when it is not. */
static tm_rc check_sees_all(const admin_exchange *exchange, tm_error *err) {
    TM_EACH (call, exchange->calls, exchange->count) {
        if (call->api != &wire_describe_usage_api || call->response == NULL) continue;
        const wire_describe_usage_response *usage = call->response;
        if (usage->error_code == WIRE_NONE && !usage->hides_topics) continue;
        tm_fail(err, TM_IO, "the ACLs do not let you describe %s",
                usage->hides_topics ? "every topic" : "the cluster");
        return tm_hint(err, "This command needs Describe on the cluster and on all its topics.");
    }
    return TM_OK;
}

tm_rc admin_layout_read(admin_client *admin, int64_t wait_ms, admin_layout *out, tm_error *err) {
    TM_TRY(admin_refresh(admin, NULL, -1, err));
    *out = from_metadata(admin->metadata, admin->arena);
    admin_exchange exchange = plan_calls(admin, out);
    exchange.deadline_ms = tm_min(admin->deadline_ms, admin_now_ms() + wait_ms);
    admin_exchange_run(&exchange, admin->loop, admin->arena);
    TM_TRY(check_sees_all(&exchange, err));
    take_answers(out, &exchange, admin->arena);
    return TM_OK;
}
