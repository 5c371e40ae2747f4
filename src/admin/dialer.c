#include "admin/dialer.h"

tm_rc admin_dialer_open(admin_dialer *out, const config_security *security,
                        const tm_dialer *transport, tm_error *err) {
    *out = (admin_dialer){.dialer = transport};
    if (config_uses_sasl(security))
        return tm_fail(err, TM_UNSUPPORTED, "tidemark cannot log in with SASL");
    return TM_OK;
}

void admin_dialer_close(admin_dialer *dialer) {
    *dialer = (admin_dialer){0};
}
