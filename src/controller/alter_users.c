/* AlterUserScramCredentials. A request may set a user's credentials or delete them, for one
 * mechanism or for both, and all that it asks for a user happens or none of it does. */
#include "auth/scram.h"
#include "controller/open_call.h"
#include "wire/gen/users.h"
#include "wire/wire.h"

enum { CHANGES_MAX = 5000 }; /* Keeps a request's users within one entry. */

typedef struct {
    tm_str name;
    int8_t mechanism;
    const wire_credential_upsertion *upsertion; /* NULL for a deletion. */
    size_t position;
} change;

typedef struct {
    change *items;
    size_t count;
} changes;

static int compare_changes(const void *a, const void *b) {
    const change *left = a, *right = b;
    int sign = tm_str_compare(left->name, right->name);
    return sign != 0 ? sign
                     : (left->position > right->position) - (left->position < right->position);
}

/* Each user's lie together. It also makes room for the results. */
static changes list_changes(controller_call *call) {
    const wire_alter_user_scram_credentials_request *request = call->request;
    int32_t count = request->deletions_count + request->upsertions_count;
    changes all = {TM_ARENA_NEW(&call->arena, change, count)};
    TM_EACH (item, request->deletions, request->deletions_count) {
        all.items[all.count] = (change){item->name, item->mechanism, NULL, all.count};
        all.count++;
    }
    TM_EACH (item, request->upsertions, request->upsertions_count) {
        all.items[all.count] = (change){item->name, item->mechanism, item, all.count};
        all.count++;
    }
    qsort(all.items, all.count, sizeof *all.items, compare_changes);
    wire_alter_user_scram_credentials_response *response = call->response;
    response->results = WIRE_NEW(&call->arena, wire_altered_user, count);
    response->results_count = 0;
    return all;
}

/* Takes the next user's changes off the list, and adds that user's result. */
static wire_altered_user *next_user(controller_call *call, changes *all, changes *own) {
    if (all->count == 0) return NULL;
    *own = (changes){all->items, 1};
    while (own->count < all->count && tm_str_equal(own->items[own->count].name, own->items->name))
        own->count++;
    *all = (changes){all->items + own->count, all->count - own->count};
    wire_alter_user_scram_credentials_response *response = call->response;
    wire_altered_user *result = &response->results[response->results_count++];
    *result = (wire_altered_user){.user = own->items->name};
    return result;
}

static bool check_target(controller_call *call, wire_altered_user *result, int8_t mechanism) {
    const char *fault = config_user_fault(result->user);
    if (fault != NULL)
        return CONTROLLER_REFUSE(call, result, WIRE_UNACCEPTABLE_CREDENTIAL, "The request %s.",
                                 fault);
    return meta_is_scram(mechanism) ||
           CONTROLLER_REFUSE(call, result, WIRE_UNSUPPORTED_SASL_MECHANISM,
                             "Mechanism %d is neither SCRAM-SHA-256 nor SCRAM-SHA-512.", mechanism);
}

static bool check_credential(controller_call *call, wire_altered_user *result,
                             const wire_credential_upsertion *wanted) {
    size_t key_size = meta_key_size((config_mechanism)wanted->mechanism);
    if (wanted->iterations < META_ITERATIONS_MIN || wanted->iterations > META_ITERATIONS_MAX) {
        return CONTROLLER_REFUSE(call, result, WIRE_UNACCEPTABLE_CREDENTIAL,
                                 "The iterations are %d, but must be from %d to %d.",
                                 wanted->iterations, META_ITERATIONS_MIN, META_ITERATIONS_MAX);
    }
    if (wanted->salt.size == 0 || wanted->salt.size > META_SALT_BYTES_MAX) {
        return CONTROLLER_REFUSE(call, result, WIRE_UNACCEPTABLE_CREDENTIAL,
                                 "The salt has %zu bytes, but must have from 1 to %d.",
                                 wanted->salt.size, META_SALT_BYTES_MAX);
    }
    return wanted->salted_password.size == key_size ||
           CONTROLLER_REFUSE(call, result, WIRE_UNACCEPTABLE_CREDENTIAL,
                             "The salted password has %zu bytes, but must have %zu.",
                             wanted->salted_password.size, key_size);
}

