#include "support/memory_fs.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <unistd.h>

#include "support/memory_node.h"

struct memory_fs {
    tm_fs base;
    pthread_mutex_t mutex;
    memory_node *root;
    int64_t crashes, capacity, used, changes_left;
    bool frozen, failing_syncs;
    memory_fs_counts counts;
};

typedef struct {
    tm_file base;
    memory_fs *disk;
    memory_node *node;
    char *path;
    int64_t crashes; /* The disk's count when it was opened. */
    bool is_lock, retired;
} memory_file;

typedef struct {
    memory_node *parent, *node; /* Each is NULL if it does not exist. */
    char name[NAME_MAX + 1];
} place;

static memory_fs *enter(void *fs) {
    memory_fs *disk = fs;
    pthread_mutex_lock(&disk->mutex);
    return disk;
}

/* Ends a call whose outcome is an errno. */
static tm_rc leave(memory_fs *disk, int number, const char *verb, const char *path, tm_error *err) {
    pthread_mutex_unlock(&disk->mutex);
    return number == 0 ? TM_OK : tm_fail_errno(err, number, "could not %s \"%s\"", verb, path);
}

static int begin_change(memory_fs *disk) {
    if (disk->changes_left == 0) disk->frozen = true;
    if (disk->frozen) return EIO;
    if (disk->changes_left > 0) disk->changes_left--;
    disk->counts.changes++;
    return 0;
}

/* Returns 0 if the path's parent exists, or an errno. */
static int resolve(const memory_fs *disk, const char *path, place *out) {
    *out = (place){.node = disk->root};
    for (size_t size; *path != '\0'; path += size + (path[size] == '/')) {
        size = strcspn(path, "/");
        if (size == 0 || (size == 1 && path[0] == '.')) continue;
        if (size > NAME_MAX) return ENAMETOOLONG;
        if (out->node == NULL) return ENOENT;
        if (!out->node->is_directory) return ENOTDIR;
        memcpy(out->name, path, size);
        out->name[size] = '\0';
        out->parent = out->node;
        out->node = memory_node_child(out->parent, (tm_str){path, size});
    }
    return 0;
}

static int resolve_existing(const memory_fs *disk, const char *path, place *out) {
    int number = resolve(disk, path, out);
    return number == 0 && out->node == NULL ? ENOENT : number;
}

static int create(memory_fs *disk, place *at, bool is_directory) {
    int number = begin_change(disk);
    if (number != 0) return number;
    if (disk->used >= disk->capacity) return ENOSPC;
    memory_node *node = memory_node_new(is_directory);
    memory_node_change(at->parent, (memory_change){.new_name = at->name, .node = node});
    node->references--; /* The directory holds it now. */
    at->node = node;
    return 0;
}

static void note_removed(memory_fs *disk, memory_node *node) {
    disk->used -= memory_node_size(node);
    node->removed = true;
}

/* ---- Files ---- */

static int check_alive(const memory_file *file) {
    return file->crashes == file->disk->crashes ? 0 : EIO;
}

static void change_file(memory_file *file, memory_change change) {
    int64_t before = memory_node_size(file->node);
    memory_node_change(file->node, change);
    if (!file->node->removed) file->disk->used += memory_node_size(file->node) - before;
}

static tm_rc file_read(tm_file *base, int64_t position, void *into, size_t size, tm_error *err) {
    memory_file *file = (memory_file *)base;
    memory_fs *disk = enter(file->disk);
    const tm_buf *bytes = &file->node->current.bytes;
    disk->counts.reads++;
    disk->counts.bytes_read += (int64_t)size;
    bool whole = position >= 0 && (size_t)position + size <= bytes->size;
    if (whole && size > 0) memcpy(into, bytes->data + position, size);
    TM_TRY(leave(disk, check_alive(file), "read", file->path, err));
    if (whole || size == 0) return TM_OK;
    return tm_fail(err, TM_CORRUPT, "\"%s\" ends before byte %lld", file->path,
                   (long long)position + (long long)size);
}

