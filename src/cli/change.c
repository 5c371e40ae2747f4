#include "cli/change.h"

tm_rc cli_change(cli_admin *admin, cli_call *call, int32_t *timeout_ms,
                 cli_verdict (*verdict_of)(const void *response), cli_verdict *out, tm_error *err) {
    static const char unknown[] = "It may still happen: `tidemark topic list` will show.";
    static const char no_quorum[] =
        "the cluster has no controller, which needs a majority of the voters";
    do {
        TM_TRY(cli_admin_refresh(admin, NULL, 0, err));
        call->to = admin->responder;
        /* The broker must give up first, so that we hear why. */
        *timeout_ms = (int32_t)tm_max((admin->deadline_ms - cli_now_ms()) * 9 / 10, 1);
        if (cli_admin_call(admin, call, CLI_TIMEOUT_MS_MAX, err) != TM_OK) {
            if (call->state != CLI_CALL_UNREACHED) return tm_hint(err, unknown);
            continue;
        }
        *out = verdict_of(call->response);
        if (out->code == WIRE_REQUEST_TIMED_OUT) {
            tm_fail(err, TM_IO,
                    "no controller confirmed it in time; one needs a majority of the voters");
            return tm_hint(err, unknown);
        }
        if (out->code != WIRE_NOT_CONTROLLER) return TM_OK;
        tm_fail(err, TM_IO, no_quorum);
    } while (cli_admin_may_retry(admin));
    return err->code;
}
