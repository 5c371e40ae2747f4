/* A segment's index of the transactions that its markers abort, in Kafka's format. Unlike the other
 * indexes it cannot be checked on use, so every failure to read it is an error. */
#pragma once

#include "log/index.h"
#include "log/log.h"

void log_aborts_add(log_index *index, const log_aborted *aborted);

/* Goes through the entries in the order of their markers. */
typedef struct {
    log_index *index;
    size_t next;
    int64_t previous; /* The last entry's marker. */
    tm_rc rc;         /* TM_CORRUPT at bytes that cannot be the next entry. */
    tm_error *err;
    size_t page_first, page_count;
    uint8_t page[128 * LOG_ABORT_ENTRY_BYTES];
} log_aborts_reader;

/* Starts at the first entry whose marker is at or after that offset. */
void log_aborts_open(log_aborts_reader *reader, log_index *index, int64_t offset, tm_error *err);
TM_MUST_USE bool log_aborts_next(log_aborts_reader *reader, log_aborted *out);
