/* What an API asks of its caller. Each row of the table states it, and it is checked from there. */
#pragma once

#include "server/access.h"

enum { API_NEEDS_MAX = 3 };

#define API_DENIAL_MESSAGE "Authorization failed."
#define API_NO_AUTHORIZER_MESSAGE "ACLs are off: this broker has no authorizer.class.name."

typedef struct {
    acl_operation operation;
    acl_resource resource;
    /* The request has one such resource, and is refused before its handler runs. Otherwise the
     * handler asks api_may about each. */
    bool is_single;
    size_t name_at;           /* The offset of a single one's name in the request. */
    acl_operation or_cluster; /* Zero, or what will do instead if it is allowed on the cluster. */
} api_need;

/* Answers a whole request with the error, and tells nothing else. */
typedef void api_refusal(server_request *request, wire_error error);

typedef struct {
    bool is_stated;
    api_refusal *refuse;           /* If any need is single. */
    api_need needs[API_NEEDS_MAX]; /* At most one for each type of resource. */
} api_permission;

/* Checks the single needs. False if it has refused the request. */
bool api_admit(server_request *request);

bool api_meets_need(const server_request *request, acl_resource resource, tm_str name,
                    bool quietly);
/* Whether the caller has what the API's row asks for on that resource. */
static inline bool api_may(const server_request *request, acl_resource resource, tm_str name) {
    return !server_has_acls(request) || api_meets_need(request, resource, name, false);
}
/* The same for what is left out of a list, which is neither logged nor counted. */
static inline bool api_may_see(const server_request *request, acl_resource resource, tm_str name) {
    return !server_has_acls(request) || api_meets_need(request, resource, name, true);
}

/* For a response with an error_code of its own. */
api_refusal api_refuse_whole;
/* For a request that the controller decides, whose kind of call is its API's key. */
api_refusal api_refuse_forwarded;
api_refusal api_refuse_offset_commit, api_refuse_txn_offset_commit;
api_refusal api_refuse_partitions_to_txn, api_refuse_txn_markers;
