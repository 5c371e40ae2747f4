/* Using a file that has its descriptor takes only that file's mutex. The pool's mutex is for
 * opening, closing and eviction; it comes second, so eviction only tries a file's. */
#include "base/fs_posix_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uthash.h>
#include <utlist.h>

#include "base/descriptors.h"
#include "base/reaper.h"
#include "base/write_back.h"

enum { ANCHORS_MAX = 32768 }; /* Half of the kernel's default limit on mappings. */
enum { REAPER_SHARE = 8, REAPER_DESCRIPTORS_MAX = 256 };
/* Its steps are short, so it may use short gaps between appends. */
enum { TRICKLE_GAIN_PERCENT = 150, TRICKLE_IDLE_MS = 40 };

typedef struct posix_file {
    tm_file base;
    posix_files *files;
    char *path;
    ino_t inode;

    pthread_mutex_t mutex;
    int descriptor; /* -1 while evicted. */
    int users;
    bool recently_used, detached;
    uint64_t changes, synced_changes;
    write_back_range unwritten;
    /* The kernel keeps a write-back error in the inode, and may drop an inode that nothing refers
     * to. So an unsynced file trades its descriptor for a mapping, which is never touched. */
    void *anchor;

    pthread_mutex_t sync_mutex; /* Of two syncs at once, only one would see an error. */
    atomic_int sync_errno;
    atomic_bool retired;

    /* Under the pool's mutex. */
    struct folder *folder;
    struct posix_file *prev, *next;
    struct posix_file *clock_prev, *clock_next; /* Set while it may be evicted. */
} posix_file;

typedef struct folder {
    char *path;
    posix_file *files;
    UT_hash_handle hh;
} folder;

struct posix_files {
    pthread_mutex_t mutex;
    folder *folders;
    posix_file *clock;
    int descriptors, descriptors_max;
    int open_flags;
    atomic_int anchors;
    disk_load *load;
    reaper *reaper;
};

posix_files *posix_files_new(int descriptors_max, int open_flags, disk_load *load) {
    posix_files *files = TM_NEW(posix_files);
    pthread_mutex_init(&files->mutex, NULL);
    int for_reaper = (int)tm_min(descriptors_max / REAPER_SHARE, REAPER_DESCRIPTORS_MAX);
    files->reaper = reaper_new(load, for_reaper);
    files->load = load;
    files->descriptors_max = descriptors_max - for_reaper;
    files->open_flags = open_flags;
    return files;
}

void posix_files_free(posix_files *files) {
    TM_ASSERT(files->folders == NULL);
    reaper_free(files->reaper);
    pthread_mutex_destroy(&files->mutex);
    free(files);
}

/* ---- Descriptors ---- */

static void join_clock(posix_file *file) {
    DL_APPEND2(file->files->clock, file, clock_prev, clock_next);
    file->files->descriptors++;
}

static void leave_clock(posix_file *file) {
    if (file->clock_prev == NULL) return;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a head that is not alone has a next. */
    DL_DELETE2(file->files->clock, file, clock_prev, clock_next);
    file->clock_prev = NULL;
    file->files->descriptors--;
}

static void drop_anchor(posix_file *file) {
    if (file->anchor == NULL) return;
    munmap(file->anchor, 1);
    file->anchor = NULL;
    file->files->anchors--;
}

static void close_descriptor(posix_file *file) {
    if (file->changes != file->synced_changes && file->anchor == NULL) {
        void *anchor = file->files->anchors < ANCHORS_MAX
                           ? mmap(NULL, 1, PROT_NONE, MAP_SHARED, file->descriptor, 0)
                           : MAP_FAILED;
        if (anchor != MAP_FAILED) {
            file->anchor = anchor;
            file->files->anchors++;
        } else if (fdatasync(file->descriptor) != 0) {
            file->sync_errno = errno;
        }
    }
    if (close(file->descriptor) != 0 && errno != EINTR) file->sync_errno = errno;
    file->descriptor = -1;
}

