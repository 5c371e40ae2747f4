#include "meta/quota.h"
#include "server/api/table.h"
#include "wire/gen/client_quotas.h"

enum { MATCH_EXACT, MATCH_DEFAULT, MATCH_ANY };
enum { PART_IP = META_QUOTA_PART_COUNT, PART_UNKNOWN }; /* No quota here has an address. */

typedef struct {
    const wire_describe_client_quotas_component *parts[PART_UNKNOWN];
    bool strict;
} filter;

static int part_of(tm_str type) {
    for (int part = 0; part < META_QUOTA_PART_COUNT; part++) {
        if (tm_str_is(type, meta_quota_entity_types[part])) return part;
    }
    return tm_str_is(type, "ip") ? PART_IP : PART_UNKNOWN;
}

static bool refuse(wire_describe_client_quotas_response *response, wire_error error,
                   const char *message) {
    response->error_code = (int16_t)error;
    response->error_message = tm_str_of(message);
    response->entries_count = -1;
    return false;
}

static bool read_filter(const wire_describe_client_quotas_request *body, filter *out,
                        wire_describe_client_quotas_response *response) {
    TM_EACH (component, body->components, body->components_count) {
        int part = part_of(component->entity_type);
        if (part == PART_UNKNOWN) {
            return refuse(response,
                          component->entity_type.size > 0 ? WIRE_UNSUPPORTED_VERSION
                                                          : WIRE_INVALID_REQUEST,
                          "An entity's type must be user, client-id or ip.");
        }
        if (out->parts[part] != NULL)
            return refuse(response, WIRE_INVALID_REQUEST, "The filter has one type twice.");
        if (component->match_type < MATCH_EXACT || component->match_type > MATCH_ANY)
            return refuse(response, WIRE_INVALID_REQUEST, "The kind of match is unknown.");
        if ((component->match_type == MATCH_EXACT) != (component->match.data != NULL))
            return refuse(response, WIRE_INVALID_REQUEST, "An exact match, alone, takes a name.");
        out->parts[part] = component;
    }
    return out->parts[PART_IP] == NULL || body->components_count == 1 ||
           refuse(response, WIRE_INVALID_REQUEST, "ip cannot be combined with another type.");
}

static bool passes(const filter *f, const meta_quota *quota) {
    for (int at = 0; at < META_QUOTA_PART_COUNT; at++) {
        const wire_describe_client_quotas_component *wanted = f->parts[at];
        const meta_quota_name *part = &quota->parts[at];
        if (part->match == META_QUOTA_ABSENT ? wanted != NULL : wanted == NULL && f->strict)
            return false;
        if (wanted == NULL || wanted->match_type == MATCH_ANY) continue;
        bool wants_default = wanted->match_type == MATCH_DEFAULT;
        if (wants_default != (part->match == META_QUOTA_DEFAULT) ||
            !tm_str_equal(part->name, wanted->match))
            return false;
    }
    return f->parts[PART_IP] == NULL;
}

static wire_describe_client_quotas_entry describe(const meta_quota *quota, tm_arena *arena) {
    wire_describe_client_quotas_entry entry = {
        .entity = WIRE_NEW(arena, wire_client_quota_entity, META_QUOTA_PART_COUNT),
        .values = WIRE_NEW(arena, wire_describe_client_quotas_value, META_RATE_COUNT)};
    for (int at = 0; at < META_QUOTA_PART_COUNT; at++) {
        const meta_quota_name *part = &quota->parts[at];
        if (part->match == META_QUOTA_ABSENT) continue;
        entry.entity[entry.entity_count++] =
            (wire_client_quota_entity){tm_str_of(meta_quota_entity_types[at]),
                                       part->match == META_QUOTA_NAMED ? part->name : (tm_str){0}};
    }
    for (int rate = 0; rate < META_RATE_COUNT; rate++) {
        if (quota->rates[rate] == 0) continue;
        entry.values[entry.values_count++] = (wire_describe_client_quotas_value){
            tm_str_of(meta_rate_keys[rate]), (double)quota->rates[rate]};
    }
    return entry;
}

void api_describe_client_quotas(server_request *request) {
    const wire_describe_client_quotas_request *body = request->body;
    const meta_image *image = request->lane->image;
    wire_describe_client_quotas_response response = wire_describe_client_quotas_response_defaults;
    filter f = {.strict = body->strict};
    TM_VEC(wire_describe_client_quotas_entry) found = {0};
    if (read_filter(body, &f, &response)) {
        for (const meta_quota *each = NULL; (each = meta_image_next_quota(image, each)) != NULL;) {
            if (passes(&f, each)) TM_VEC_PUSH(&found, describe(each, &request->arena));
        }
        response.entries = found.items;
        response.entries_count = (int32_t)found.count;
    }
    server_respond(request, &response);
    TM_VEC_FREE(&found);
}
