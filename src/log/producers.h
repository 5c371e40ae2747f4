/* The last batches and the open transaction of each producer in one log, and their snapshot in
 * Kafka's format. */
#pragma once

#include "log/log.h"
#include "wire/txn_marker.h"

enum {
    LOG_PRODUCER_BATCHES = 5,
    /* Longer than any client retries by default. A full table drops only producers idle this long.
     */
    LOG_PRODUCER_ACTIVE_MS = 5 * 60 * 1000,
};

/* Zeroed is empty. */
typedef struct {
    struct log_producer *table;
    struct log_producer *by_age; /* Those with no transaction open; the longest idle first. */
    struct log_producer *open;   /* The others, by first offset. They are never forgotten. */
    int32_t open_count;
    int64_t end; /* Of the last batch that was noted. */
} log_producers;

typedef TM_VEC(int64_t) log_offsets;

void log_producers_clear(log_producers *producers);
int32_t log_producers_count(const log_producers *producers);
log_sequence_check log_producers_check(const log_producers *producers, const wire_batch *batch,
                                       int32_t count_max, int64_t now_ms);

typedef struct {
    bool ended; /* The batch is a marker, and a transaction was open. Only then is the rest set. */
    bool committed;
    log_aborted extent;
} log_outcome;

/* Only a control batch needs its `bytes`. */
log_outcome log_producers_note(log_producers *producers, const wire_batch *batch, tm_bytes bytes,
                               int32_t count_max, int64_t now_ms);
void log_producers_set_serial(log_producers *producers, int64_t id, int64_t serial);
void log_producers_expire(log_producers *producers, int64_t idle_since_ms);

int64_t log_producers_first_open(const log_producers *producers); /* INT64_MAX for none. */
TM_MUST_USE bool log_producers_find(const log_producers *producers, int64_t id,
                                    log_producer_summary *out);
void log_producers_visit(const log_producers *producers, log_producer_visitor *visit,
                         void *context);
/* Adds the last offset of every remembered batch, markers among them, in no order. */
void log_producers_list_batches(const log_producers *producers, log_offsets *out);

void log_producers_encode(const log_producers *producers, tm_buf *out);
/* Fills an empty table from a snapshot of the log below `end`. False, and it stays empty, if the
 * snapshot fails its checks. */
TM_MUST_USE bool log_producers_decode(log_producers *producers, tm_bytes snapshot, int64_t end,
                                      int32_t count_max, int64_t now_ms);