/* Closes one idle descriptor if there are more than `keep`. */
static bool evict(posix_files *files, int keep) {
    posix_file *victim = NULL;
    pthread_mutex_lock(&files->mutex);
    int steps = files->descriptors > keep ? 2 * files->descriptors : 0;
    for (; steps > 0 && victim == NULL; steps--) {
        posix_file *file = files->clock;
        leave_clock(file);
        if (pthread_mutex_trylock(&file->mutex) == 0) {
            if (file->users == 0 && !file->recently_used) victim = file;
            file->recently_used = false;
            if (victim == NULL) pthread_mutex_unlock(&file->mutex);
        }
        if (victim == NULL) join_clock(file);
    }
    pthread_mutex_unlock(&files->mutex);
    if (victim == NULL) return false;
    close_descriptor(victim);
    pthread_mutex_unlock(&victim->mutex);
    return true;
}

/* The last numbers are for the metadata log, so a file there takes an idle one's place instead. */
static int move_down(posix_files *files, int descriptor) {
    if (descriptor < tm_descriptors()->first_kept || !evict(files, 0)) return descriptor;
    int lower = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (lower < 0) return descriptor;
    close(descriptor);
    return lower;
}

int posix_files_open_descriptor(posix_files *files, const char *path, int flags) {
    for (;;) {
        int descriptor = open(path, flags | O_CLOEXEC, 0666);
        if (descriptor >= 0) return move_down(files, descriptor);
        int number = errno;
        if (number == EINTR || ((number == EMFILE || number == ENFILE) && evict(files, 0)))
            continue;
        errno = number;
        return -1;
    }
}

/* Returns 0 or an errno. The file's mutex is held, or nobody else knows the file. */
static int open_descriptor(posix_file *file, int flags, bool reopening) {
    posix_files *files = file->files;
    while (evict(files, files->descriptors_max - 1)) continue;
    int descriptor = posix_files_open_descriptor(files, file->path, files->open_flags | flags);
    if (descriptor < 0) return errno;
    struct stat status;
    int number = fstat(descriptor, &status) != 0 ? errno : 0;
    if (number == 0 && reopening && status.st_ino != file->inode) number = ESTALE;
    if (number != 0) {
        close(descriptor);
        return number;
    }
    file->inode = status.st_ino;
    file->descriptor = descriptor;
    pthread_mutex_lock(&files->mutex);
    join_clock(file);
    pthread_mutex_unlock(&files->mutex);
    return 0;
}

/* The descriptor, which stays open until `release`; or -1 with errno set. */
static int acquire(posix_file *file) {
    pthread_mutex_lock(&file->mutex);
    int number = file->descriptor < 0 ? open_descriptor(file, 0, true) : 0;
    if (number == 0) file->users++;
    file->recently_used = true;
    int descriptor = file->descriptor;
    pthread_mutex_unlock(&file->mutex);
    errno = number;
    return descriptor;
}

static void release(posix_file *file) {
    int number = errno;
    pthread_mutex_lock(&file->mutex);
    file->users--;
    pthread_mutex_unlock(&file->mutex);
    errno = number;
}

static void release_changed(posix_file *file, int64_t position, int64_t size) {
    int number = errno;
    pthread_mutex_lock(&file->mutex);
    file->users--;
    file->changes++;
    write_back_note(&file->unwritten, position, size);
    pthread_mutex_unlock(&file->mutex);
    errno = number;
}

/* ---- Operations ---- */

static tm_rc fail(const posix_file *file, const char *verb, tm_error *err) {
    return tm_fail_errno(err, errno, "could not %s \"%s\"", verb, file->path);
}

