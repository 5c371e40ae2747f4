#include "server/api/sift.h"

#include "base/logger.h"
#include "server/api/table.h"
#include "wire/field.h"

typedef struct api_sifting {
    const api_sieve *sieve;
    char *refusals;
    int32_t count;
} api_sifting;

/* An array of a message, where it lies. */
typedef struct {
    const wire_field *field;
    char **items;
    int32_t *count;
    size_t item_size;
} array;

static array find_array(const wire_type *type, void *message, const char *name) {
    const wire_field *field = wire_find_field(type, name);
    TM_ASSERT(field != NULL && field->is_array &&
              (field->kind == WIRE_KIND_STRUCT || field->kind == WIRE_KIND_STRING));
    char **items = (char **)((char *)message + field->offset);
    return (array){field, items, (int32_t *)(items + 1),
                   field->kind == WIRE_KIND_STRUCT ? field->type->size : sizeof(tm_str)};
}

bool api_sift(server_request *request, const api_sieve *sieve) {
    if (!server_has_acls(request)) return true;
    const wire_api *api = request->api->wire;
    void *empty = wire_new(&request->arena, api->response, 1);
    array asked = find_array(api->request, request->body, sieve->items);
    array answers = find_array(api->response, empty, sieve->answers);
    api_sifting *s = request->sifting = TM_ARENA_NEW(&request->arena, api_sifting, 1);
    *s = (api_sifting){sieve, wire_new(&request->arena, answers.field->type, *asked.count)};
    int32_t kept = 0;
    for (int32_t at = 0; at < *asked.count; at++) {
        const char *item = *asked.items + (size_t)at * asked.item_size;
        if (sieve->refuses(request, item, s->refusals + (size_t)s->count * answers.item_size)) {
            s->count++;
        } else {
            memmove(*asked.items + (size_t)kept++ * asked.item_size, item, asked.item_size);
        }
    }
    if (s->count == 0) return true;
    if (kept == 0) {
        api_sift_respond(request, empty);
        return false;
    }
    *asked.count = kept;
    request->encoded =
        wire_encode_in(&request->arena, api->request, request->header.version, request->body);
    return true;
}

void api_sift_respond(server_request *request, void *response) {
    const api_sifting *s = request->sifting;
    if (s != NULL) {
        array answers = find_array(request->api->wire->response, response, s->sieve->answers);
        size_t given = (size_t)tm_max(0, *answers.count), size = answers.item_size;
        char *all = tm_arena_alloc(&request->arena, given + (size_t)s->count, size);
        if (given > 0) memcpy(all, *answers.items, given * size);
        if (s->count > 0) memcpy(all + given * size, s->refusals, (size_t)s->count * size);
        for (size_t at = 0; s->sieve->censor != NULL && at < given; at++)
            s->sieve->censor(request, all + at * size);
        *answers.items = all;
        *answers.count = (int32_t)given + s->count;
    }
    server_respond(request, response);
}

void api_sift_respond_decoded(server_request *request, tm_bytes response) {
    const wire_type *type = request->api->wire->response;
    void *decoded = wire_new(&request->arena, type, 1);
    tm_error err;
    if (wire_decode(type, request->header.version, response, &request->arena, decoded, &err) ==
        TM_OK) {
        api_sift_respond(request, decoded);
    } else {
        TM_LOG_WARN("could not pass an answer on to a client", TM_STR("cause", err.message));
        server_hang_up(request);
    }
}

void api_sift_respond_encoded(server_request *request, tm_bytes response) {
    const api_sifting *s = request->sifting;
    if (s == NULL || (s->count == 0 && s->sieve->censor == NULL)) {
        server_respond_encoded(request, response);
    } else {
        api_sift_respond_decoded(request, response);
    }
}
