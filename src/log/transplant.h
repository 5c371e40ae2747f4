/* Reads a partition's directory, Kafka's or ours, and makes its batches fit for a new topic in
 * another cluster. Records, offsets, timestamps and codecs stay. What ties a batch to its cluster
 * does not: its leader epoch becomes 0, and its producer becomes none or, in a transaction, one
 * with an id that no cluster gives out. */
#pragma once

#include "base/fs.h"
#include "wire/batch.h"

#define LOG_FOREIGN_PRODUCER ((int64_t)1 << 62) /* The bit that is set in such an id. */

/* The batches come in order, and each ends within INT32_MAX offsets of the end of the last. */
typedef tm_rc log_transplant_sink(void *context, tm_bytes bytes, const wire_batch *batch,
                                  tm_error *err);

typedef struct {
    const char *path;
    bool aborts_open; /* Ends open transactions with markers. Otherwise they are an error. */
    bool from_zero;   /* Empty batches stand for the offsets below the log start. */
    log_transplant_sink *sink; /* NULL only checks. */
    void *context;
} log_transplant_options;

typedef struct {
    int64_t start_offset, end_offset;
    int64_t records, bytes; /* The first leaves out markers. */
    int32_t aborted;        /* Transactions that were open. */
    bool start_is_guessed;  /* Kafka's checkpoint of it was not beside the directory. */
} log_transplant_summary;

/* Checks every batch and record, and changes nothing at `path`. */
TM_MUST_USE tm_rc log_transplant(const log_transplant_options *options, log_transplant_summary *out,
                                 tm_error *err);

/* TM_BUSY if a broker, Kafka or tidemark, holds the data directory that the partition is in. */
TM_MUST_USE tm_rc log_check_is_idle(const char *path, tm_error *err);

/* What is wrong with the records of a whole batch that is to be transplanted, or NULL. */
const char *log_transplant_problem(wire_scratch *scratch, tm_bytes bytes, const wire_batch *batch);
