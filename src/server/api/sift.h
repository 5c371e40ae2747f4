/* For a request whose items a coordinator or the controller decides. Those that its caller may not
 * ask for are taken out first, and their refusals are added to the answer for the rest. */
#pragma once

#include "server/api/permission.h"

typedef struct {
    const char *items, *answers; /* The names of two arrays: the request's and the response's. */
    /* True, with `answer` filled in, if the item is refused. */
    bool (*refuses)(server_request *request, const void *item, void *answer);
    /* Optional: removes from another's answer what the caller may not know. */
    void (*censor)(server_request *request, void *answer);
} api_sieve;

/* Changes the request's body and encoding. False if it refused every item, and has responded. */
bool api_sift(server_request *request, const api_sieve *sieve);
/* As server_respond and server_respond_encoded, whether or not the request was sifted. */
void api_sift_respond(server_request *request, void *response);
void api_sift_respond_encoded(server_request *request, tm_bytes response);
/* The same for what another node encoded. Hangs up if that does not decode. */
void api_sift_respond_decoded(server_request *request, tm_bytes response);
