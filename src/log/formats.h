/* The version of each file in a data directory, and a look for later ones before a start. Recovery
 * would take those for damage, and repair them. docs/storage.md has the formats. */
#pragma once

#include "base/fs.h"

enum {
    LOG_STOP_VERSION = 1,
    LOG_CHECKPOINT_VERSION = 1,
    LOG_JOURNAL_VERSION = 1,
    LOG_OFFSET_FILE_VERSION = 1,
    /* Kafka's. */
    LOG_SNAPSHOT_VERSION = 1,
    LOG_ABORTS_VERSION = 0,
    LOG_KAFKA_TEXT_VERSION = 0,
};

enum { LOG_JOURNAL_RECORD_BYTES = 20, LOG_OFFSET_FILE_BYTES = 16 };

/* Only reads. Refuses a newer format, and a directory that is not this node's; whatever else is
 * wrong is left for opening it to find. */
TM_MUST_USE tm_rc log_check_formats(tm_fs *fs, const char *path, int32_t node_id, tm_error *err);
