/* Forwards a request to the controller from any loop, and completes on that loop. A call outlives a
 * change of controller where repeating it is safe. It completes only after on_image has been given
 * an image that includes its result. */
#pragma once

#include "controller/call.h"
#include "node/membership.h"

enum { MEMBERSHIP_CALLS_MAX = 1024, MEMBERSHIP_CALL_BYTES_MAX = 32 << 20 }; /* Open at once. */

typedef struct membership_call membership_call;

/* `response` is the encoded response body in the request's version, borrowed for the call. A
 * timeout or a full queue is reported inside it, as the API's own error. It is null only if the
 * request does not decode. `index` is that of an image that includes the result, or zero. */
typedef void membership_call_done(void *context, tm_bytes response, int64_t index);

/* Call it on `loop`. Copies the request. `done` runs once, in a later turn of `loop`, and the call
 * is gone after it. */
membership_call *membership_call_start(membership *m, tm_loop *loop,
                                       const controller_request *request,
                                       membership_call_done *done, void *context);
/* On the same loop, before `done` and before membership_free. `done` will not run, though the
 * request may take effect. */
void membership_call_cancel(membership_call *call);
