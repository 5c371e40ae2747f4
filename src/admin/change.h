/* Sends a request that changes the cluster, which must not be applied twice. */
#pragma once

#include "admin/client.h"

typedef struct {
    int code;
    tm_str message;
} admin_verdict;

/* Fills in the call's broker and `*timeout_ms`, if its request has one. Tries again only while it
 * is certain that nothing happened. On TM_OK, *out is the cluster's answer, which may be no. */
TM_MUST_USE tm_rc admin_change(admin_client *admin, admin_call *call, int32_t *timeout_ms,
                               admin_verdict (*verdict_of)(const void *response),
                               admin_verdict *out, tm_error *err);
/* The same, where a no is a failure that gives the cluster's reason. */
TM_MUST_USE tm_rc admin_require_change(admin_client *admin, admin_call *call, int32_t *timeout_ms,
                                       admin_verdict (*verdict_of)(const void *response),
                                       tm_error *err);
