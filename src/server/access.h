/* What a request's principal may do, by the ACLs that its loop knows now. */
#pragma once

#include "auth/acl.h"
#include "server/request.h"

/* Whether there is anything to check. */
static inline bool server_has_acls(const server_request *request) {
    return request->lane->config->acls.enabled;
}

/* Of the operations that Kafka lists for that type of resource: its "authorized operations". */
int32_t server_allowed_operations(const server_request *request, acl_resource resource,
                                  tm_str name);
/* The cluster's, which only those who may describe it are told. */
int32_t server_allowed_on_cluster(const server_request *request);

/* For what is left out of a list, which is no denial. The cluster's name may be left null. */
bool server_may_quietly(const server_request *request, acl_operation operation,
                        acl_resource resource, tm_str name);
bool server_may_some(const server_request *request, acl_operation operation, acl_resource resource);
/* Logs and counts a denial. */
bool server_may(const server_request *request, acl_operation operation, acl_resource resource,
                tm_str name);

/* Whom the ACLs restrict: null with the authorizer off, for a node and for a super user. */
tm_str server_restricted_principal(const server_request *request);
wire_error server_denial_error(acl_resource resource);
