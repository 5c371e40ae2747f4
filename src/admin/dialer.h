/* The one place where security settings become a way to connect, for nodes and commands alike. */
#pragma once

#include "auth/login_dialer.h"
#include "base/loop.h"
#include "config/security.h"

typedef struct {
    const tm_dialer *dialer; /* For a loop's `dialers`. NULL is bare TCP. */
    auth_login_dialer login; /* `dialer` may point here, so it must not move. */
} admin_dialer;

/* `transport` is NULL unless the protocol has TLS. Borrows it and `security`. */
void admin_dialer_init(admin_dialer *out, const config_security *security,
                       const tm_dialer *transport);