static tm_rc file_read(tm_file *base, int64_t position, void *into, size_t size, tm_error *err) {
    posix_file *file = (posix_file *)base;
    int descriptor = acquire(file);
    if (descriptor < 0) return fail(file, "reopen", err);
    tm_rc rc = TM_OK;
    for (size_t done = 0; done < size && rc == TM_OK;) {
        ssize_t got = pread(descriptor, (char *)into + done, size - done, position + (off_t)done);
        if (got > 0) {
            done += (size_t)got;
        } else if (got == 0) {
            rc = tm_fail(err, TM_CORRUPT, "\"%s\" ends before byte %lld", file->path,
                         (long long)position + (long long)size);
        } else if (errno != EINTR) {
            rc = fail(file, "read", err);
        }
    }
    release(file);
    return rc;
}

static bool write_parts(int descriptor, off_t position, const struct iovec *parts, int count) {
    size_t done = 0; /* Of the first part. */
    for (;;) {
        for (; count > 0 && done >= parts->iov_len; parts++, count--) done -= parts->iov_len;
        if (count == 0) return true;
        ssize_t wrote = count > 1 && done == 0
                            ? pwritev(descriptor, parts, (int)tm_min(count, UIO_MAXIOV), position)
                            : pwrite(descriptor, (char *)parts->iov_base + done,
                                     parts->iov_len - done, position);
        if (wrote < 0 && errno == EINTR) continue;
        if (wrote == 0) errno = ENOSPC;
        if (wrote <= 0) return false;
        position += wrote;
        done += (size_t)wrote;
    }
}

static tm_rc file_write(tm_file *base, int64_t position, const struct iovec *parts, int count,
                        tm_error *err) {
    posix_file *file = (posix_file *)base;
    int descriptor = acquire(file);
    if (descriptor < 0) return fail(file, "reopen", err);
    bool ok = write_parts(descriptor, position, parts, count);
    size_t size = 0;
    TM_EACH (part, parts, (size_t)count) size += part->iov_len;
    release_changed(file, position, (int64_t)size);
    return ok ? TM_OK : fail(file, "write", err);
}

static tm_rc file_truncate(tm_file *base, int64_t size, tm_error *err) {
    posix_file *file = (posix_file *)base;
    int descriptor = acquire(file);
    if (descriptor < 0) return fail(file, "reopen", err);
    bool ok = TEMP_FAILURE_RETRY(ftruncate(descriptor, size)) == 0;
    release_changed(file, size, 0);
    return ok ? TM_OK : fail(file, "truncate", err);
}

static void note_lost_write(posix_file *file, int descriptor) {
    file->sync_errno = errno;
    /* The kernel now takes the unwritten pages for clean. Drop them, or the next start would read
     * them back, sync nothing, and believe that they are on disk. */
    (void)posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
}

static tm_rc report_lost_write(const posix_file *file, tm_error *err) {
    if (file->sync_errno == 0) return TM_OK;
    tm_fail_errno(err, file->sync_errno, "could not sync \"%s\"", file->path);
    return err->code = TM_SYNC_FAILED;
}

static tm_rc file_sync(tm_file *base, tm_error *err) {
    posix_file *file = (posix_file *)base;
    int descriptor = acquire(file);
    if (descriptor < 0) return fail(file, "reopen", err);
    pthread_mutex_lock(&file->sync_mutex);
    pthread_mutex_lock(&file->mutex);
    uint64_t changes = file->changes;
    file->unwritten = (write_back_range){0};
    pthread_mutex_unlock(&file->mutex);
    if (file->sync_errno == 0 && fdatasync(descriptor) != 0) note_lost_write(file, descriptor);
    pthread_mutex_lock(&file->mutex);
    file->synced_changes = changes;
    drop_anchor(file);
    pthread_mutex_unlock(&file->mutex);
    pthread_mutex_unlock(&file->sync_mutex);
    release(file);
    return report_lost_write(file, err);
}

static tm_rc file_size(tm_file *base, int64_t *size, tm_error *err) {
    posix_file *file = (posix_file *)base;
    int descriptor = acquire(file);
    if (descriptor < 0) return fail(file, "reopen", err);
    struct stat status;
    bool ok = fstat(descriptor, &status) == 0;
    release(file);
    if (!ok) return fail(file, "measure", err);
    *size = status.st_size;
    return TM_OK;
}

