/* A voter's directory: `lock`, `identity` (who this member is and which cluster it is in),
 * `reserve` and `start-reserve` (disk space for when there is no other) and `raft/`, which is the
 * library's. */
#pragma once

#include "base/fs.h"
#include "quorum/founding.h"

enum { QUORUM_RESERVE_BYTES = 4 << 20, QUORUM_SEGMENT_BYTES = 256 << 10 };

typedef struct {
    tm_fs *fs;
    char *path, *log_path, *identity_path, *reserve_path, *start_reserve_path;
    tm_file *lock;
    bool has_reserve;
    bool starved; /* Of descriptors, at the latest look. */
} quorum_directory;

/* Leaves the log fit for the library to open. `self` comes with a new member id, which an empty
 * directory stores; any other replaces it, and sets the founding. Close even after a failure. */
TM_MUST_USE tm_rc quorum_directory_open(quorum_directory *dir, tm_fs *fs, const char *path,
                                        quorum_status *self, tm_error *err);
void quorum_directory_close(quorum_directory *dir);
/* Only reads, and fails only for a newer format. */
TM_MUST_USE tm_rc quorum_directory_check_identity(tm_fs *fs, const char *path, tm_error *err);
TM_MUST_USE tm_rc quorum_directory_store(quorum_directory *dir, const quorum_status *self,
                                         tm_error *err);

/* Whether the library could open its files. It cannot survive failing to, so it must not try. */
bool quorum_directory_can_open(quorum_directory *dir);
/* The same, and whether so many bytes and the next segments fit. Spends the reserve if need be. */
bool quorum_directory_make_room(quorum_directory *dir, size_t bytes);
void quorum_directory_refill_reserve(quorum_directory *dir); /* If there is plenty of room. */
/* Opening gave up a few blocks for the library's test of the disk. Takes them back after it. */
void quorum_directory_refill_start_reserve(quorum_directory *dir);
