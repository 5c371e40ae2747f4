/* The routes under /api/v1. Those that a command also has answer with its --json. */
#include <microhttpd.h>

#include "admin/report.h"
#include "config/text.h"
#include "http/site.h"

enum { EVENTS_SHOWN = 100, OPERANDS_MAX = 2 };

typedef struct api_call api_call;

typedef struct {
    const char *pattern; /* A segment in capitals stands for any. */
    tm_rc (*report)(api_call *call, tm_error *err);
    bool is_local; /* It asks no other node. */
} api_route;

struct api_call {
    const api_route *route;
    const char *operands[OPERANDS_MAX];
    http_request *request;
    admin_client *admin; /* Unless local. */
    json_t *json;
};

static tm_rc report_node(api_call *call, tm_error *err TM_UNUSED) {
    const config_server *config = call->request->site->node.config;
    call->json = json_pack("{si ss sb sb}", "id", config->node_id, "version", TM_VERSION, "broker",
                           config->is_broker, "controller", config->is_controller);
    return TM_OK;
}

static tm_rc report_events(api_call *call, tm_error *err TM_UNUSED) {
    call->json = json_pack("{so}", "events",
                           http_history_json(call->request->site->history, NULL, -1, EVENTS_SHOWN));
    return TM_OK;
}

static tm_rc report_cluster(api_call *call, tm_error *err TM_UNUSED) {
    call->json = http_cluster_summary(call->request, call->admin);
    return TM_OK;
}

static tm_rc report_nodes(api_call *call, tm_error *err) {
    return admin_report_nodes(call->admin, &call->json, err);
}

static tm_rc report_status(api_call *call, tm_error *err) {
    return admin_report_status(call->admin, &call->json, err);
}

static tm_rc report_topics(api_call *call, tm_error *err) {
    return admin_report_topics(call->admin, true, &call->json, err);
}

static tm_rc report_topic(api_call *call, tm_error *err) {
    return admin_report_topic(call->admin, call->operands[0], false, &call->json, err);
}

static tm_rc report_partition(api_call *call, tm_error *err) {
    tm_str number = tm_str_of(call->operands[1]);
    int64_t index = 0;
    if (!config_parse_integer(number, 0, INT32_MAX, &index))
        return tm_fail(err, TM_INVALID, "%s is not a partition's number",
                       config_quote(&call->request->arena, number));
    TM_TRY(
        admin_report_partition(call->admin, call->operands[0], (int32_t)index, &call->json, err));
    const meta_topic *topic = meta_image_topic(call->request->image, tm_str_of(call->operands[0]));
    json_object_set_new(call->json, "events",
                        topic != NULL ? http_history_json(call->request->site->history, topic,
                                                          (int32_t)index, EVENTS_SHOWN)
                                      : json_array());
    return TM_OK;
}

static tm_rc report_group(api_call *call, tm_error *err) {
    return admin_report_group(call->admin, call->operands[0], &call->json, err);
}

/* No path can name a group such as "..", so ?id= does the same. */
static tm_rc report_groups(api_call *call, tm_error *err) {
    call->operands[0] = call->request->id;
    return call->operands[0] != NULL ? report_group(call, err)
                                     : admin_report_groups(call->admin, &call->json, err);
}

static tm_rc report_transactions(api_call *call, tm_error *err) {
    return admin_report_transactions(call->admin, &call->json, err);
}

static const api_route routes[] = {
    {"node", report_node, .is_local = true},
    {"events", report_events, .is_local = true},
    {"cluster", report_cluster},
    {"nodes", report_nodes},
    {"status", report_status},
    {"topics", report_topics},
    {"topics/NAME", report_topic},
    {"topics/NAME/partitions/NUMBER", report_partition},
    {"groups", report_groups},
    {"groups/NAME", report_group},
    {"transactions", report_transactions},
};

static bool matches(api_call *call, const char *const *path, size_t count) {
    const char *rest = call->route->pattern;
    size_t operands = 0;
    TM_EACH (segment, path, count) {
        tm_str expected = {rest, strcspn(rest, "/")};
        if (*rest >= 'A' && *rest <= 'Z') {
            call->operands[operands++] = *segment;
        } else if (!tm_str_is(expected, *segment)) {
            return false;
        }
        rest += expected.size + (rest[expected.size] == '/');
    }
    return *rest == '\0';
}

static tm_rc ask(http_request *request TM_UNUSED, admin_client *admin, void *context,
                 tm_error *err) {
    api_call *call = context;
    call->admin = admin;
    return call->route->report(call, err);
}

static unsigned status_of(tm_rc rc) {
    if (rc == TM_NOT_FOUND) return MHD_HTTP_NOT_FOUND;
    return rc == TM_INVALID ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_SERVICE_UNAVAILABLE;
}

static void answer(api_call *call) {
    tm_error err;
    tm_rc rc = call->route->is_local ? call->route->report(call, &err)
                                     : http_inquire(call->request, ask, call, &err);
    if (rc == TM_OK) {
        http_reply_json(call->request, MHD_HTTP_OK, call->json);
    } else {
        http_reply_error(call->request, status_of(rc), err.message);
    }
}

void http_answer_api(http_request *request, const char *const *path, size_t count) {
    TM_EACH (route, routes, TM_COUNT(routes)) {
        api_call call = {.route = route, .request = request};
        if (!matches(&call, path, count)) continue;
        answer(&call);
        return;
    }
    if (count > 0) {
        http_reply_error(request, MHD_HTTP_NOT_FOUND, "there is no such route: /api/v1 lists them");
        return;
    }
    json_t *list = json_array();
    TM_EACH (route, routes, TM_COUNT(routes))
        json_array_append_new(list, json_sprintf("/api/v1/%s", route->pattern));
    http_reply_json(request, MHD_HTTP_OK, json_pack("{so}", "routes", list));
}