static tm_rc file_write(tm_file *base, int64_t position, const struct iovec *parts, int count,
                        tm_error *err) {
    memory_file *file = (memory_file *)base;
    memory_fs *disk = enter(file->disk);
    int number = disk->frozen ? EIO : check_alive(file);
    if (number != 0) return leave(disk, number, "write", file->path, err);
    disk->counts.writes++;
    number = begin_change(disk);
    for (int i = 0; i < count; i++) {
        int64_t wanted = (int64_t)parts[i].iov_len;
        int64_t room =
            tm_max(disk->capacity - disk->used, 0) + memory_node_size(file->node) - position;
        int64_t size = tm_min(number == 0 ? wanted : wanted / 2, room);
        if (size > 0) {
            change_file(file, (memory_change){position, {parts[i].iov_base, (size_t)size}});
        }
        if (number == 0 && size < wanted && wanted > 0) number = ENOSPC;
        if (number != 0) break;
        position += wanted;
    }
    return leave(disk, number, "write", file->path, err);
}

static tm_rc file_truncate(tm_file *base, int64_t size, tm_error *err) {
    memory_file *file = (memory_file *)base;
    memory_fs *disk = enter(file->disk);
    int number = check_alive(file);
    if (number == 0) number = begin_change(disk);
    if (number == 0) change_file(file, (memory_change){.position = size});
    return leave(disk, number, "truncate", file->path, err);
}

static tm_rc sync_and_leave(memory_fs *disk, memory_node *node, void (*sync)(memory_node *),
                            const char *path, tm_error *err) {
    int number = begin_change(disk);
    if (number != 0) return leave(disk, number, "sync", path, err);
    disk->counts.syncs++;
    if (disk->failing_syncs) node->sync_failed = true;
    if (!node->sync_failed) sync(node);
    if (leave(disk, node->sync_failed ? EIO : 0, "sync", path, err) == TM_OK) return TM_OK;
    return err->code = TM_SYNC_FAILED;
}

static tm_rc file_sync(tm_file *base, tm_error *err) {
    memory_file *file = (memory_file *)base;
    memory_fs *disk = enter(file->disk);
    if (check_alive(file) != 0) return leave(disk, EIO, "sync", file->path, err);
    return sync_and_leave(disk, file->node, memory_node_sync, file->path, err);
}

static tm_rc file_size(tm_file *base, int64_t *size, tm_error *err) {
    memory_file *file = (memory_file *)base;
    memory_fs *disk = enter(file->disk);
    *size = memory_node_size(file->node);
    return leave(disk, check_alive(file), "measure", file->path, err);
}

static ssize_t file_send(tm_file *base, int socket, int64_t position, size_t size) {
    uint8_t chunk[16384];
    tm_error err;
    size = tm_min_size(size, sizeof chunk);
    return file_read(base, position, chunk, size, &err) == TM_OK ? write(socket, chunk, size) : 0;
}

static void file_retire(tm_file *base) {
    ((memory_file *)base)->retired = true;
}

static void file_destroy(tm_file *base) {
    memory_file *file = (memory_file *)base;
    memory_fs *disk = enter(file->disk);
    if (file->is_lock && check_alive(file) == 0) file->node->locked = false;
    /* As the real one does, so that a power cut shows a file that was retired too soon. */
    if (--file->node->open_files == 0 && file->retired && file->node->removed &&
        check_alive(file) == 0 && !disk->frozen)
        change_file(file, (memory_change){.position = memory_node_size(file->node) / 2});
    memory_node_unref(file->node);
    pthread_mutex_unlock(&disk->mutex);
    free(file->path);
    free(file);
}

/* ---- Names ---- */

static int find_file(memory_fs *disk, const char *path, tm_open_mode mode, place *at) {
    int number = resolve(disk, path, at);
    if (number != 0) return number;
    if (at->node != NULL) return at->node->is_directory ? EISDIR : 0;
    return mode == TM_OPEN_CREATE ? create(disk, at, false) : ENOENT;
}

static tm_file *new_file(memory_fs *disk, memory_node *node, const char *path, bool is_lock) {
    static const tm_file_ops ops = {file_read, file_write, file_truncate, file_sync,
                                    file_size, file_send,  file_destroy,  .retire = file_retire};
    memory_file *file = TM_NEW(memory_file);
    *file = (memory_file){{&ops, 1}, disk, node, tm_strdup(path), disk->crashes, is_lock};
    node->references++;
    node->open_files++;
    node->locked |= is_lock;
    return &file->base;
}

