#include "meta/acl_index.h"
#include "server/api/table.h"
#include "wire/gen/acls.h"

typedef struct {
    TM_VEC(wire_described_acl_resource) resources;
    TM_VEC(wire_described_acl) acls; /* Of each of `resources` in turn. */
} listing;

static bool is_resource(const wire_described_acl_resource *resource, const acl_scope *scope) {
    return resource->resource_type == scope->resource && resource->pattern_type == scope->pattern &&
           tm_str_equal(resource->resource_name, scope->name);
}

static bool add(void *context, const acl_binding *acl) {
    listing *all = context;
    const acl_scope *scope = &acl->scope;
    if (all->resources.count == 0 ||
        !is_resource(&all->resources.items[all->resources.count - 1], scope)) {
        TM_VEC_PUSH(&all->resources,
                    (wire_described_acl_resource){(int8_t)scope->resource, scope->name,
                                                  (int8_t)scope->pattern});
    }
    all->resources.items[all->resources.count - 1].acls_count++;
    TM_VEC_PUSH(&all->acls, (wire_described_acl){scope->principal, scope->host,
                                                 (int8_t)acl->operation, (int8_t)acl->permission});
    return true;
}

void api_describe_acls(server_request *request) {
    const wire_describe_acls_request *body = request->body;
    acl_binding filter = {{body->resource_type_filter, body->pattern_type_filter,
                           body->resource_name_filter, body->principal_filter, body->host_filter},
                          body->operation,
                          body->permission_type};
    wire_describe_acls_response response = wire_describe_acls_response_defaults;
    listing all = {0};
    tm_error err;
    if (!server_has_acls(request)) {
        response.error_code = WIRE_SECURITY_DISABLED;
        response.error_message = tm_str_of(API_NO_AUTHORIZER_MESSAGE);
    } else if (acl_check_filter(&filter, &err) != TM_OK) {
        response.error_code = WIRE_INVALID_REQUEST;
        response.error_message = tm_str_of(err.message);
    } else {
        meta_acls_search(request->lane->image, &filter, &(meta_acl_search){add, &all, INT64_MAX});
    }
    wire_described_acl *next = all.acls.items;
    TM_EACH (resource, all.resources.items, all.resources.count) {
        resource->acls = next;
        next += resource->acls_count;
    }
    response.resources = all.resources.items;
    response.resources_count = (int32_t)all.resources.count;
    server_respond(request, &response);
    TM_VEC_FREE(&all.resources);
    TM_VEC_FREE(&all.acls);
}
