/* An open file, real or simulated, shared by reference count. Safe on any thread. It stays readable
 * after it is renamed or removed, for as long as a reference is held. */
#pragma once

#include <stdatomic.h>
#include <sys/uio.h>

#include "base/error.h"

typedef struct tm_file tm_file;

typedef struct {
    tm_rc (*read)(tm_file *file, int64_t position, void *into, size_t size, tm_error *err);
    tm_rc (*write)(tm_file *file, int64_t position, const struct iovec *parts, int count,
                   tm_error *err);
    tm_rc (*truncate)(tm_file *file, int64_t size, tm_error *err);
    tm_rc (*sync)(tm_file *file, tm_error *err);
    tm_rc (*size)(tm_file *file, int64_t *size, tm_error *err);
    /* Sends up to `size` bytes to a socket without a copy: as sendfile(2), with errno set. */
    ssize_t (*send)(tm_file *file, int socket, int64_t position, size_t size);
    void (*destroy)(tm_file *file);
    /* Both or neither. Whether a read of this byte would not wait for the disk; and a wait until
     * these bytes, or those that exist, are in memory, which tells whether it went to the disk.
     * A failure is left for the read to find. */
    bool (*is_cached)(tm_file *file, int64_t position);
    bool (*load)(tm_file *file, int64_t position, size_t size);
    void (*retire)(tm_file *file); /* Optional; see tm_file_retire. */
    tm_rc (*trickle)(tm_file *file, int64_t bytes_per_s_min, tm_error *err); /* Optional. */
} tm_file_ops;

struct tm_file {
    const tm_file_ops *ops;
    atomic_int references;
};

static inline tm_file *tm_file_ref(tm_file *file) {
    atomic_fetch_add_explicit(&file->references, 1, memory_order_relaxed);
    return file;
}
static inline void tm_file_unref(tm_file *file) {
    if (file != NULL && atomic_fetch_sub(&file->references, 1) == 1) file->ops->destroy(file);
}
/* As tm_file_unref, for a removed file whose bytes no start will need, even after a power cut. Once
 * nobody reads it, it is cut down in steps. This may wait for its turn, so it is only for workers.
 */
static inline void tm_file_retire(tm_file *file) {
    if (file != NULL && file->ops->retire != NULL) file->ops->retire(file);
    tm_file_unref(file);
}
/* Hands unsynced bytes to the disk at a pace, so that a sync has little left to write. It makes
 * nothing durable, but fails as a sync does if a write was lost. Only for workers. */
TM_MUST_USE static inline tm_rc tm_file_trickle(tm_file *file, int64_t bytes_per_s_min,
                                                tm_error *err) {
    return file->ops->trickle != NULL ? file->ops->trickle(file, bytes_per_s_min, err) : TM_OK;
}
/* Reads exactly `size` bytes, or fails. */
TM_MUST_USE static inline tm_rc tm_file_read(tm_file *file, int64_t position, void *into,
                                             size_t size, tm_error *err) {
    return file->ops->read(file, position, into, size, err);
}