static tm_rc fs_open(tm_fs *fs, const char *path, tm_open_mode mode, tm_file **out, tm_error *err) {
    memory_fs *disk = enter(fs);
    place at;
    int number = find_file(disk, path, mode, &at);
    if (number == 0) *out = new_file(disk, at.node, path, false);
    return leave(disk, number, "open", path, err);
}

static tm_rc fs_lock(tm_fs *fs, const char *path, tm_file **out, tm_error *err) {
    memory_fs *disk = enter(fs);
    place at;
    int number = find_file(disk, path, TM_OPEN_CREATE, &at);
    if (number == 0 && at.node->locked) number = EBUSY;
    if (number == 0) *out = new_file(disk, at.node, path, true);
    return leave(disk, number, "lock", path, err);
}

static tm_rc fs_allocate(tm_fs *fs, const char *path, int64_t size, tm_error *err) {
    memory_fs *disk = enter(fs);
    place at;
    int number = size > disk->capacity - disk->used ? ENOSPC : 0;
    if (number == 0) number = find_file(disk, path, TM_OPEN_CREATE, &at);
    if (number == 0) {
        disk->used -= memory_node_size(at.node);
        at.node->allocated = size;
        disk->used += memory_node_size(at.node);
    }
    return leave(disk, number, "allocate", path, err);
}

static tm_rc fs_make_directory(tm_fs *fs, const char *path, tm_error *err) {
    memory_fs *disk = enter(fs);
    place at;
    int number = resolve(disk, path, &at);
    if (number == 0) number = at.node != NULL ? EEXIST : create(disk, &at, true);
    return leave(disk, number, "create directory", path, err);
}

static tm_rc fs_list(tm_fs *fs, const char *path, tm_fs_listing *out, tm_error *err) {
    memory_fs *disk = enter(fs);
    place at;
    int number = resolve_existing(disk, path, &at);
    if (number == 0 && !at.node->is_directory) number = ENOTDIR;
    if (number != 0) return leave(disk, number, "list", path, err);
    TM_EACH (entry, at.node->current.entries.items, at.node->current.entries.count) {
        tm_fs_listing_add(out, (tm_fs_entry){entry->name, entry->node->is_directory,
                                             memory_node_size(entry->node)});
    }
    return leave(disk, 0, "list", path, err);
}

static tm_rc fs_rename(tm_fs *fs, const char *from, const char *to, tm_error *err) {
    memory_fs *disk = enter(fs);
    place source, target;
    int number = resolve_existing(disk, from, &source);
    if (number == 0) number = resolve(disk, to, &target);
    if (number == 0 && target.node != NULL && target.node->current.entries.count > 0) {
        number = ENOTEMPTY;
    }
    if (number == 0) number = begin_change(disk);
    if (number == 0 && source.node != target.node) {
        TM_ASSERT(source.parent != NULL && source.parent == target.parent);
        if (target.node != NULL) note_removed(disk, target.node);
        memory_node_change(
            source.parent,
            (memory_change){.old_name = source.name, .new_name = target.name, .node = source.node});
    }
    return leave(disk, number, "rename", from, err);
}

static tm_rc fs_remove(tm_fs *fs, const char *path, tm_error *err) {
    memory_fs *disk = enter(fs);
    place at;
    int number = resolve_existing(disk, path, &at);
    if (number == 0 && (at.parent == NULL || at.node->current.entries.count > 0)) {
        number = ENOTEMPTY;
    }
    if (number == 0) number = begin_change(disk);
    if (number == 0) {
        note_removed(disk, at.node);
        memory_node_change(at.parent, (memory_change){.old_name = at.name, .node = at.node});
    }
    return leave(disk, number, "remove", path, err);
}

static tm_rc fs_sync_directory(tm_fs *fs, const char *path, tm_error *err) {
    memory_fs *disk = enter(fs);
    place at;
    int number = resolve_existing(disk, path, &at);
    if (number != 0) return leave(disk, number, "sync", path, err);
    return sync_and_leave(disk, at.node, memory_node_sync, path, err);
}

