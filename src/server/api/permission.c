#include "server/api/permission.h"

#include "server/api/table.h"
#include "wire/field.h"

static bool meets(const server_request *request, const api_need *need, tm_str name, bool quietly) {
    if (need->or_cluster != 0 &&
        server_may_quietly(request, need->or_cluster, ACL_CLUSTER, (tm_str){0}))
        return true;
    return (quietly ? server_may_quietly : server_may)(request, need->operation, need->resource,
                                                       name);
}

bool api_admit(server_request *request) {
    const api_permission *permission = &request->api->permission;
    TM_ASSERT(permission->is_stated);
    TM_EACH (need, permission->needs, API_NEEDS_MAX) {
        if (!need->is_single) continue;
        tm_str name = {0};
        if (need->resource != ACL_CLUSTER)
            memcpy(&name, (const char *)request->body + need->name_at, sizeof name);
        if (meets(request, need, name, false)) continue;
        permission->refuse(request, server_denial_error(need->resource));
        return false;
    }
    return true;
}

bool api_meets_need(const server_request *request, acl_resource resource, tm_str name,
                    bool quietly) {
    TM_EACH (need, request->api->permission.needs, API_NEEDS_MAX) {
        if (need->resource == resource) return meets(request, need, name, quietly);
    }
    TM_UNREACHABLE();
}

void api_refuse_whole(server_request *request, wire_error error) {
    const wire_type *type = request->api->wire->response;
    const wire_field *code = wire_find_field(type, "error_code");
    const wire_field *message = wire_find_field(type, "error_message");
    TM_ASSERT(code != NULL);
    char *response = wire_new(&request->arena, type, 1);
    memcpy(response + code->offset, &(int16_t){(int16_t)error}, sizeof(int16_t));
    tm_str text = tm_str_of(API_DENIAL_MESSAGE);
    if (message != NULL) memcpy(response + message->offset, &text, sizeof text);
    server_respond(request, response);
}
