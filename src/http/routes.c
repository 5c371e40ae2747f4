/* Sends each path to its answer, and gives the small ones itself. */
#include <microhttpd.h>

#include "admin/text.h"
#include "http/assets.h"
#include "http/site.h"

enum { SEGMENTS_MAX = 8 };

void http_reply_json(http_request *request, unsigned status, json_t *json) {
    request->status = status;
    request->content_type = "application/json";
    admin_append_json(&request->body, json, JSON_COMPACT);
    tm_buf_append(&request->body, "\n", 1);
    json_decref(json);
}

void http_reply_error(http_request *request, unsigned status, const char *message) {
    http_reply_json(request, status,
                    json_pack("{so}", "error", admin_json_text(tm_str_of(message))));
}

/* `trouble` is NULL if all is well. */
static void reply_health(http_request *request, const char *trouble) {
    request->status = trouble == NULL ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
    request->content_type = "text/plain; charset=utf-8";
    tm_buf_format(&request->body, "%s\n", trouble == NULL ? "ok" : trouble);
}

static const char *why_unhealthy(const http_node *self) {
    return self->phase(self->context) == HTTP_NODE_STUCK ? "an event loop is stuck" : NULL;
}

/* A broker with no controller is still ready: its leaders serve on. */
static const char *why_unready(const http_request *request) {
    const http_node *self = &request->site->node;
    http_phase phase = self->phase(self->context);
    if (phase == HTTP_NODE_STARTING) return "starting";
    if (phase == HTTP_NODE_STOPPING) return "stopping";
    if (phase == HTTP_NODE_STUCK) return why_unhealthy(self);
    if (!self->config->is_broker)
        return request->controller_id == META_NO_BROKER ? "the quorum has no leader" : NULL;
    const meta_broker *broker = meta_image_broker(request->image, self->config->node_id);
    return broker == NULL || broker->fenced ? "fenced by the controller" : NULL;
}

static bool reply_asset(http_request *request, const char *name) {
    for (const http_asset *asset = http_assets; asset->name != NULL; asset++) {
        if (strcmp(asset->name, name) != 0) continue;
        request->status = MHD_HTTP_OK;
        request->content_type = asset->content_type;
        tm_buf_append(&request->body, asset->data, asset->size);
        return true;
    }
    return false;
}

static bool route_to_api(http_request *request, const char *path) {
    const char *segments[SEGMENTS_MAX];
    size_t count = 0;
    char *rest = tm_arena_copy(&request->arena, path, strlen(path) + 1);
    for (char *segment; (segment = strtok_r(rest, "/", &rest)) != NULL;) {
        size_t size = MHD_http_unescape(segment);
        if (count == SEGMENTS_MAX || size != strlen(segment)) return false;
        segments[count++] = segment;
    }
    if (count < 2 || strcmp(segments[0], "api") != 0 || strcmp(segments[1], "v1") != 0)
        return false;
    http_answer_api(request, segments + 2, count - 2);
    return true;
}

static void route_to_page(http_request *request, const char *path) {
    if (strcmp(path, "metrics") == 0) {
        http_answer_metrics(request);
    } else if (!reply_asset(request, *path == '\0' ? "index.html" : path) &&
               !route_to_api(request, path)) {
        http_reply_error(request, MHD_HTTP_NOT_FOUND,
                         "there is no such page: try /, /metrics, /healthz, /readyz or /api/v1");
    }
}

void http_route(http_request *request, const char *path) {
    if (*path == '/') path++;
    if (strcmp(path, "healthz") == 0) {
        reply_health(request, why_unhealthy(&request->site->node));
    } else if (strcmp(path, "readyz") == 0) {
        reply_health(request, why_unready(request));
    } else if (http_require_login(request)) {
        route_to_page(request, path);
    }
}
