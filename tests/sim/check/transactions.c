#include "sim/check/transactions.h"

#include "group/shard.h"
#include "txn/shard.h"
#include "wire/batch.h"

typedef enum { UNKNOWN, COMMITTED, ABORTED } fate;

typedef struct {
    int id;
    bool asked_to_commit, has_offsets;
    fate fate;
} transaction;

typedef struct {
    int64_t transaction;
    int32_t partition;
    int64_t offset; /* -1 until it is acknowledged or read. */
    bool was_read;
} txn_write;

static TM_VEC(transaction) transactions;
static TM_VEC(txn_write) writes;

static bool has_losses(const char *topic, int32_t index) {
    const sim_partition *p = sim_partition_named(topic, index);
    return p != NULL && p->losses > 0;
}

bool sim_transactions_are_intact(void) {
    for (int32_t index = 0; index < SIM_TXN_PARTITIONS; index++) {
        if (has_losses(SIM_TXN_TOPIC, index)) return false;
    }
    return !has_losses(TXN_STATE_TOPIC, 0) && !has_losses(GROUP_OFFSETS_TOPIC, 0);
}

static void learn(int64_t number, fate shown, const char *witness) {
    transaction *t = &transactions.items[number];
    if (!sim_transactions_are_intact()) return;
    SIM_REQUIRE(shown != COMMITTED || t->asked_to_commit, "I17",
                "%s shows transaction %" PRId64 ", which has not been committed", witness, number);
    SIM_REQUIRE(t->fate == UNKNOWN || t->fate == shown, "I16",
                "%s shows transaction %" PRId64 " as %s, but it was seen otherwise", witness,
                number, shown == COMMITTED ? "committed" : "aborted");
    t->fate = shown;
}

static void place(int64_t number, int64_t offset) {
    txn_write *write = &writes.items[number];
    SIM_REQUIRE(write->offset < 0 || write->offset == offset || !sim_transactions_are_intact(),
                "I16", "write %" PRId64 " is at both offset %" PRId64 " and %" PRId64, number,
                write->offset, offset);
    write->offset = offset;
}

/* ---- Producers ---- */

int64_t sim_transaction_begin(int id) {
    TM_VEC_PUSH(&transactions, (transaction){id});
    return (int64_t)transactions.count - 1;
}

int64_t sim_transaction_new_write(int64_t number, int32_t partition) {
    TM_VEC_PUSH(&writes, (txn_write){number, partition, -1});
    return (int64_t)writes.count - 1;
}

void sim_transaction_written(int64_t write, int64_t offset) {
    place(write, offset);
}

void sim_transaction_offsets_written(int64_t number) {
    transactions.items[number].has_offsets = true;
}

void sim_transaction_asks_to_commit(int64_t number) {
    transactions.items[number].asked_to_commit = true;
}

void sim_transaction_ended(int64_t number, bool committed) {
    learn(number, committed ? COMMITTED : ABORTED, "EndTxn");
    if (committed)
        sim_note(SIM_TXN_COMMITTED, sim_partition_named(TXN_STATE_TOPIC, 0)->state.leader);
}

/* ---- Readers ---- */

/* As a consumer decides it: from its first offset, an entry covers a producer up to its marker. */
static bool is_aborted(const wire_fetch_response_partition *answer, const bool *is_spent,
                       const wire_batch *batch) {
    for (int32_t i = 0; i < answer->aborted_transactions_count; i++) {
        const wire_fetch_aborted_transaction *entry = &answer->aborted_transactions[i];
        if (!is_spent[i] && entry->producer_id == batch->producer_id &&
            entry->first_offset <= wire_batch_last_offset(batch))
            return true;
    }
    return false;
}

static void spend_entries(const wire_fetch_response_partition *answer, bool *is_spent,
                          const wire_batch *marker) {
    for (int32_t i = 0; i < answer->aborted_transactions_count; i++) {
        const wire_fetch_aborted_transaction *entry = &answer->aborted_transactions[i];
        is_spent[i] |=
            entry->producer_id == marker->producer_id && entry->first_offset <= marker->base_offset;
    }
}

static void read_record(const wire_record *record, bool aborted) {
    int64_t number = (int64_t)tm_load_be64(record->key.data);
    place(number, record->offset);
    writes.items[number].was_read = true;
    learn(writes.items[number].transaction, aborted ? ABORTED : COMMITTED, "a fetch");
    if (aborted) sim_note(SIM_TXN_SKIPPED, SIM_CLIENT_HOST);
}

int64_t sim_transactions_read(int32_t partition, int64_t offset,
                              const wire_fetch_response_partition *answer) {
    enum { ABORT_KEY = 0 };
    bool *is_spent = tm_alloc((size_t)tm_max(answer->aborted_transactions_count, 1), sizeof(bool));
    wire_scratch *scratch = wire_scratch_new();
    wire_batch batch;
    for (tm_bytes rest = answer->records.bytes; wire_batch_check(rest, &batch) == WIRE_BATCH_OK;
         rest = (tm_bytes){rest.data + batch.size, rest.size - batch.size}) {
        offset = wire_batch_end_offset(&batch);
        SIM_REQUIRE(offset <= answer->last_stable_offset, "I17",
                    "%s-%d: a fetch passes the last stable offset", SIM_TXN_TOPIC, partition);
        wire_batch_reader reader;
        wire_record record;
        for (wire_batch_reader_open(&reader, scratch, rest); wire_batch_next(&reader, &record);) {
            if ((batch.attributes & WIRE_BATCH_CONTROL) == 0) {
                read_record(&record, is_aborted(answer, is_spent, &batch));
            } else if (tm_load_be32(record.key.data) == ABORT_KEY) {
                spend_entries(answer, is_spent, &batch);
            }
        }
    }
    wire_scratch_free(scratch);
    free(is_spent);
    return offset;
}

void sim_transactions_start_over(int32_t partition) {
    TM_EACH (write, writes.items, writes.count) write->was_read &= write->partition != partition;
}

void sim_transactions_check_all_read(int32_t partition) {
    int64_t deleted_end = sim_partition_named(SIM_TXN_TOPIC, partition)->deleted_end;
    TM_EACH (write, writes.items, writes.count) {
        SIM_REQUIRE(write->partition != partition || write->was_read ||
                        transactions.items[write->transaction].fate != COMMITTED ||
                        write->offset < deleted_end,
                    "I16", "%s-%d lacks offset %" PRId64 " of the committed transaction %" PRId64,
                    SIM_TXN_TOPIC, partition, write->offset, write->transaction);
    }
}

bool sim_transactions_offset_read(int id, int64_t offset) {
    if (offset >= 0) learn(offset, COMMITTED, "OffsetFetch");
    TM_EACH (t, transactions.items + offset + 1, (int64_t)transactions.count - offset - 1) {
        if (t->id == id && t->has_offsets && t->fate == COMMITTED) return false;
    }
    return true;
}

void sim_transactions_end(void) {
    TM_VEC_FREE(&transactions);
    TM_VEC_FREE(&writes);
}
