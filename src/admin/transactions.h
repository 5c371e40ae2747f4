/* Open transactions, as their coordinators know them. One that is decided stays open until its
 * markers are written. */
#pragma once

#include "admin/client.h"
#include "wire/gen/transactions.h"

#define ADMIN_TRANSACTIONS_TOPIC "__transaction_state"

typedef struct {
    const wire_described_transaction *described;
    int32_t coordinator;
    int64_t age_ms; /* By our clock. */
} admin_transaction;

typedef struct {
    admin_transaction *items; /* The oldest first. */
    size_t count;
    const char *missing; /* Why there may be more, or NULL. */
} admin_transactions;

TM_MUST_USE tm_rc admin_transactions_read(admin_client *admin, admin_transactions *out,
                                          tm_error *err);
admin_transactions admin_transactions_read_at(admin_client *admin, admin_broker coordinator);