static bool check_changes(controller_call *call, wire_altered_user *result, changes own) {
    const change *first = own.items, *last = &own.items[own.count - 1];
    if (own.count > 2 ||
        (own.count == 2 && (first->mechanism == last->mechanism ||
                            (first->upsertion == NULL) != (last->upsertion == NULL)))) {
        return CONTROLLER_REFUSE(call, result, WIRE_DUPLICATE_RESOURCE,
                                 "One request may either set or delete a user's credentials, and "
                                 "each only once.");
    }
    TM_EACH (item, own.items, own.count) {
        if (!check_target(call, result, item->mechanism)) return false;
        if (item->upsertion != NULL && !check_credential(call, result, item->upsertion))
            return false;
    }
    return true;
}

static bool delete_credentials(controller *c, controller_call *call, wire_altered_user *result,
                               changes own) {
    bool found = call->repeated_since >= 0; /* The first attempt may have done it. */
    TM_EACH (item, own.items, own.count) {
        config_mechanism scram = (config_mechanism)item->mechanism;
        if (meta_user_credential(meta_image_user(c->image, item->name), scram) == NULL) continue;
        meta_image_put_credential(c->image, item->name, scram, NULL);
        found = true;
    }
    return found || CONTROLLER_REFUSE(call, result, WIRE_RESOURCE_NOT_FOUND,
                                      "The cluster stores no such credential.");
}

static void put_credential(meta_image *draft, const wire_credential_upsertion *wanted) {
    config_mechanism scram = (config_mechanism)wanted->mechanism;
    meta_credential credential = {.iterations = wanted->iterations, .salt_size = wanted->salt.size};
    auth_key salted = {0};
    memcpy(credential.salt, wanted->salt.data, wanted->salt.size);
    memcpy(salted.bytes, wanted->salted_password.data, wanted->salted_password.size);
    auth_scram_derive(scram, &salted, &credential);
    meta_image_put_credential(draft, wanted->name, scram, &credential);
}

static bool put_credentials(controller *c, controller_call *call, wire_altered_user *result,
                            changes own) {
    meta_image *draft = c->image;
    if (draft->user_count >= META_USERS_MAX && meta_image_user(draft, result->user) == NULL) {
        return CONTROLLER_REFUSE(call, result, WIRE_POLICY_VIOLATION,
                                 "The cluster has %d users, which is the limit.", META_USERS_MAX);
    }
    if (tm_uuid_is_zero(draft->users_secret))
        auth_random_bytes(&draft->users_secret, sizeof draft->users_secret);
    TM_EACH (item, own.items, own.count) put_credential(draft, item->upsertion);
    return true;
}

bool controller_alter_users_run(controller *c, controller_call *call) {
    const wire_alter_user_scram_credentials_request *request = call->request;
    if (request->deletions_count + request->upsertions_count > CHANGES_MAX) {
        controller_alter_users_refuse(
            call, WIRE_POLICY_VIOLATION,
            tm_arena_format(&call->arena, "One request may make at most %d changes.", CHANGES_MAX));
        return true;
    }
    changes all = list_changes(call), own;
    for (wire_altered_user *result; (result = next_user(call, &all, &own)) != NULL;) {
        if (!check_changes(call, result, own)) continue;
        (void)(own.items->upsertion != NULL ? put_credentials(c, call, result, own)
                                            : delete_credentials(c, call, result, own));
    }
    return true;
}

void controller_alter_users_refuse(controller_call *call, int16_t error_code, tm_str message) {
    changes all = list_changes(call), own;
    for (wire_altered_user *result; (result = next_user(call, &all, &own)) != NULL;) {
        result->error_code = error_code;
        result->error_message = message;
    }
}
