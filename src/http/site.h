/* What the routes share. Private to this module. Each request runs on its connection's thread, so
 * a route may block, and must use only what is safe on any thread. */
#pragma once

#include <jansson.h>

#include "admin/client.h"
#include "http/history.h"
#include "http/seats.h"
#include "http/server.h"

typedef struct {
    http_node node;
    http_history *history;
    atomic_int inquiries; /* Requests that are asking the cluster now. */
} http_site;

typedef struct {
    http_site *site;
    http_seat *seat;
    tm_arena arena;
    const meta_image *image;
    int32_t controller_id;
    const char *peer, *authorization; /* "host:port", and that header or NULL. */
    const char *id;                   /* The query's parameter of that name, decoded, or NULL. */

    unsigned status;
    const char *content_type;
    tm_buf body;
} http_request;

/* routes.c. The path is as it was sent. */
void http_route(http_request *request, const char *path);
void http_reply_json(http_request *request, unsigned status, json_t *json); /* Takes `json`. */
void http_reply_error(http_request *request, unsigned status, const char *message);

/* login.c. False if it has answered with a refusal. */
bool http_require_login(http_request *request);

/* api.c. `path` is the decoded segments after /api/v1. */
void http_answer_api(http_request *request, const char *const *path, size_t count);

/* metrics.c */
void http_answer_metrics(http_request *request);

/* inquiry.c. Calls `ask` with a client of the cluster. TM_BUSY if too many requests are at that. */
typedef tm_rc http_question(http_request *request, admin_client *admin, void *context,
                            tm_error *err);
TM_MUST_USE tm_rc http_inquire(http_request *request, http_question *ask, void *context,
                               tm_error *err);
admin_broker http_address_of(const meta_broker *broker);

/* summary.c */
json_t *http_cluster_summary(http_request *request, admin_client *admin);
