/* AlterClientQuotas. Each entry takes effect whole or not at all. */
#include <math.h>

#include "config/text.h"
#include "controller/open_call.h"
#include "controller/repeats.h"
#include "meta/quota.h"
#include "wire/gen/client_quotas.h"
#include "wire/wire.h"

typedef struct {
    controller_call *call;
    const wire_alter_client_quotas_entry *entry;
    wire_alter_client_quotas_result *result;
    meta_quota quota;
} alteration;

#define REFUSE(a, ...) CONTROLLER_REFUSE((a)->call, (a)->result, WIRE_INVALID_REQUEST, __VA_ARGS__)

static int find_word(const char *const *words, int count, tm_str word) {
    for (int at = 0; at < count; at++) {
        if (tm_str_is(word, words[at])) return at;
    }
    return -1;
}

static bool read_entity(alteration *a) {
    TM_EACH (part, a->quota.parts, META_QUOTA_PART_COUNT)
        *part = (meta_quota_name){META_QUOTA_ABSENT, tm_str_of("")};
    if (a->entry->entity_count == 0) return REFUSE(a, "A quota needs a user or a client id.");
    TM_EACH (given, a->entry->entity, a->entry->entity_count) {
        int at = find_word(meta_quota_entity_types, META_QUOTA_PART_COUNT, given->entity_type);
        if (at < 0) {
            return REFUSE(a, "tidemark has quotas for user and client-id, and none for %s.",
                          config_quote(&a->call->arena, given->entity_type));
        }
        const char *type = meta_quota_entity_types[at];
        meta_quota_name *part = &a->quota.parts[at];
        tm_str name = given->entity_name;
        if (part->match != META_QUOTA_ABSENT) return REFUSE(a, "The %s is given twice.", type);
        if (name.data == NULL) {
            part->match = META_QUOTA_DEFAULT;
        } else if (name.size > 0 && name.size <= META_QUOTA_NAME_BYTES_MAX) {
            *part = (meta_quota_name){META_QUOTA_NAMED, name};
        } else {
            return REFUSE(a, "The %s must have 1 to %d bytes.", type, META_QUOTA_NAME_BYTES_MAX);
        }
    }
    return true;
}

static bool apply_ops(alteration *a) {
    bool seen[META_RATE_COUNT] = {0};
    TM_EACH (op, a->entry->ops, a->entry->ops_count) {
        int rate = find_word(meta_rate_keys, META_RATE_COUNT, op->key);
        if (rate < 0 && op->remove) continue;
        if (rate < 0) {
            return REFUSE(a, "tidemark honours producer_byte_rate and consumer_byte_rate, not %s.",
                          config_quote(&a->call->arena, op->key));
        }
        if (seen[rate]) return REFUSE(a, "%s is given twice.", meta_rate_keys[rate]);
        seen[rate] = true;
        bool is_whole = op->value >= 1 && op->value <= 0x1p63 && op->value == floor(op->value);
        if (!op->remove && !is_whole)
            return REFUSE(a, "%s must be a whole number from 1 to 2^63.", meta_rate_keys[rate]);
        if (op->remove) {
            a->quota.rates[rate] = 0;
        } else {
            a->quota.rates[rate] = op->value < 0x1p63 ? (int64_t)op->value : INT64_MAX;
        }
    }
    return true;
}

static bool alter(controller *c, alteration *a, bool validate_only) {
    const meta_quota *present = meta_image_quota(c->image, &a->quota);
    if (present != NULL) memcpy(a->quota.rates, present->rates, sizeof present->rates);
    if (!apply_ops(a)) return false;
    if (present == NULL && !meta_quota_is_empty(&a->quota) &&
        c->image->quota_count >= META_QUOTAS_MAX) {
        return CONTROLLER_REFUSE(a->call, a->result, WIRE_POLICY_VIOLATION,
                                 "The cluster has %d quotas, which is the limit.", META_QUOTAS_MAX);
    }
    if (!validate_only) meta_image_put_quota(c->image, &a->quota);
    return true;
}

/* Equal only for equal entities, in whichever order their parts were given. */
static tm_str key_of(const alteration *a) {
    const meta_quota_name *user = &a->quota.parts[META_QUOTA_USER];
    const meta_quota_name *client = &a->quota.parts[META_QUOTA_CLIENT];
    tm_buf key = {0};
    tm_buf_format(&key, "%d %d %zu ", (int)user->match, (int)client->match, user->name.size);
    tm_buf_append(&key, user->name.data, user->name.size);
    tm_buf_append(&key, client->name.data, client->name.size);
    tm_str copy = tm_arena_str(&a->call->arena, (tm_str){(const char *)key.data, key.size});
    tm_buf_free(&key);
    return copy;
}

void controller_alter_quotas_refuse(controller_call *call, int16_t error_code, tm_str message) {
    const wire_alter_client_quotas_request *request = call->request;
    wire_alter_client_quotas_response *response = call->response;
    response->entries =
        WIRE_NEW(&call->arena, wire_alter_client_quotas_result, request->entries_count);
    response->entries_count = request->entries_count;
    for (int32_t at = 0; at < request->entries_count; at++) {
        response->entries[at] = (wire_alter_client_quotas_result){
            error_code, message, request->entries[at].entity, request->entries[at].entity_count};
    }
}

bool controller_alter_quotas_run(controller *c, controller_call *call) {
    const wire_alter_client_quotas_request *request = call->request;
    const wire_alter_client_quotas_response *response = call->response;
    if (request->entries_count > CONTROLLER_CALL_TOPICS_MAX) {
        controller_alter_quotas_refuse(call, WIRE_POLICY_VIOLATION,
                                       tm_arena_format(&call->arena,
                                                       "One request may change at most %d quotas.",
                                                       CONTROLLER_CALL_TOPICS_MAX));
        return true;
    }
    controller_alter_quotas_refuse(call, WIRE_NONE, (tm_str){0});
    alteration *sound = TM_ARENA_NEW(&call->arena, alteration, request->entries_count);
    tm_str *keys = TM_ARENA_NEW(&call->arena, tm_str, request->entries_count);
    int32_t count = 0;
    for (int32_t at = 0; at < request->entries_count; at++) {
        sound[count] = (alteration){call, &request->entries[at], &response->entries[at]};
        if (!read_entity(&sound[count])) continue;
        keys[count] = key_of(&sound[count]);
        count++;
    }
    const controller_repeat *repeats = controller_find_repeats(keys, count, &call->arena);
    for (int32_t at = 0; at < count; at++) {
        (void)(repeats[at] == CONTROLLER_UNIQUE
                   ? alter(c, &sound[at], request->validate_only)
                   : REFUSE(&sound[at], "The request names this entity more than once."));
    }
    return true;
}
