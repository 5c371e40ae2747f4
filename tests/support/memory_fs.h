/* A deterministic file system in memory, with the faults of a real one. Safe on any thread. Paths
 * are taken from its root, with or without a leading slash. */
#pragma once

#include "base/fs.h"

typedef struct memory_fs memory_fs;

typedef struct {
    int64_t changes; /* Calls that write, sync, create, rename or remove. */
    int64_t reads, bytes_read, writes, syncs;
} memory_fs_counts;

memory_fs *memory_fs_new(void);
void memory_fs_free(memory_fs *disk); /* After every file has been released. */
tm_fs *memory_fs_interface(memory_fs *disk);
memory_fs_counts memory_fs_get_counts(memory_fs *disk);

/* The process dies: what it wrote stays, synced or not. Locks are released, files that are still
 * held fail from now on, and a freeze or failing syncs end. */
void memory_fs_crash(memory_fs *disk);
/* A crash in which each unsynced write, truncation and change to a directory is kept or lost, in
 * any order, and a write may be torn or read as zeros. Seed 0 loses them all. */
void memory_fs_lose_power(memory_fs *disk, uint64_t seed);
void memory_fs_wipe(memory_fs *disk); /* A crash that leaves an empty disk. */

/* Lets this many more changes through. The next, if a write, is cut short; from then until a crash
 * every change fails with TM_IO and does nothing. Negative cancels. */
void memory_fs_freeze_after(memory_fs *disk, int64_t changes);
bool memory_fs_is_frozen(memory_fs *disk);

/* Writes stop short at this many bytes in all, and a full disk creates no file. 1 TiB at first. */
void memory_fs_set_capacity(memory_fs *disk, int64_t bytes);
int64_t memory_fs_used_bytes(memory_fs *disk);
void memory_fs_fail_syncs(memory_fs *disk, bool failing);
/* Inverts the bits of `mask` in one stored byte. False if there is no such byte. */
bool memory_fs_flip(memory_fs *disk, const char *path, int64_t position, uint8_t mask);
