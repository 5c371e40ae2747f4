#include "admin/dialer.h"

void admin_dialer_init(admin_dialer *out, const config_security *security,
                       const tm_dialer *transport) {
    *out = (admin_dialer){.login = auth_login_dialer_of(transport, &security->sasl.login)};
    out->dialer = config_uses_sasl(security) ? &out->login.base : transport;
}