static tm_rc fs_sync_volume(tm_fs *fs, const char *path, tm_error *err) {
    memory_fs *disk = enter(fs);
    return sync_and_leave(disk, disk->root, memory_tree_sync, path, err);
}

static tm_rc fs_space(tm_fs *fs, const char *path, tm_fs_space *out, tm_error *err) {
    memory_fs *disk = enter(fs);
    *out = (tm_fs_space){tm_max(disk->capacity - disk->used, 0), disk->capacity};
    return leave(disk, 0, "measure", path, err);
}

/* ---- Controls ---- */

memory_fs *memory_fs_new(void) {
    static const tm_fs_ops ops = {fs_open,        fs_lock,   fs_allocate, fs_make_directory,
                                  fs_list,        fs_rename, fs_remove,   fs_sync_directory,
                                  fs_sync_volume, fs_space};
    memory_fs *disk = TM_NEW(memory_fs);
    disk->base.ops = &ops;
    pthread_mutex_init(&disk->mutex, NULL);
    disk->root = memory_node_new(true);
    disk->capacity = (int64_t)1 << 40;
    disk->changes_left = -1;
    return disk;
}

void memory_fs_free(memory_fs *disk) {
    memory_node_unref(disk->root);
    pthread_mutex_destroy(&disk->mutex);
    free(disk);
}

tm_fs *memory_fs_interface(memory_fs *disk) {
    return &disk->base;
}

memory_fs_counts memory_fs_get_counts(memory_fs *disk) {
    memory_fs_counts counts = enter(disk)->counts;
    pthread_mutex_unlock(&disk->mutex);
    return counts;
}

static void restart_and_leave(memory_fs *disk) {
    disk->crashes++;
    disk->frozen = disk->failing_syncs = false;
    disk->changes_left = -1;
    disk->used = memory_tree_restart(disk->root);
    pthread_mutex_unlock(&disk->mutex);
}

void memory_fs_crash(memory_fs *disk) {
    restart_and_leave(enter(disk));
}

void memory_fs_lose_power(memory_fs *disk, uint64_t seed) {
    rng chance = {seed};
    memory_tree_lose_power(enter(disk)->root, seed != 0 ? &chance : NULL);
    restart_and_leave(disk);
}

void memory_fs_wipe(memory_fs *disk) {
    memory_node_unref(enter(disk)->root);
    disk->root = memory_node_new(true);
    restart_and_leave(disk);
}

void memory_fs_freeze_after(memory_fs *disk, int64_t changes) {
    enter(disk)->changes_left = changes;
    disk->frozen = false;
    pthread_mutex_unlock(&disk->mutex);
}

bool memory_fs_is_frozen(memory_fs *disk) {
    bool frozen = enter(disk)->frozen;
    pthread_mutex_unlock(&disk->mutex);
    return frozen;
}

void memory_fs_set_capacity(memory_fs *disk, int64_t bytes) {
    enter(disk)->capacity = bytes;
    pthread_mutex_unlock(&disk->mutex);
}

int64_t memory_fs_used_bytes(memory_fs *disk) {
    int64_t used = enter(disk)->used;
    pthread_mutex_unlock(&disk->mutex);
    return used;
}

void memory_fs_fail_syncs(memory_fs *disk, bool failing) {
    enter(disk)->failing_syncs = failing;
    pthread_mutex_unlock(&disk->mutex);
}

bool memory_fs_flip(memory_fs *disk, const char *path, int64_t position, uint8_t mask) {
    place at;
    bool found = resolve_existing(enter(disk), path, &at) == 0 && position >= 0 &&
                 (size_t)position < at.node->current.bytes.size;
    if (found) {
        memory_node *node = at.node;
        node->current.bytes.data[position] ^= mask;
        if ((size_t)position < node->durable.bytes.size) node->durable.bytes.data[position] ^= mask;
        TM_EACH (change, node->changes.items, node->changes.count) {
            uint64_t inside = (uint64_t)(position - change->position);
            if (inside < change->bytes.size) ((uint8_t *)change->bytes.data)[inside] ^= mask;
        }
    }
    pthread_mutex_unlock(&disk->mutex);
    return found;
}
