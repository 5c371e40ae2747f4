#include "admin/acls.h"

#include "admin/change.h"
#include "admin/text.h"
#include "wire/gen/acls.h"

enum { VERSION = 3 };

tm_rc admin_find_acls(admin_client *admin, const acl_binding *filter, admin_acls *found,
                      tm_error *err) {
    const acl_scope *scope = &filter->scope;
    wire_describe_acls_request request = {
        (int8_t)scope->resource,   scope->name, (int8_t)scope->pattern,
        scope->principal,          scope->host, (int8_t)filter->operation,
        (int8_t)filter->permission};
    TM_TRY(admin_refresh(admin, NULL, 0, err));
    admin_call call = {admin->responder, &wire_describe_acls_api, VERSION, &request};
    TM_TRY(admin_ask(admin, &call, TM_NEVER, err));
    const wire_describe_acls_response *response = call.response;
    if (response->error_code != WIRE_NONE)
        return admin_refused(admin->arena, response->error_code, response->error_message, err);
    TM_EACH (resource, response->resources, response->resources_count) {
        TM_EACH (acl, resource->acls, resource->acls_count) {
            TM_VEC_PUSH(found, (acl_binding){{resource->resource_type, resource->pattern_type,
                                              resource->resource_name, acl->principal, acl->host},
                                             acl->operation,
                                             acl->permission_type});
        }
    }
    return TM_OK;
}

static admin_verdict creation_verdict(const void *answer) {
    const wire_create_acls_response *response = answer;
    TM_EACH (result, response->results, response->results_count) {
        if (result->error_code != WIRE_NONE)
            return (admin_verdict){result->error_code, result->error_message};
    }
    return (admin_verdict){WIRE_NONE};
}

tm_rc admin_create_acls(admin_client *admin, const admin_acls *acls, tm_error *err) {
    wire_create_acls_request request = {WIRE_NEW(admin->arena, wire_acl_creation, acls->count)};
    TM_EACH (acl, acls->items, acls->count) {
        const acl_scope *scope = &acl->scope;
        request.creations[request.creations_count++] =
            (wire_acl_creation){(int8_t)scope->resource, scope->name, (int8_t)scope->pattern,
                                scope->principal,        scope->host, (int8_t)acl->operation,
                                (int8_t)acl->permission};
    }
    admin_call call = {.api = &wire_create_acls_api, .version = VERSION, .request = &request};
    return admin_require_change(admin, &call, NULL, creation_verdict, err);
}

static admin_verdict deletion_verdict(const void *answer) {
    const wire_delete_acls_response *response = answer;
    TM_EACH (result, response->filter_results, response->filter_results_count) {
        if (result->error_code != WIRE_NONE)
            return (admin_verdict){result->error_code, result->error_message};
    }
    return (admin_verdict){WIRE_NONE};
}

tm_rc admin_delete_acls(admin_client *admin, const admin_acls *filters, admin_acls *removed,
                        tm_error *err) {
    wire_delete_acls_request request = {WIRE_NEW(admin->arena, wire_acl_filter, filters->count)};
    TM_EACH (filter, filters->items, filters->count) {
        const acl_scope *scope = &filter->scope;
        request.filters[request.filters_count++] =
            (wire_acl_filter){(int8_t)scope->resource,   scope->name, (int8_t)scope->pattern,
                              scope->principal,          scope->host, (int8_t)filter->operation,
                              (int8_t)filter->permission};
    }
    admin_call call = {.api = &wire_delete_acls_api, .version = VERSION, .request = &request};
    tm_rc rc = admin_require_change(admin, &call, NULL, deletion_verdict, err);
    if (call.state != ADMIN_CALL_ANSWERED) return rc;
    const wire_delete_acls_response *response = call.response;
    TM_EACH (result, response->filter_results, response->filter_results_count) {
        TM_EACH (acl, result->matching_acls, result->matching_acls_count) {
            TM_VEC_PUSH(removed, (acl_binding){{acl->resource_type, acl->pattern_type,
                                                acl->resource_name, acl->principal, acl->host},
                                               acl->operation,
                                               acl->permission_type});
        }
    }
    return rc;
}

static int compare_acls(const void *left, const void *right) {
    const acl_binding *a = left, *b = right;
    int order = a->scope.resource - b->scope.resource;
    if (order == 0) order = tm_str_compare(a->scope.name, b->scope.name);
    if (order == 0) order = a->scope.pattern - b->scope.pattern;
    if (order == 0) order = tm_str_compare(a->scope.principal, b->scope.principal);
    if (order == 0) order = tm_str_compare(a->scope.host, b->scope.host);
    if (order == 0) order = a->permission - b->permission;
    return order != 0 ? order : a->operation - b->operation;
}

json_t *admin_report_acls(admin_acls *acls) {
    json_t *rows = json_array();
    if (acls->count > 0) qsort(acls->items, acls->count, sizeof *acls->items, compare_acls);
    TM_EACH (acl, acls->items, acls->count) {
        if (acl > acls->items && compare_acls(acl - 1, acl) == 0) continue;
        const acl_scope *scope = &acl->scope;
        json_array_append_new(
            rows, json_pack("{s:s, s:s, s:o, s:o, s:o, s:s, s:s}", "resource_type",
                            acl_name_of(acl_resource_names, scope->resource), "pattern_type",
                            acl_name_of(acl_pattern_names, scope->pattern), "name",
                            admin_json_text(scope->name), "principal",
                            admin_json_text(scope->principal), "host", admin_json_text(scope->host),
                            "operation", acl_name_of(acl_operation_names, acl->operation),
                            "permission", acl_name_of(acl_permission_names, acl->permission)));
    }
    return json_pack("{s:o}", "acls", rows);
}
