/* Compares what transactional producers were told with what readers see: I16 and I17.
 *
 * A transaction's fate is learnt from any answer, record or offset that shows it, and all of them
 * must agree. */
#pragma once

#include "sim/check/history.h"
#include "wire/gen/fetch.h"

#define SIM_TXN_TOPIC "tx"

enum { SIM_TXN_PARTITIONS = 2, SIM_TXN_IDS = 2 };

/* False once the rules have allowed a loss in a partition that transactions rest on. */
bool sim_transactions_are_intact(void);

/* For producers. `id` numbers the transactional id, and the group that it commits for. */
int64_t sim_transaction_begin(int id);
/* Returns the write's number, which is the key of its record. */
int64_t sim_transaction_new_write(int64_t number, int32_t partition);
void sim_transaction_written(int64_t write, int64_t offset);
/* The offset that a transaction commits is its own number. */
void sim_transaction_offsets_written(int64_t number);
void sim_transaction_asks_to_commit(int64_t number);
void sim_transaction_ended(int64_t number, bool committed);

/* For readers. Returns the offset after the last batch. */
int64_t sim_transactions_read(int32_t partition, int64_t offset,
                              const wire_fetch_response_partition *answer);
/* Forgets which records have been read, for a last pass. */
void sim_transactions_start_over(int32_t partition);
void sim_transactions_check_all_read(int32_t partition);
/* True if that is the offset of the id's last commit. */
bool sim_transactions_offset_read(int id, int64_t offset);

void sim_transactions_end(void);
