/* Reads and checks each kind of file in a partition's directory, for `dump`. Whatever is wrong with
 * one, a failed read too, goes to the report. */
#pragma once

#include "cli/dump_report.h"
#include "log/markers.h"

typedef struct {
    dump_report report;
    bool shows_records;
    int64_t from, to; /* The offsets that are listed, both included. */
} dump_options;

/* What the files of one directory share. */
typedef struct {
    dump_options *options;
    log_folder folder;
    log_journal journal;
    bool has_journal, journal_is_intact;
    bool has_gaps; /* Or may have: nothing says that it was never compacted. */
} dump_folder;

void dump_folder_open(dump_folder *out, dump_options *options, log_folder folder);
void dump_folder_close(dump_folder *folder);

/* `next_base` is where the next segment starts, or -1. */
void dump_segment(dump_folder *folder, const char *name, int64_t next_base);
void dump_index(dump_folder *folder, const char *name);
void dump_snapshot(dump_folder *folder, const char *name);
void dump_markers(dump_folder *folder, const char *name);
void dump_damage_flag(dump_folder *folder, const char *name);

/* For those functions. The second is NULL, with the problem reported, if it cannot be read. */
void dump_begin(dump_folder *folder, const char *name, const char *kind, const char *items);
tm_file *dump_open(dump_folder *folder, const char *name, int64_t *size);
