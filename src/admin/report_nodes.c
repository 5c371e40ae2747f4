#include "admin/health.h"
#include "admin/report.h"
#include "admin/text.h"

enum { ANSWER_MS = 1500 };

static const char *const states[] = {[ADMIN_NODE_UP] = "up",
                                     [ADMIN_NODE_DISK_FULL] = "disk-full",
                                     [ADMIN_NODE_SILENT] = "silent",
                                     [ADMIN_NODE_DOWN] = "down"};

static json_t *node_json(const admin_layout *layout, const admin_node *node) {
    json_t *roles = json_array();
    if (node->is_broker) json_array_append_new(roles, json_string("broker"));
    if (node->has_seat) json_array_append_new(roles, json_string("voter"));
    if (node->id == layout->controller) json_array_append_new(roles, json_string("controller"));
    /* clang-format off */
    return json_pack("{si so so so ss sb si si so so so so}",
        "id", node->id,
        "address", admin_json_text(tm_str_of(node->address)),
        "rack", admin_json_text(tm_str_of(node->rack)),
        "roles", roles,
        "state", states[node->state],
        "cordoned", node->is_cordoned,
        "replicas", node->replicas,
        "leaders", node->leaders,
        "size_bytes", admin_json_offset(node->size_bytes),
        "disk_free_bytes", admin_json_offset(node->disk_free_bytes),
        "protocol_min", admin_json_offset(node->protocol.min),
        "protocol_max", admin_json_offset(node->protocol.max));
    /* clang-format on */
}

tm_rc admin_report_nodes(admin_client *admin, json_t **out, tm_error *err) {
    admin_layout layout;
    TM_TRY(admin_layout_read(admin, ANSWER_MS, &layout, err));
    json_t *nodes = json_array();
    TM_EACH (node, layout.nodes, layout.node_count)
        json_array_append_new(nodes, node_json(&layout, node));
    *out =
        json_pack("{so so so}", "controller", admin_json_offset(layout.controller),
                  "protocol_version", admin_json_offset(layout.protocol_version), "nodes", nodes);
    return TM_OK;
}

static const char *trouble_of(const admin_node *node) {
    switch (node->state) {
    case ADMIN_NODE_UP: return node->has_seat && !node->is_voting ? "is not voting" : NULL;
    case ADMIN_NODE_DISK_FULL: return "has a full disk";
    case ADMIN_NODE_SILENT: return "does not answer";
    case ADMIN_NODE_DOWN: return "is down";
    }
    TM_UNREACHABLE();
}

static void add_nodes(json_t *status, const admin_layout *layout, tm_arena *arena) {
    json_t *safe = json_array();
    json_t *unsafe = json_object();
    int running = 0;
    TM_EACH (node, layout->nodes, layout->node_count) {
        const char *trouble = trouble_of(node);
        const char *risk = admin_risk_of_stopping(layout, node, arena);
        running += admin_node_runs(node);
        if (trouble != NULL) {
            json_array_append_new(json_object_get(status, "problems"),
                                  json_sprintf("node %d %s", node->id, trouble));
        }
        if (risk == NULL) {
            json_array_append_new(safe, json_integer(node->id));
        } else {
            json_object_set_new(unsafe, tm_arena_format(arena, "%d", node->id).data,
                                json_string(risk));
        }
    }
    json_object_set_new(status, "nodes_up", json_integer(running));
    json_object_set_new(status, "safe_to_stop", safe);
    json_object_set_new(status, "unsafe_to_stop", unsafe);
}

/* Returns the worst condition. */
static admin_condition add_partitions(json_t *status, const admin_layout *layout, tm_arena *arena) {
    static const char *const keys[] = {"in_sync", "under_replicated", "under_min_isr", "offline"};
    static const char *const names[] = {NULL, "under-replicated",
                                        "too few in-sync replicas for acks=all", "offline"};
    const admin_placement *first[ADMIN_CONDITIONS] = {0};
    size_t count[ADMIN_CONDITIONS] = {0};
    json_int_t moving = 0;
    TM_EACH (partition, layout->partitions, layout->partition_count) {
        admin_condition condition = admin_condition_of(layout, partition);
        if (count[condition]++ == 0) first[condition] = partition;
        moving += partition->is_moving;
    }
    admin_condition worst = ADMIN_IN_SYNC;
    for (admin_condition each = ADMIN_IN_SYNC; each < ADMIN_CONDITIONS; each++) {
        json_object_set_new(status, keys[each], json_integer((json_int_t)count[each]));
        if (each == ADMIN_IN_SYNC || first[each] == NULL) continue;
        worst = each;
        json_array_append_new(json_object_get(status, "problems"),
                              json_sprintf("%s: %s", names[each],
                                           admin_name_partitions(first[each], count[each], arena)));
    }
    json_object_set_new(status, "moving", json_integer(moving));
    return worst;
}

tm_rc admin_report_status(admin_client *admin, json_t **out, tm_error *err) {
    admin_layout layout;
    TM_TRY(admin_layout_read(admin, ANSWER_MS, &layout, err));
    json_t *problems = json_array();
    if (layout.controller < 0) {
        json_array_append_new(problems, json_string("no controller answers; there is one only "
                                                    "while a majority of the voters is up"));
    }
    /* clang-format off */
    *out = json_pack("{sn so so sI sI sI}",
        "health",
        "problems", problems,
        "controller", admin_json_offset(layout.controller),
        "nodes", (json_int_t)layout.node_count,
        "topics", (json_int_t)layout.topic_count,
        "partitions", (json_int_t)layout.partition_count);
    /* clang-format on */
    add_nodes(*out, &layout, admin->arena);
    admin_condition worst = add_partitions(*out, &layout, admin->arena);
    const char *health = json_array_size(problems) > 0 ? "degraded" : "healthy";
    if (worst >= ADMIN_UNDER_MIN_ISR || layout.controller < 0) health = "critical";
    json_object_set_new(*out, "health", json_string(health));
    return TM_OK;
}
