/* The `logs` target: a data directory made of the input's files, recovered, read and used. */
#pragma once

#include "fuzz/engine/target.h"
#include "log/clean.h"
#include "log/dir.h"
#include "support/memory_fs.h"

enum {
    /* The argument is a file's number in the table. A file that is named by an offset has that
     * first. A CRC is put right, unless LOGS_KEEPS_CRC is set too. */
    LOGS_FILE,
    /* These are done to the recovered log, in order. The argument is an offset or a choice. */
    LOGS_APPEND,
    LOGS_TRUNCATE,
    LOGS_COMPACT,
    LOGS_EXPIRE,
    LOGS_IMPORT, /* As the last step: the files also go to `log import` and `dump`. */
    LOGS_KIND_COUNT,
};
enum { LOGS_KEEPS_CRC = 0x80 };

#define LOGS_DIRECTORY "/data"
#define LOGS_PARTITION LOGS_DIRECTORY "/t-0"

void logs_write_files(tm_fs *fs, const char *root, const fuzz_step *steps, size_t count);
void logs_read_files(tm_fs *fs, tm_buf *input); /* Appends a step for each. */
fuzz_shape logs_shape(fuzz_step step);
void logs_import(const fuzz_step *steps, size_t count);
