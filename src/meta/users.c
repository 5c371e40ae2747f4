#include "meta/users.h"

#include "base/memory.h"
#include "meta/shared.h"
#include "meta/tree.h"
#include "wire/gen/meta_record.h"
#include "wire/wire.h"

static int order_by_name(const void *a, const void *b) {
    return tm_str_compare(((const meta_user *)a)->name, ((const meta_user *)b)->name);
}

const meta_user *meta_image_user(const meta_image *image, tm_str name) {
    return meta_tree_find(image->users, order_by_name, &(meta_user){.name = name});
}

const meta_user *meta_image_next_user(const meta_image *image, const meta_user *previous) {
    return meta_tree_next(image->users, order_by_name, previous);
}

const meta_credential *meta_user_credential(const meta_user *user, config_mechanism scram) {
    if (user == NULL) return NULL;
    const meta_credential *found = scram == CONFIG_SCRAM_SHA_256 ? &user->sha_256 : &user->sha_512;
    return found->iterations > 0 ? found : NULL;
}

static void remove_user(meta_image *draft, tm_str name) {
    if (meta_image_user(draft, name) == NULL) return;
    meta_tree_remove(&draft->users, order_by_name, &(meta_user){.name = name});
    draft->user_count--;
}

/* The tree's balance must be out of the hands of whoever chooses the names. */
static uint64_t seed_of(const meta_image *image, tm_str name) {
    uint64_t seed = tm_load_be64(image->users_secret.bytes);
    TM_EACH (letter, name.data, name.size)
        seed = (seed ^ (seed >> 29) ^ (uint8_t)*letter) * 0x9e3779b97f4a7c15U;
    return seed;
}

void meta_image_put_credential(meta_image *draft, tm_str name, config_mechanism scram,
                               const meta_credential *credential) {
    const meta_user *earlier = meta_image_user(draft, name);
    meta_user *user = meta_shared_new(sizeof *user + name.size + 1, NULL);
    if (earlier != NULL) *user = *earlier;
    user->name = (tm_str){memcpy(user + 1, name.data, name.size), name.size};
    bool is_256 = scram == CONFIG_SCRAM_SHA_256;
    config_mechanism other = is_256 ? CONFIG_SCRAM_SHA_512 : CONFIG_SCRAM_SHA_256;
    *(is_256 ? &user->sha_256 : &user->sha_512) =
        credential != NULL ? *credential : (meta_credential){0};
    user->newest = credential != NULL ? scram : other;
    if (meta_user_credential(user, user->newest) == NULL) {
        remove_user(draft, user->name);
    } else {
        draft->user_count += earlier == NULL;
        meta_tree_put(&draft->users, order_by_name, user, seed_of(draft, user->name));
    }
    meta_shared_unref(user);
}

/* ---- In records ---- */

typedef struct {
    tm_arena *arena;
    TM_VEC(wire_meta_record_user) users;
} writer;

static void write_credential(const meta_user *user, config_mechanism scram,
                             wire_meta_record_user *out) {
    const meta_credential *from = meta_user_credential(user, scram);
    if (from == NULL) return;
    out->credentials[out->credentials_count++] = (wire_meta_record_credential){
        .mechanism = (int8_t)scram,
        .iterations = from->iterations,
        .salt = {from->salt, from->salt_size},
        .stored_key = {from->stored_key, meta_key_size(scram)},
        .server_key = {from->server_key, meta_key_size(scram)},
    };
}

static void write_user(void *context, const void *before, const void *after) {
    writer *w = context;
    const meta_user *user = after != NULL ? after : before;
    wire_meta_record_user out = {.name = user->name};
    if (after != NULL) {
        bool is_256 = user->newest == CONFIG_SCRAM_SHA_256;
        out.credentials = WIRE_NEW(w->arena, wire_meta_record_credential, 2);
        write_credential(user, is_256 ? CONFIG_SCRAM_SHA_512 : CONFIG_SCRAM_SHA_256, &out);
        write_credential(user, user->newest, &out);
    }
    TM_VEC_PUSH(&w->users, out);
}

void meta_users_write(const meta_image *before, const meta_image *after, tm_arena *arena,
                      wire_meta_record_users *record) {
    writer w = {arena};
    meta_tree_diff(before != NULL ? before->users : NULL, after->users, order_by_name, write_user,
                   &w);
    record->changed = tm_arena_copy(arena, w.users.items, w.users.count * sizeof *record->changed);
    record->changed_count = (int32_t)w.users.count;
    TM_VEC_FREE(&w.users);
    if (before == NULL || !tm_uuid_equal(before->users_secret, after->users_secret))
        record->secret = after->users_secret;
}

static bool read_credential(meta_image *draft, tm_str name,
                            const wire_meta_record_credential *from) {
    config_mechanism scram = (config_mechanism)from->mechanism;
    if (!meta_is_scram(scram) || from->iterations < META_ITERATIONS_MIN ||
        from->iterations > META_ITERATIONS_MAX || from->salt.size == 0 ||
        from->salt.size > META_SALT_BYTES_MAX || from->stored_key.size != meta_key_size(scram) ||
        from->server_key.size != meta_key_size(scram))
        return false;
    meta_credential credential = {.iterations = from->iterations, .salt_size = from->salt.size};
    memcpy(credential.salt, from->salt.data, from->salt.size);
    memcpy(credential.stored_key, from->stored_key.data, from->stored_key.size);
    memcpy(credential.server_key, from->server_key.data, from->server_key.size);
    meta_image_put_credential(draft, name, scram, &credential);
    return true;
}

tm_rc meta_users_read(meta_image *draft, const wire_meta_record_users *record, tm_error *err) {
    if (!tm_uuid_is_zero(record->secret)) draft->users_secret = record->secret;
    TM_EACH (user, record->changed, record->changed_count) {
        const char *fault = config_user_fault(user->name);
        if (fault != NULL) return tm_fail(err, TM_CORRUPT, "it %s", fault);
        remove_user(draft, user->name);
        TM_EACH (credential, user->credentials, user->credentials_count) {
            if (!read_credential(draft, user->name, credential))
                return tm_fail(err, TM_CORRUPT, "a user has an impossible credential");
        }
    }
    if (draft->user_count <= META_USERS_MAX) return TM_OK;
    return tm_fail(err, TM_CORRUPT, "it makes more than %d users", META_USERS_MAX);
}
