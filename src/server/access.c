#include "server/access.h"

#include "base/logger.h"
#include "server/api/table.h"
#include "server/connection.h"

tm_str server_restricted_principal(const server_request *request) {
    const auth_identity *who = request->identity;
    bool is_free = !server_has_acls(request) ||
                   (who->is_node && !auth_identity_is_anonymous(who)) ||
                   acl_is_super_user(request->lane->config, who->principal);
    return is_free ? (tm_str){0} : who->principal;
}

static acl_subject subject_of(const server_request *request) {
    return (acl_subject){request->identity->principal, request->identity->host};
}

static tm_str name_of(acl_resource resource, tm_str name) {
    return resource == ACL_CLUSTER ? tm_str_of(ACL_CLUSTER_NAME) : name;
}

static acl_operations allowed(const server_request *request, acl_resource resource, tm_str name) {
    if (server_restricted_principal(request).data == NULL) return UINT16_MAX;
    return acl_allowed_operations(request->lane->config, request->lane->image, subject_of(request),
                                  resource, name_of(resource, name));
}

int32_t server_allowed_operations(const server_request *request, acl_resource resource,
                                  tm_str name) {
    return allowed(request, resource, name) & acl_operations_of(resource);
}

int32_t server_allowed_on_cluster(const server_request *request) {
    int32_t operations = server_allowed_operations(request, ACL_CLUSTER, (tm_str){0});
    return (operations & ACL_BIT(ACL_DESCRIBE)) != 0 ? operations : 0;
}

bool server_may_quietly(const server_request *request, acl_operation operation,
                        acl_resource resource, tm_str name) {
    return (allowed(request, resource, name) & ACL_BIT(operation)) != 0;
}

bool server_may_some(const server_request *request, acl_operation operation,
                     acl_resource resource) {
    return server_restricted_principal(request).data == NULL ||
           acl_allows_some(request->lane->config, request->lane->image, subject_of(request),
                           operation, resource);
}

bool server_may(const server_request *request, acl_operation operation, acl_resource resource,
                tm_str name) {
    if (server_may_quietly(request, operation, resource, name)) return true;
    server_count(&request->connection->lane->stats.denials, 1);
    TM_LOG_WARN("denied an operation", TM_TEXT("principal", request->identity->principal),
                TM_TEXT("host", request->identity->host), TM_STR("api", request->api->wire->name),
                TM_STR("operation", acl_operation_names[operation]),
                TM_STR("resource", acl_resource_names[resource]),
                TM_TEXT("name", name_of(resource, name)));
    return false;
}

wire_error server_denial_error(acl_resource resource) {
    if (resource == ACL_TOPIC) return WIRE_TOPIC_AUTHORIZATION_FAILED;
    if (resource == ACL_GROUP) return WIRE_GROUP_AUTHORIZATION_FAILED;
    if (resource == ACL_TRANSACTIONAL_ID) return WIRE_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
    return WIRE_CLUSTER_AUTHORIZATION_FAILED;
}
