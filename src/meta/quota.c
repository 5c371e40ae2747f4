#include "meta/quota.h"

#include "base/memory.h"
#include "meta/shared.h"
#include "meta/tree.h"

const char *const meta_rate_keys[] = {"producer_byte_rate", "consumer_byte_rate"};
const char *const meta_quota_entity_types[] = {"user", "client-id"};

static int compare_names(const meta_quota_name *a, const meta_quota_name *b) {
    if (a->match != b->match) return a->match < b->match ? -1 : 1;
    return tm_str_compare(a->name, b->name);
}

static int order(const void *left, const void *right) {
    const meta_quota *a = left, *b = right;
    int sign = compare_names(&a->parts[META_QUOTA_USER], &b->parts[META_QUOTA_USER]);
    if (sign != 0) return sign;
    return compare_names(&a->parts[META_QUOTA_CLIENT], &b->parts[META_QUOTA_CLIENT]);
}

const meta_quota *meta_image_quota(const meta_image *image, const meta_quota *key) {
    return meta_tree_find(image->quotas, order, key);
}

const meta_quota *meta_image_next_quota(const meta_image *image, const meta_quota *previous) {
    return meta_tree_next(image->quotas, order, previous);
}

static meta_quota_name name_as(int match, tm_str name) {
    return (meta_quota_name){(meta_quota_match)match,
                             match == META_QUOTA_NAMED ? name : tm_str_of("")};
}

const meta_quota *meta_image_governing_quota(const meta_image *image, meta_rate rate, tm_str user,
                                             tm_str client_id) {
    for (int by_user = META_QUOTA_NAMED; by_user <= META_QUOTA_ABSENT; by_user++) {
        for (int by_client = META_QUOTA_NAMED; by_client <= META_QUOTA_ABSENT; by_client++) {
            meta_quota key = {{name_as(by_user, user), name_as(by_client, client_id)}};
            const meta_quota *quota = meta_image_quota(image, &key);
            if (quota != NULL && quota->rates[rate] > 0) return quota;
        }
    }
    return NULL;
}

bool meta_quota_is_empty(const meta_quota *quota) {
    return quota->rates[META_PRODUCER_RATE] == 0 && quota->rates[META_CONSUMER_RATE] == 0;
}

static meta_quota *copy_of(const meta_quota *quota) {
    size_t text_bytes =
        quota->parts[META_QUOTA_USER].name.size + quota->parts[META_QUOTA_CLIENT].name.size;
    meta_quota *copy = meta_shared_new(sizeof *copy + text_bytes, NULL);
    char *room = (char *)(copy + 1);
    *copy = *quota;
    TM_EACH (part, copy->parts, META_QUOTA_PART_COUNT) {
        if (part->name.size > 0) memcpy(room, part->name.data, part->name.size);
        part->name.data = room;
        room += part->name.size;
    }
    return copy;
}

void meta_image_put_quota(meta_image *draft, const meta_quota *quota) {
    bool existed = meta_image_quota(draft, quota) != NULL;
    if (meta_quota_is_empty(quota)) {
        if (existed) meta_tree_remove(&draft->quotas, order, quota);
        draft->quota_count -= existed;
        return;
    }
    meta_quota *copy = copy_of(quota);
    meta_tree_put(&draft->quotas, order, copy, draft->hash + (uint64_t)draft->quota_count);
    meta_shared_unref(copy);
    draft->quota_count += !existed;
}

typedef TM_VEC(wire_meta_record_quota) stored_quotas;

static void add_change(void *context, const void *before, const void *after) {
    const meta_quota *was = before, *is = after, *either = is != NULL ? is : was;
    TM_ASSERT(either != NULL);
    if (was != NULL && is != NULL && memcmp(was->rates, is->rates, sizeof is->rates) == 0) return;
    const meta_quota_name *user = &either->parts[META_QUOTA_USER];
    const meta_quota_name *client = &either->parts[META_QUOTA_CLIENT];
    TM_VEC_PUSH((stored_quotas *)context,
                (wire_meta_record_quota){
                    .user_match = (int8_t)user->match,
                    .user = user->name,
                    .client_match = (int8_t)client->match,
                    .client_id = client->name,
                    .producer_byte_rate = is != NULL ? is->rates[META_PRODUCER_RATE] : 0,
                    .consumer_byte_rate = is != NULL ? is->rates[META_CONSUMER_RATE] : 0,
                });
}

void meta_quotas_write(const meta_image *before, const meta_image *after,
                       wire_meta_record *record) {
    stored_quotas changes = {0};
    meta_tree_diff(before != NULL ? before->quotas : NULL, after->quotas, order, add_change,
                   &changes);
    record->quotas = changes.items;
    record->quotas_count = (int32_t)changes.count;
}

static bool is_sound(int8_t match, tm_str name) {
    if (match == META_QUOTA_NAMED) return name.size > 0 && name.size <= META_QUOTA_NAME_BYTES_MAX;
    return (match == META_QUOTA_DEFAULT || match == META_QUOTA_ABSENT) && name.size == 0;
}

tm_rc meta_quotas_read(meta_image *draft, const wire_meta_record *record, tm_error *err) {
    TM_EACH (from, record->quotas, record->quotas_count) {
        if (!is_sound(from->user_match, from->user) ||
            !is_sound(from->client_match, from->client_id) ||
            (from->user_match == META_QUOTA_ABSENT && from->client_match == META_QUOTA_ABSENT) ||
            from->producer_byte_rate < 0 || from->consumer_byte_rate < 0)
            return tm_fail(err, TM_CORRUPT, "a quota has an impossible name or rate");
        meta_quota quota = {
            {name_as(from->user_match, from->user), name_as(from->client_match, from->client_id)},
            {from->producer_byte_rate, from->consumer_byte_rate}};
        meta_image_put_quota(draft, &quota);
    }
    return TM_OK;
}