static ssize_t file_send(tm_file *base, int socket, int64_t position, size_t size) {
    posix_file *file = (posix_file *)base;
    int descriptor = acquire(file);
    if (descriptor < 0) return -1;
    off_t from = position;
    ssize_t sent = sendfile(socket, descriptor, &from, size);
    release(file);
    return sent;
}

static bool file_is_cached(tm_file *base, int64_t position) {
    posix_file *file = (posix_file *)base;
    int descriptor = acquire(file);
    if (descriptor < 0) return true;
    uint8_t byte;
    bool would_wait = preadv2(descriptor, &(struct iovec){&byte, 1}, 1, position, RWF_NOWAIT) < 0 &&
                      errno == EAGAIN;
    release(file);
    return !would_wait;
}

static long blocks_read_by_thread(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_inblock;
}

/* Unlike readahead(2) this waits, and unlike a read it copies nothing. */
static bool file_load(tm_file *base, int64_t position, size_t size) {
    int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (sink < 0) return false;
    long before = blocks_read_by_thread();
    (void)file_send(base, sink, position, size);
    close(sink);
    return blocks_read_by_thread() != before;
}

static void file_retire(tm_file *base) {
    posix_file *file = (posix_file *)base;
    file->retired = true;
    reaper_await_room(file->files->reaper);
}

/* Waiting for a step uses up the kernel's one report of a lost write, so it counts as a sync. */
static bool write_step(posix_file *file, int descriptor, write_back_range step) {
    pthread_mutex_lock(&file->sync_mutex);
    bool ok = sync_file_range(descriptor, step.from, step.to - step.from,
                              SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER) == 0;
    /* A sandbox or a file system may refuse the call, and then the sync does it all. */
    bool refused = !ok && (errno == ENOSYS || errno == EPERM || errno == EINVAL ||
                           errno == ESPIPE || errno == EOPNOTSUPP);
    if (!ok && !refused) note_lost_write(file, descriptor);
    pthread_mutex_unlock(&file->sync_mutex);
    return ok;
}

static tm_rc file_trickle(tm_file *base, int64_t bytes_per_s_min, tm_error *err) {
    posix_file *file = (posix_file *)base;
    int descriptor = acquire(file);
    if (descriptor < 0) return TM_OK; /* The sync will try again. */
    pace_rule rule = {bytes_per_s_min, TRICKLE_GAIN_PERCENT, TRICKLE_IDLE_MS};
    for (write_back_run run = {0}; file->sync_errno == 0;) {
        int64_t began_ns = disk_load_now_ns(), pace = disk_load_pace(file->files->load, rule);
        pthread_mutex_lock(&file->mutex);
        write_back_range step = write_back_next(&run, &file->unwritten, pace);
        pthread_mutex_unlock(&file->mutex);
        if (step.from == step.to || !write_step(file, descriptor, step)) break;
        int64_t rest_ns =
            disk_load_next_step_ns(began_ns, step.to - step.from, pace) - disk_load_now_ns();
        if (rest_ns > 0) usleep((useconds_t)(rest_ns / 1000));
    }
    release(file);
    return report_lost_write(file, err);
}

/* ---- Lifetime ---- */

static void join_folder(posix_file *file) {
    posix_files *files = file->files;
    char *path = tm_path_parent(file->path);
    folder *home;
    pthread_mutex_lock(&files->mutex);
    HASH_FIND_STR(files->folders, path, home);
    if (home == NULL) {
        home = TM_NEW(folder);
        home->path = tm_strdup(path);
        HASH_ADD_KEYPTR(hh, files->folders, home->path, strlen(home->path), home);
    }
    DL_APPEND(home->files, file);
    file->folder = home;
    pthread_mutex_unlock(&files->mutex);
    free(path);
}

