/* DescribeUserScramCredentials: the stored users, without their secrets. */
#include "controller/repeats.h"
#include "meta/users.h"
#include "server/api/table.h"
#include "wire/gen/users.h"

static wire_described_user describe(tm_str name, const meta_user *user, tm_arena *arena) {
    wire_described_user result = {.user = name, .error_message = tm_str_of("")};
    if (user == NULL) {
        result.error_code = WIRE_RESOURCE_NOT_FOUND;
        result.error_message = tm_str_of("There is no such user.");
        return result;
    }
    static const config_mechanism scrams[] = {CONFIG_SCRAM_SHA_256, CONFIG_SCRAM_SHA_512};
    result.credential_infos = WIRE_NEW(arena, wire_credential_info, TM_COUNT(scrams));
    TM_EACH (scram, scrams, TM_COUNT(scrams)) {
        const meta_credential *credential = meta_user_credential(user, *scram);
        if (credential == NULL) continue;
        result.credential_infos[result.credential_infos_count++] =
            (wire_credential_info){(int8_t)*scram, credential->iterations};
    }
    return result;
}

static void describe_all(server_request *request,
                         wire_describe_user_scram_credentials_response *response) {
    const meta_image *image = request->lane->image;
    response->results = WIRE_NEW(&request->arena, wire_described_user, image->user_count);
    for (const meta_user *user = NULL; (user = meta_image_next_user(image, user)) != NULL;)
        response->results[response->results_count++] = describe(user->name, user, &request->arena);
}

static void describe_named(server_request *request,
                           wire_describe_user_scram_credentials_response *response) {
    const wire_describe_user_scram_credentials_request *body = request->body;
    tm_arena *arena = &request->arena;
    tm_str *names = TM_ARENA_NEW(arena, tm_str, body->users_count);
    for (int32_t at = 0; at < body->users_count; at++) names[at] = body->users[at].name;
    const controller_repeat *repeats = controller_find_repeats(names, body->users_count, arena);
    response->results = WIRE_NEW(arena, wire_described_user, body->users_count);
    for (int32_t at = 0; at < body->users_count; at++) {
        if (repeats[at] == CONTROLLER_REPETITION) continue;
        response->results[response->results_count++] =
            repeats[at] == CONTROLLER_UNIQUE
                ? describe(names[at], meta_image_user(request->lane->image, names[at]), arena)
                : (wire_described_user){names[at], WIRE_DUPLICATE_RESOURCE,
                                        tm_str_of("One request may name a user only once.")};
    }
}

void api_describe_users(server_request *request) {
    const wire_describe_user_scram_credentials_request *body = request->body;
    wire_describe_user_scram_credentials_response response =
        wire_describe_user_scram_credentials_response_defaults;
    if (body->users_count <= 0) {
        describe_all(request, &response);
    } else {
        describe_named(request, &response);
    }
    server_respond(request, &response);
}
