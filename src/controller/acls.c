/* CreateAcls and DeleteAcls. Either may be repeated after a change of controller. */
#include "wire/gen/acls.h"

#include "controller/open_call.h"
#include "meta/acl_index.h"
#include "wire/wire.h"

/* For one request. The looks bound the time for which a deletion holds up the control loop. */
enum { CHANGES_MAX = 10000, DELETED_BYTES_MAX = 2 << 20, LOOKS_MAX = 5 * META_ACLS_MAX };

/* Sets or clears the binding's bit. False if that changes nothing. */
static bool put(controller *c, controller_call *call, const acl_binding *acl, bool present) {
    meta_acl_entry entry = meta_acls_find(c->image, &acl->scope);
    acl_operations *operations = acl->permission == ACL_ALLOW ? &entry.allowed : &entry.denied;
    if (((*operations & ACL_BIT(acl->operation)) != 0) == present) return false;
    *operations ^= ACL_BIT(acl->operation);
    controller_note note = {present ? NOTE_ACL_CREATED : NOTE_ACL_DELETED,
                            .why = acl_format(acl, &c->notes.text)};
    TM_VEC_PUSH(&c->notes.list, note);
    meta_acls_put(c->image, &acl->scope, entry.allowed, entry.denied);
    if (!present) call->rewritten_bytes += meta_acl_bytes(&acl->scope);
    return true;
}

static bool has_room(const meta_image *image, const acl_binding *acl) {
    meta_acl_entry entry = meta_acls_find(image, &acl->scope);
    acl_operations present = acl->permission == ACL_ALLOW ? entry.allowed : entry.denied;
    return (present & ACL_BIT(acl->operation)) != 0 ||
           (image->acl_count < META_ACLS_MAX &&
            image->acl_bytes + (int64_t)meta_acl_bytes(&acl->scope) <= META_ACL_BYTES_MAX);
}

static bool create(controller *c, controller_call *call, const wire_acl_creation *wish,
                   wire_acl_creation_result *result) {
    acl_binding acl = {{wish->resource_type, wish->resource_pattern_type, wish->resource_name,
                        wish->principal, wish->host},
                       wish->operation,
                       wish->permission_type};
    tm_error err;
    if (acl_check_binding(&acl, &err) != TM_OK)
        return CONTROLLER_REFUSE(call, result, WIRE_INVALID_REQUEST, "%s", err.message);
    if (!has_room(c->image, &acl)) {
        return CONTROLLER_REFUSE(call, result, WIRE_POLICY_VIOLATION,
                                 "A cluster may have at most %d ACLs, with %d MiB of text in all.",
                                 META_ACLS_MAX, META_ACL_BYTES_MAX >> 20);
    }
    return put(c, call, &acl, true);
}

void controller_create_acls_refuse(controller_call *call, int16_t error_code, tm_str message) {
    wire_create_acls_response *response = call->response;
    response->results_count = ((const wire_create_acls_request *)call->request)->creations_count;
    response->results = WIRE_NEW(&call->arena, wire_acl_creation_result, response->results_count);
    TM_EACH (result, response->results, response->results_count)
        *result = (wire_acl_creation_result){error_code, message};
}

bool controller_create_acls_run(controller *c, controller_call *call) {
    const wire_create_acls_request *request = call->request;
    wire_create_acls_response *response = call->response;
    if (request->creations_count > CHANGES_MAX) {
        controller_create_acls_refuse(
            call, WIRE_POLICY_VIOLATION,
            tm_arena_format(&call->arena, "One request may create at most %d ACLs.", CHANGES_MAX));
        return true;
    }
    controller_create_acls_refuse(call, WIRE_NONE, tm_str_of(""));
    for (int32_t at = 0; at < request->creations_count; at++)
        (void)create(c, call, &request->creations[at], &response->results[at]);
    return true;
}

typedef struct {
    tm_arena *arena;
    TM_VEC(wire_deleted_acl) found; /* For each filter in turn. */
    size_t bytes;
} deletion;

