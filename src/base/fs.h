/* A file system, real or simulated. Safe on any thread. Nothing is durable until it is synced: a
 * file's bytes by tm_file_sync, and its name by tm_fs_sync_directory. Errors name the path. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/file.h"
#include "base/memory.h"

typedef struct tm_fs tm_fs;

enum { TM_LARGE_FILE_BYTES = 2 << 20 }; /* From here on, a deleted file is freed in steps. */

typedef enum {
    TM_OPEN_EXISTING,
    TM_OPEN_CREATE, /* Creates it if it is missing, and keeps what it holds otherwise. */
} tm_open_mode;

typedef struct {
    const char *name;
    bool is_directory;
    int64_t size;
} tm_fs_entry;

/* Zeroed is empty. */
typedef struct {
    TM_VEC(tm_fs_entry) entries;
    tm_arena names;
} tm_fs_listing;

typedef struct {
    int64_t free_bytes, total_bytes;
} tm_fs_space;

typedef struct {
    tm_rc (*open)(tm_fs *fs, const char *path, tm_open_mode mode, tm_file **out, tm_error *err);
    tm_rc (*lock)(tm_fs *fs, const char *path, tm_file **out, tm_error *err);
    tm_rc (*allocate)(tm_fs *fs, const char *path, int64_t size, tm_error *err);
    tm_rc (*make_directory)(tm_fs *fs, const char *path, tm_error *err);
    tm_rc (*list)(tm_fs *fs, const char *path, tm_fs_listing *out, tm_error *err);
    tm_rc (*rename)(tm_fs *fs, const char *from, const char *to, tm_error *err);
    tm_rc (*remove)(tm_fs *fs, const char *path, tm_error *err);
    tm_rc (*sync_directory)(tm_fs *fs, const char *path, tm_error *err);
    tm_rc (*sync_volume)(tm_fs *fs, const char *path, tm_error *err);
    tm_rc (*space)(tm_fs *fs, const char *path, tm_fs_space *out, tm_error *err);
    void (*count_append)(tm_fs *fs, size_t bytes); /* Optional. */
} tm_fs_ops;

struct tm_fs {
    const tm_fs_ops *ops;
};

/* The real file system. Any number of files may be open: it keeps about `descriptors_max`
 * descriptors and reopens files on demand. Renaming or removing an open file, or the directory that
 * holds it, ties up a descriptor until that file is released; spell each path one way only. */
tm_fs *tm_fs_posix_new(int descriptors_max);
tm_fs *tm_fs_posix_new_reader(void); /* Its files are open only for reading. */
void tm_fs_posix_free(tm_fs *fs);    /* After every file has been released. */

TM_MUST_USE static inline tm_rc tm_fs_open(tm_fs *fs, const char *path, tm_open_mode mode,
                                           tm_file **out, tm_error *err) {
    return fs->ops->open(fs, path, mode, out, err);
}
/* Creates and locks a file until it is released. TM_BUSY names the process that holds it. */
TM_MUST_USE static inline tm_rc tm_fs_lock(tm_fs *fs, const char *path, tm_file **out,
                                           tm_error *err) {
    return fs->ops->lock(fs, path, out, err);
}
/* Creates a file that occupies `size` bytes of the disk. A failure leaves no file. */
TM_MUST_USE static inline tm_rc tm_fs_allocate(tm_fs *fs, const char *path, int64_t size,
                                               tm_error *err) {
    return fs->ops->allocate(fs, path, size, err);
}
TM_MUST_USE static inline tm_rc tm_fs_make_directory(tm_fs *fs, const char *path, tm_error *err) {
    return fs->ops->make_directory(fs, path, err);
}
/* Replaces a file at `to`, atomically. Both paths are in one directory. */
TM_MUST_USE static inline tm_rc tm_fs_rename(tm_fs *fs, const char *from, const char *to,
                                             tm_error *err) {
    return fs->ops->rename(fs, from, to, err);
}
/* Removes a file or an empty directory. One that is already gone is no error. */
TM_MUST_USE static inline tm_rc tm_fs_remove(tm_fs *fs, const char *path, tm_error *err) {
    tm_rc rc = fs->ops->remove(fs, path, err);
    return rc == TM_NOT_FOUND ? TM_OK : rc;
}
TM_MUST_USE static inline tm_rc tm_fs_sync_directory(tm_fs *fs, const char *path, tm_error *err) {
    return fs->ops->sync_directory(fs, path, err);
}
/* Syncs everything on the volume that holds this directory. */
TM_MUST_USE static inline tm_rc tm_fs_sync_volume(tm_fs *fs, const char *path, tm_error *err) {
    return fs->ops->sync_volume(fs, path, err);
}
TM_MUST_USE static inline tm_rc tm_fs_get_space(tm_fs *fs, const char *path, tm_fs_space *out,
                                                tm_error *err) {
    return fs->ops->space(fs, path, out, err);
}

/* Tells of records just written. While there are any, trickles and deletions keep to a pace. */
static inline void tm_fs_count_append(tm_fs *fs, size_t bytes) {
    if (fs->ops->count_append != NULL) fs->ops->count_append(fs, bytes);
}

/* Sorted by name. The caller frees *out, which is empty after a failure. */
TM_MUST_USE tm_rc tm_fs_list(tm_fs *fs, const char *path, tm_fs_listing *out, tm_error *err);
const tm_fs_entry *tm_fs_listing_find(const tm_fs_listing *listing, const char *name);
void tm_fs_listing_add(tm_fs_listing *listing, tm_fs_entry entry); /* Copies the name. */
void tm_fs_listing_free(tm_fs_listing *listing);

/* Creates a directory and its missing parents, durably. */
TM_MUST_USE tm_rc tm_fs_make_directories(tm_fs *fs, const char *path, tm_error *err);
/* A crash may leave any of its files, and any beginning of each. */
TM_MUST_USE tm_rc tm_fs_remove_tree(tm_fs *fs, const char *path, tm_error *err);
/* Appends the whole file to `out`. TM_CORRUPT if it is larger than `size_max`. */
TM_MUST_USE tm_rc tm_fs_read_file(tm_fs *fs, const char *path, size_t size_max, tm_buf *out,
                                  tm_error *err);
/* Overwrites in place with no sync: quick, but a crash may leave a mixture. */
TM_MUST_USE tm_rc tm_fs_write_file(tm_fs *fs, const char *path, tm_bytes bytes, tm_error *err);
/* Replaces atomically and durably, by way of "<path>.tmp". */
TM_MUST_USE tm_rc tm_fs_replace_file(tm_fs *fs, const char *path, tm_bytes bytes, tm_error *err);
char *tm_path_parent(const char *path); /* The caller frees it. */

/* A write that fails may have written a part. */
TM_MUST_USE static inline tm_rc tm_file_write(tm_file *file, int64_t position, tm_bytes bytes,
                                              tm_error *err) {
    struct iovec part = {(void *)bytes.data, bytes.size};
    return file->ops->write(file, position, &part, 1, err);
}
TM_MUST_USE static inline tm_rc tm_file_truncate(tm_file *file, int64_t size, tm_error *err) {
    return file->ops->truncate(file, size, err);
}
/* After one TM_SYNC_FAILED, every later sync of this file fails too. */
TM_MUST_USE static inline tm_rc tm_file_sync(tm_file *file, tm_error *err) {
    return file->ops->sync(file, err);
}
TM_MUST_USE static inline tm_rc tm_file_size(tm_file *file, int64_t *size, tm_error *err) {
    return file->ops->size(file, size, err);
}
