/* Compares what clients sent and were told with what the logs hold: I9, and the clients' half of
 * I6. Each batch that a client makes carries a ticket, as the value of its records. */
#pragma once

#include "sim/check/history.h"
#include "wire/batch.h"

enum { SIM_NO_TICKET = -1 };

/* For producers. */
int64_t sim_ledger_new_ticket(void);
void sim_ledger_sent(int64_t ticket);
void sim_ledger_answered(const sim_partition *p, int64_t ticket, wire_error error, int64_t offset);

/* For consumers. Returns the offset after the last whole batch, or -1 if there is none. */
int64_t sim_ledger_consumed(sim_partition *p, tm_bytes records, int64_t offset,
                            int64_t high_watermark);

/* For the rest of the checker. */
int64_t sim_ledger_ticket_in(tm_bytes batch);
void sim_ledger_appended(const sim_partition *p, const wire_batch *header, const sim_batch *batch,
                         int64_t log_start);
void sim_ledger_acknowledged(const sim_batch *batch);
void sim_ledger_end(void);
