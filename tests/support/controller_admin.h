/* What the tests of admin requests share. */
#pragma once

#include "support/controller_rig.h"
#include "support/test.h"

/* An array of broker ids, and its length. */
#define IDS(...) (int32_t[]){__VA_ARGS__}, TM_COUNT(((int32_t[]){__VA_ARGS__}))

/* Any part of a response that has an error_code and an error_message. */
#define assert_refused(part, code, cause)                                                          \
    do {                                                                                           \
        __typeof__(part) refused = (part);                                                         \
        assert_int_equal(refused.error_code, code);                                                \
        tm_str said = refused.error_message;                                                       \
        if (said.size == 0 || memmem(said.data, said.size, cause, strlen(cause)) == NULL)          \
            fail_msg("\"%.*s\" lacks \"%s\"", TM_STR_ARGS(said), cause);                           \
    } while (0)

/* For a request that is decided at once. `again` is a repetition after a change of controller. */
static inline void *rig_ask(rig *r, const wire_api *api, const void *request, bool again) {
    controller_call *call = rig_call(r, api, request);
    if (again) call->repeated_since = 0;
    void *response = rig_try(r, api, call);
    assert_non_null(response);
    return response;
}
