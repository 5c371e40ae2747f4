#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/fs_posix_file.h"

typedef struct {
    tm_fs base;
    posix_files *files;
    disk_load *load;
} posix_fs;

typedef struct {
    tm_file base;
    int descriptor;
} lock_file;

static posix_files *files_of(tm_fs *fs) {
    return ((posix_fs *)fs)->files;
}

static tm_rc fs_open(tm_fs *fs, const char *path, tm_open_mode mode, tm_file **out, tm_error *err) {
    return posix_files_open(files_of(fs), path, mode, out, err);
}

static void lock_destroy(tm_file *file) {
    close(((lock_file *)file)->descriptor);
    free(file);
}

/* The record lock names its holder and keeps Kafka out, but does not exclude its own process, which
 * flock does. Neither writes a byte, so both work on a full disk. */
static tm_rc take_locks(int descriptor, const char *path, tm_error *err) {
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (fcntl(descriptor, F_SETLK, &whole) == 0) {
        if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return TM_OK;
        return tm_fail(err, TM_BUSY, "process %d holds \"%s\"", (int)getpid(), path);
    }
    if (errno != EAGAIN && errno != EACCES) {
        return tm_fail_errno(err, errno, "could not lock \"%s\"", path);
    }
    if (fcntl(descriptor, F_GETLK, &whole) == 0 && whole.l_type != F_UNLCK && whole.l_pid > 0) {
        return tm_fail(err, TM_BUSY, "process %d holds \"%s\"", (int)whole.l_pid, path);
    }
    return tm_fail(err, TM_BUSY, "another process holds \"%s\"", path);
}

static tm_rc fs_lock(tm_fs *fs, const char *path, tm_file **out, tm_error *err) {
    static const tm_file_ops ops = {.destroy = lock_destroy};
    int descriptor = posix_files_open_descriptor(files_of(fs), path, O_RDWR | O_CREAT);
    if (descriptor < 0) return tm_fail_errno(err, errno, "could not open \"%s\"", path);
    if (take_locks(descriptor, path, err) != TM_OK) {
        close(descriptor);
        return err->code;
    }
    lock_file *lock = TM_NEW(lock_file);
    lock->base = (tm_file){.ops = &ops, .references = 1};
    lock->descriptor = descriptor;
    *out = &lock->base;
    return TM_OK;
}

static tm_rc fs_allocate(tm_fs *fs, const char *path, int64_t size, tm_error *err) {
    int descriptor = posix_files_open_descriptor(files_of(fs), path, O_RDWR | O_CREAT);
    if (descriptor < 0) return tm_fail_errno(err, errno, "could not create \"%s\"", path);
    int number = posix_fallocate(descriptor, 0, size);
    close(descriptor);
    if (number == 0) return TM_OK;
    unlink(path);
    return tm_fail_errno(err, number, "could not allocate \"%s\"", path);
}

static tm_rc fs_make_directory(TM_UNUSED tm_fs *fs, const char *path, tm_error *err) {
    if (mkdir(path, 0777) == 0) return TM_OK;
    return tm_fail_errno(err, errno, "could not create directory \"%s\"", path);
}

/* Returns 0 or an errno. */
static int read_entries(DIR *directory, tm_fs_listing *out) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(directory); /* NOLINT(concurrency-mt-unsafe) */
        if (entry == NULL) return errno;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
        struct stat status = {.st_mode = S_IFDIR};
        if (entry->d_type != DT_DIR && fstatat(dirfd(directory), entry->d_name, &status, 0) != 0) {
            if (errno != ENOENT) return errno;
            status = (struct stat){0}; /* A dangling link, or just removed. */
        }
        tm_fs_listing_add(out,
                          (tm_fs_entry){entry->d_name, S_ISDIR(status.st_mode), status.st_size});
    }
}

