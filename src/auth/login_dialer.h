/* Makes links that log in before they open. What is sent meanwhile waits. */
#pragma once

#include "base/loop.h"
#include "config/sasl.h"

typedef struct {
    tm_dialer base;
    const tm_dialer *transport; /* NULL for bare TCP. */
    const config_login *login;
} auth_login_dialer;

/* Borrows both. */
auth_login_dialer auth_login_dialer_of(const tm_dialer *transport, const config_login *login);
