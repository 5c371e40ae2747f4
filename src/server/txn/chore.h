/* An errand at the node that it was meant for: one try, on one data loop. */
#pragma once

#include "server/txn/errand.h"

enum { TXN_CHORE_MS_MAX = 3000 };

/* Copies the message. `done` runs once, in a later turn and within TXN_CHORE_MS_MAX, and the chore
 * is gone by then. A marker succeeds once it is below the HW. */
txn_chore *txn_chore_start(txn_service *service, node_lane *lane, const wire_txn_errand *message,
                           txn_errand_done *done, void *context);
void txn_chore_cancel(txn_chore *chore); /* It may yet take effect. */
