/* The last batches of each idempotent producer in one log, and their snapshot in Kafka's format. */
#pragma once

#include "log/log.h"
#include "wire/batch.h"

enum {
    LOG_PRODUCER_BATCHES = 5,
    /* Longer than any client retries by default. A full table drops only producers idle this long.
     */
    LOG_PRODUCER_ACTIVE_MS = 5 * 60 * 1000,
};

/* Zeroed is empty. */
typedef struct {
    struct log_producer *table;
    struct log_producer *by_age; /* The longest idle comes first. */
} log_producers;

typedef TM_VEC(int64_t) log_offsets;

void log_producers_clear(log_producers *producers);
int32_t log_producers_count(const log_producers *producers);
log_sequence_check log_producers_check(const log_producers *producers, const wire_batch *batch,
                                       int32_t count_max, int64_t now_ms);
void log_producers_note(log_producers *producers, const wire_batch *batch, int32_t count_max,
                        int64_t now_ms);
void log_producers_expire(log_producers *producers, int64_t idle_since_ms);
bool log_producers_reach(const log_producers *producers, int64_t offset);
/* Adds the last offset of every remembered batch, in no order. */
void log_producers_list_batches(const log_producers *producers, log_offsets *out);

typedef struct {
    int64_t id, last_offset;
    int32_t last_sequence;
    int16_t epoch;
} log_producer_summary;

void log_producers_visit(const log_producers *producers,
                         void (*visit)(void *context, const log_producer_summary *producer),
                         void *context);

void log_producers_encode(const log_producers *producers, tm_buf *out);
/* Fills an empty table. False, and it stays empty, if the snapshot fails its checks. */
TM_MUST_USE bool log_producers_decode(log_producers *producers, tm_bytes snapshot,
                                      int32_t count_max, int64_t now_ms);
