/* Sorts any number of small entries in a fixed amount of memory, and keeps the largest value of
 * each key. What does not fit goes to a file in sorted runs, which are merged. */
#pragma once

#include "base/fs.h"

typedef struct {
    uint64_t high, low; /* The key. Those that share `high` should be equal nearly always. */
    int64_t value;
} log_sort_entry;

/* Called before each write, to open *file if it is NULL. A failure stops the sort. */
typedef tm_rc log_sorter_spill(void *context, tm_file **file, size_t bytes, tm_error *err);

typedef struct log_sorter log_sorter;

log_sorter *log_sorter_new(size_t memory_bytes, log_sorter_spill *spill, void *context);
void log_sorter_free(log_sorter *sorter); /* NULL is allowed. */
TM_MUST_USE tm_rc log_sorter_add(log_sorter *sorter, log_sort_entry entry, tm_error *err);
/* Ends the adding, and moves to the entry with the least key. */
TM_MUST_USE tm_rc log_sorter_finish(log_sorter *sorter, tm_error *err);
const log_sort_entry *log_sorter_peek(const log_sorter *sorter); /* NULL after the last. */
TM_MUST_USE tm_rc log_sorter_advance(log_sorter *sorter, tm_error *err);