static bool collect(void *context, const acl_binding *acl) {
    deletion *d = context;
    const acl_scope *scope = &acl->scope;
    d->bytes += meta_acl_bytes(scope);
    if (d->found.count >= CHANGES_MAX || d->bytes > DELETED_BYTES_MAX) return false;
    TM_VEC_PUSH(&d->found, (wire_deleted_acl){
                               .resource_type = (int8_t)scope->resource,
                               .resource_name = tm_arena_str(d->arena, scope->name),
                               .pattern_type = (int8_t)scope->pattern,
                               .principal = tm_arena_str(d->arena, scope->principal),
                               .host = tm_arena_str(d->arena, scope->host),
                               .operation = (int8_t)acl->operation,
                               .permission_type = (int8_t)acl->permission,
                           });
    return true;
}

/* A filter deletes all that it matches, or nothing. */
static bool match(const controller *c, controller_call *call, meta_acl_search *search,
                  const wire_acl_filter *wish, wire_acl_filter_result *result) {
    deletion *d = search->context;
    acl_binding filter = {{wish->resource_type_filter, wish->pattern_type_filter,
                           wish->resource_name_filter, wish->principal_filter, wish->host_filter},
                          wish->operation,
                          wish->permission_type};
    tm_error err;
    if (acl_check_filter(&filter, &err) != TM_OK)
        return CONTROLLER_REFUSE(call, result, WIRE_INVALID_REQUEST, "%s", err.message);
    size_t first = d->found.count;
    if (search->looks_left <= 0 || !meta_acls_search(c->image, &filter, search)) {
        d->found.count = first;
        search->looks_left = 0;
        return CONTROLLER_REFUSE(call, result, WIRE_POLICY_VIOLATION,
                                 "One request may delete at most %d ACLs, with %d MiB of text, and "
                                 "look through %d. Send fewer or narrower filters.",
                                 CHANGES_MAX, DELETED_BYTES_MAX >> 20, LOOKS_MAX);
    }
    result->matching_acls = WIRE_NEW(&call->arena, wire_deleted_acl, d->found.count - first);
    for (size_t at = first; at < d->found.count; at++)
        result->matching_acls[result->matching_acls_count++] = d->found.items[at];
    return true;
}

void controller_delete_acls_refuse(controller_call *call, int16_t error_code, tm_str message) {
    wire_delete_acls_response *response = call->response;
    int32_t count = ((const wire_delete_acls_request *)call->request)->filters_count;
    response->filter_results = WIRE_NEW(&call->arena, wire_acl_filter_result, count);
    response->filter_results_count = count;
    TM_EACH (result, response->filter_results, count)
        *result = (wire_acl_filter_result){error_code, message};
}

/* As in Kafka, every filter sees the ACLs as they were before the request. */
bool controller_delete_acls_run(controller *c, controller_call *call) {
    const wire_delete_acls_request *request = call->request;
    wire_delete_acls_response *response = call->response;
    if (request->filters_count > CHANGES_MAX) {
        controller_delete_acls_refuse(
            call, WIRE_POLICY_VIOLATION,
            tm_arena_format(&call->arena, "One request may have at most %d filters.", CHANGES_MAX));
        return true;
    }
    controller_delete_acls_refuse(call, WIRE_NONE, (tm_str){0});
    deletion d = {&call->arena};
    meta_acl_search search = {collect, &d, LOOKS_MAX};
    for (int32_t at = 0; at < request->filters_count; at++)
        (void)match(c, call, &search, &request->filters[at], &response->filter_results[at]);
    TM_EACH (found, d.found.items, d.found.count) {
        acl_binding acl = {{found->resource_type, found->pattern_type, found->resource_name,
                            found->principal, found->host},
                           found->operation,
                           found->permission_type};
        (void)put(c, call, &acl, false);
    }
    TM_VEC_FREE(&d.found);
    return true;
}
