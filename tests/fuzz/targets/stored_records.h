/* The part of the `batches` target that loads both coordinators from their records, and then has
 * them serve the members and producers that those name. */
#pragma once

#include "fuzz/engine/target.h"

/* The argument of a key or value is its group_record_kind, or any higher for a transaction's. */
enum {
    STORED_KEY,
    STORED_VALUE,         /* Under the last key. Empty for a tombstone. */
    STORED_PENDING_VALUE, /* The same within a transaction, */
    STORED_MARKER,        /* which this ends. */
    STORED_KIND_COUNT,
};

void stored_records_run(const fuzz_step *steps, size_t count);
void stored_records_seed(fuzz_seeds *out);
fuzz_shape stored_records_shape(fuzz_step step);
