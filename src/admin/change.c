#include "admin/change.h"

tm_rc admin_change(admin_client *admin, admin_call *call, int32_t *timeout_ms,
                   admin_verdict (*verdict_of)(const void *response), admin_verdict *out,
                   tm_error *err) {
    static const char unknown[] = "It may still happen, so look before you try again.";
    static const char no_quorum[] =
        "the cluster has no controller, which needs a majority of the voters";
    do {
        TM_TRY(admin_refresh(admin, NULL, 0, err));
        call->to = admin->responder;
        /* The broker must give up first, so that we hear why. */
        if (timeout_ms != NULL)
            *timeout_ms = (int32_t)tm_max((admin->deadline_ms - admin_now_ms()) * 9 / 10, 1);
        if (admin_ask(admin, call, TM_NEVER, err) != TM_OK) {
            if (call->state == ADMIN_CALL_UNREACHED) continue;
            /* Not every request can tell the broker when to give up. */
            if (call->state == ADMIN_CALL_WAITING)
                tm_fail(err, TM_IO, "%s, perhaps for want of a controller: see `tidemark status`",
                        admin_call_failure(call, admin->arena));
            return tm_hint(err, unknown);
        }
        *out = verdict_of(call->response);
        if (out->code == WIRE_REQUEST_TIMED_OUT) {
            tm_fail(err, TM_IO,
                    "no controller confirmed it in time; one needs a majority of the voters");
            return tm_hint(err, unknown);
        }
        if (out->code != WIRE_NOT_CONTROLLER) return TM_OK;
        tm_fail(err, TM_IO, no_quorum);
    } while (admin_may_retry(admin));
    return err->code;
}

tm_rc admin_require_change(admin_client *admin, admin_call *call, int32_t *timeout_ms,
                           admin_verdict (*verdict_of)(const void *response), tm_error *err) {
    admin_verdict verdict = {0};
    TM_TRY(admin_change(admin, call, timeout_ms, verdict_of, &verdict, err));
    if (verdict.code == WIRE_NONE) return TM_OK;
    return admin_refused(admin->arena, verdict.code, verdict.message, err);
}
