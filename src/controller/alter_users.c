/* AlterUserScramCredentials. As in Kafka, a request may make one change to each user. */
#include "auth/scram.h"
#include "controller/open_call.h"
#include "wire/gen/users.h"
#include "wire/wire.h"

enum { CHANGES_MAX = 5000 }; /* Keeps a request's users within one entry. */

/* The deletions, then the upsertions. */
typedef struct {
    int32_t count;
    tm_str *names;
    controller_repeat *repeats;
} changes;

static changes list_changes(controller_call *call) {
    const wire_alter_user_scram_credentials_request *request = call->request;
    int32_t most = request->deletions_count + request->upsertions_count;
    changes all = {.names = TM_ARENA_NEW(&call->arena, tm_str, most)};
    TM_EACH (item, request->deletions, request->deletions_count) all.names[all.count++] = item->name;
    TM_EACH (item, request->upsertions, request->upsertions_count)
        all.names[all.count++] = item->name;
    all.repeats = controller_find_repeats(all.names, all.count, &call->arena);
    wire_alter_user_scram_credentials_response *response = call->response;
    response->results = WIRE_NEW(&call->arena, wire_altered_user, all.count);
    response->results_count = 0;
    return all;
}

static wire_altered_user *add_result(controller_call *call, tm_str name) {
    wire_alter_user_scram_credentials_response *response = call->response;
    wire_altered_user *result = &response->results[response->results_count++];
    *result = (wire_altered_user){.user = name};
    return result;
}

static bool check_target(controller_call *call, wire_altered_user *result, int8_t mechanism) {
    const char *fault = config_user_fault(result->user);
    if (fault != NULL)
        return CONTROLLER_REFUSE(call, result, WIRE_UNACCEPTABLE_CREDENTIAL, "It %s.", fault);
    return meta_is_scram(mechanism) ||
           CONTROLLER_REFUSE(call, result, WIRE_UNSUPPORTED_SASL_MECHANISM,
                             "Mechanism %d is neither SCRAM-SHA-256 nor SCRAM-SHA-512.", mechanism);
}

static bool remove_credential(controller *c, controller_call *call, wire_altered_user *result,
                              const wire_credential_deletion *wanted) {
    if (!check_target(call, result, wanted->mechanism)) return false;
    config_mechanism scram = (config_mechanism)wanted->mechanism;
    if (meta_user_credential(meta_image_user(c->image, wanted->name), scram) == NULL) {
        return call->repeated_since >= 0 || /* The first attempt may have done it. */
               CONTROLLER_REFUSE(call, result, WIRE_RESOURCE_NOT_FOUND,
                                 "The user has no credential for %s.",
                                 config_mechanism_names[scram]);
    }
    meta_image_put_credential(c->image, wanted->name, scram, NULL);
    return true;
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

static bool put_credential(controller *c, controller_call *call, wire_altered_user *result,
                           const wire_credential_upsertion *wanted) {
    if (!check_target(call, result, wanted->mechanism) || !check_credential(call, result, wanted))
        return false;
    meta_image *image = c->image;
    if (image->user_count >= META_USERS_MAX && meta_image_user(image, wanted->name) == NULL) {
        return CONTROLLER_REFUSE(call, result, WIRE_POLICY_VIOLATION,
                                 "The cluster has %d users, which is the limit.", META_USERS_MAX);
    }
    if (tm_uuid_is_zero(image->users_secret))
        auth_random_bytes(&image->users_secret, sizeof image->users_secret);
    config_mechanism scram = (config_mechanism)wanted->mechanism;
    meta_credential credential = {.iterations = wanted->iterations, .salt_size = wanted->salt.size};
    auth_key salted = {0};
    memcpy(credential.salt, wanted->salt.data, wanted->salt.size);
    memcpy(salted.bytes, wanted->salted_password.data, wanted->salted_password.size);
    auth_scram_derive(scram, &salted, &credential);
    meta_image_put_credential(image, wanted->name, scram, &credential);
    return true;
}

bool controller_alter_users_run(controller *c, controller_call *call) {
    const wire_alter_user_scram_credentials_request *request = call->request;
    if (request->deletions_count + request->upsertions_count > CHANGES_MAX) {
        controller_alter_users_refuse(
            call, WIRE_POLICY_VIOLATION,
            tm_arena_format(&call->arena, "One request may change at most %d users.", CHANGES_MAX));
        return true;
    }
    changes all = list_changes(call);
    for (int32_t at = 0; at < all.count; at++) {
        if (all.repeats[at] == CONTROLLER_REPETITION) continue;
        wire_altered_user *result = add_result(call, all.names[at]);
        if (all.repeats[at] == CONTROLLER_REPEATED) {
            result->error_code = WIRE_DUPLICATE_RESOURCE;
            result->error_message = tm_str_of("One request may make only one change to a user.");
        } else if (at < request->deletions_count) {
            (void)remove_credential(c, call, result, &request->deletions[at]);
        } else {
            (void)put_credential(c, call, result,
                                 &request->upsertions[at - request->deletions_count]);
        }
    }
    return true;
}

void controller_alter_users_refuse(controller_call *call, int16_t error_code, tm_str message) {
    changes all = list_changes(call);
    for (int32_t at = 0; at < all.count; at++) {
        if (all.repeats[at] == CONTROLLER_REPETITION) continue;
        wire_altered_user *result = add_result(call, all.names[at]);
        result->error_code = error_code;
        result->error_message = message;
    }
}
