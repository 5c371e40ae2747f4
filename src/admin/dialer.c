#include "admin/dialer.h"

tm_rc admin_dialer_open(admin_dialer *out, const config_security *security,
                        const tm_dialer *transport, tm_error *err TM_UNUSED) {
    *out = (admin_dialer){.login = auth_login_dialer_of(transport, &security->sasl.login)};
    out->dialer = config_uses_sasl(security) ? &out->login.base : transport;
    return TM_OK;
}

void admin_dialer_close(admin_dialer *dialer) {
    *dialer = (admin_dialer){0};
}