static void leave_folder(posix_file *file) {
    folder *home = file->folder;
    if (home == NULL) return;
    DL_DELETE(home->files, file);
    if (home->files != NULL) return;
    HASH_DEL(file->files->folders, home);
    free(home->path);
    free(home);
}

static void file_destroy(tm_file *base) {
    posix_file *file = (posix_file *)base;
    pthread_mutex_lock(&file->mutex); /* Waits out an eviction. */
    pthread_mutex_lock(&file->files->mutex);
    leave_clock(file);
    leave_folder(file);
    pthread_mutex_unlock(&file->files->mutex);
    pthread_mutex_unlock(&file->mutex);
    drop_anchor(file);
    if (file->descriptor >= 0 && file->detached) {
        reaper_close(file->files->reaper, file->descriptor, file->retired);
    } else if (file->descriptor >= 0) {
        close(file->descriptor);
    }
    pthread_mutex_destroy(&file->mutex);
    pthread_mutex_destroy(&file->sync_mutex);
    free(file->path);
    free(file);
}

static const tm_file_ops file_ops = {file_read, file_write,  file_truncate, file_sync,
                                     file_size, file_send,   file_destroy,  file_is_cached,
                                     file_load, file_retire, file_trickle};

tm_rc posix_files_open(posix_files *files, const char *path, tm_open_mode mode, tm_file **out,
                       tm_error *err) {
    posix_file *file = TM_NEW(posix_file);
    file->base = (tm_file){.ops = &file_ops, .references = 1};
    file->files = files;
    file->path = tm_strdup(path);
    file->descriptor = -1;
    file->recently_used = true;
    pthread_mutex_init(&file->mutex, NULL);
    pthread_mutex_init(&file->sync_mutex, NULL);
    int number = open_descriptor(file, mode == TM_OPEN_CREATE ? O_CREAT : 0, false);
    if (number != 0) {
        file_destroy(&file->base);
        return tm_fail_errno(err, number, "could not open \"%s\"", path);
    }
    join_folder(file);
    *out = &file->base;
    return TM_OK;
}

static bool try_ref(posix_file *file) {
    int count = atomic_load(&file->base.references);
    while (count > 0 && !atomic_compare_exchange_weak(&file->base.references, &count, count + 1)) {
    }
    return count > 0;
}

typedef TM_VEC(posix_file *) file_list;

static void collect(posix_files *files, const char *directory, const char *only, file_list *out) {
    folder *home;
    pthread_mutex_lock(&files->mutex);
    HASH_FIND_STR(files->folders, directory, home);
    for (posix_file *file = home != NULL ? home->files : NULL; file != NULL; file = file->next) {
        if ((only == NULL || strcmp(file->path, only) == 0) && try_ref(file))
            TM_VEC_PUSH(out, file);
    }
    pthread_mutex_unlock(&files->mutex);
}

static int detach(posix_file *file) {
    pthread_mutex_lock(&file->mutex);
    int number = file->descriptor < 0 ? open_descriptor(file, 0, true) : 0;
    file->detached = true;
    pthread_mutex_lock(&file->files->mutex);
    leave_clock(file);
    pthread_mutex_unlock(&file->files->mutex);
    pthread_mutex_unlock(&file->mutex);
    return number == ENOENT || number == ESTALE ? 0 : number; /* Someone else has removed it. */
}

tm_rc posix_files_detach(posix_files *files, const char *path, tm_error *err) {
    file_list affected = {0};
    char *parent = tm_path_parent(path);
    collect(files, parent, path, &affected);
    collect(files, path, NULL, &affected);
    free(parent);
    int number = 0;
    TM_EACH (file, affected.items, affected.count) {
        if (number == 0) number = detach(*file);
        tm_file_unref(&(*file)->base);
    }
    TM_VEC_FREE(&affected);
    return number == 0 ? TM_OK : tm_fail_errno(err, number, "could not keep \"%s\" open", path);
}