static tm_rc fs_list(tm_fs *fs, const char *path, tm_fs_listing *out, tm_error *err) {
    int descriptor = posix_files_open_descriptor(files_of(fs), path, O_RDONLY | O_DIRECTORY);
    DIR *directory = descriptor >= 0 ? fdopendir(descriptor) : NULL;
    int number = directory != NULL ? read_entries(directory, out) : errno;
    if (directory != NULL) {
        closedir(directory);
    } else if (descriptor >= 0) {
        close(descriptor);
    }
    return number == 0 ? TM_OK : tm_fail_errno(err, number, "could not list \"%s\"", path);
}

static tm_rc fs_rename(tm_fs *fs, const char *from, const char *to, tm_error *err) {
    TM_TRY(posix_files_detach(files_of(fs), from, err));
    TM_TRY(posix_files_detach(files_of(fs), to, err));
    if (rename(from, to) == 0) return TM_OK;
    return tm_fail_errno(err, errno, "could not rename \"%s\" to \"%s\"", from, to);
}

static tm_rc fs_remove(tm_fs *fs, const char *path, tm_error *err) {
    TM_TRY(posix_files_detach(files_of(fs), path, err));
    if (remove(path) == 0) return TM_OK;
    return tm_fail_errno(err, errno, "could not remove \"%s\"", path);
}

static tm_rc sync_with(tm_fs *fs, int (*sync)(int), const char *path, tm_error *err) {
    int descriptor = posix_files_open_descriptor(files_of(fs), path, O_RDONLY | O_DIRECTORY);
    if (descriptor < 0) return tm_fail_errno(err, errno, "could not open \"%s\"", path);
    int number = sync(descriptor) == 0 ? 0 : errno;
    close(descriptor);
    if (number == 0 || number == EINVAL) return TM_OK; /* Some have nothing to sync here. */
    tm_fail_errno(err, number, "could not sync \"%s\"", path);
    return err->code = TM_SYNC_FAILED;
}

static tm_rc fs_sync_directory(tm_fs *fs, const char *path, tm_error *err) {
    return sync_with(fs, fsync, path, err);
}

static tm_rc fs_sync_volume(tm_fs *fs, const char *path, tm_error *err) {
    return sync_with(fs, syncfs, path, err);
}

static tm_rc fs_space(TM_UNUSED tm_fs *fs, const char *path, tm_fs_space *out, tm_error *err) {
    struct statvfs volume;
    if (statvfs(path, &volume) != 0) {
        return tm_fail_errno(err, errno, "could not measure the space in \"%s\"", path);
    }
    out->free_bytes = (int64_t)(volume.f_bavail * volume.f_frsize);
    out->total_bytes = (int64_t)(volume.f_blocks * volume.f_frsize);
    return TM_OK;
}

static void fs_count_append(tm_fs *fs, size_t bytes) {
    disk_load_count(((posix_fs *)fs)->load, bytes);
}

static tm_fs *new_fs(int descriptors_max, int open_flags) {
    static const tm_fs_ops ops = {fs_open,        fs_lock,   fs_allocate,    fs_make_directory,
                                  fs_list,        fs_rename, fs_remove,      fs_sync_directory,
                                  fs_sync_volume, fs_space,  fs_count_append};
    posix_fs *fs = TM_NEW(posix_fs);
    fs->base.ops = &ops;
    fs->load = disk_load_new();
    fs->files = posix_files_new(descriptors_max, open_flags, fs->load);
    return &fs->base;
}

tm_fs *tm_fs_posix_new(int descriptors_max) {
    return new_fs(descriptors_max, O_RDWR);
}

tm_fs *tm_fs_posix_new_reader(void) {
    enum { DESCRIPTORS_MAX = 16 };
    return new_fs(DESCRIPTORS_MAX, O_RDONLY | O_NONBLOCK); /* A pipe must not make it wait. */
}

void tm_fs_posix_free(tm_fs *fs) {
    posix_files_free(files_of(fs));
    disk_load_free(((posix_fs *)fs)->load);
    free(fs);
}
