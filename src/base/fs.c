#include "base/fs.h"

void tm_fs_listing_add(tm_fs_listing *listing, tm_fs_entry entry) {
    entry.name = tm_arena_str(&listing->names, tm_str_of(entry.name)).data;
    TM_VEC_PUSH(&listing->entries, entry);
}

void tm_fs_listing_free(tm_fs_listing *listing) {
    TM_VEC_FREE(&listing->entries);
    tm_arena_free(&listing->names);
}

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const tm_fs_entry *)a)->name, ((const tm_fs_entry *)b)->name);
}

tm_rc tm_fs_list(tm_fs *fs, const char *path, tm_fs_listing *out, tm_error *err) {
    *out = (tm_fs_listing){0};
    if (fs->ops->list(fs, path, out, err) != TM_OK) {
        tm_fs_listing_free(out);
        return err->code;
    }
    if (out->entries.count > 1) {
        qsort(out->entries.items, out->entries.count, sizeof(tm_fs_entry), compare_entries);
    }
    return TM_OK;
}

const tm_fs_entry *tm_fs_listing_find(const tm_fs_listing *listing, const char *name) {
    if (listing->entries.count == 0) return NULL;
    tm_fs_entry key = {.name = name};
    return bsearch(&key, listing->entries.items, listing->entries.count, sizeof key,
                   compare_entries);
}

char *tm_path_parent(const char *path) {
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/') size--;
    while (size > 0 && path[size - 1] != '/') size--;
    while (size > 1 && path[size - 1] == '/') size--;
    return size > 0 ? tm_format("%.*s", (int)size, path) : tm_strdup(".");
}

static tm_rc sync_parent(tm_fs *fs, const char *path, tm_error *err) {
    char *parent = tm_path_parent(path);
    tm_rc rc = tm_fs_sync_directory(fs, parent, err);
    free(parent);
    return rc;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the path. */
tm_rc tm_fs_make_directories(tm_fs *fs, const char *path, tm_error *err) {
    tm_rc rc = tm_fs_make_directory(fs, path, err);
    if (rc == TM_NOT_FOUND) {
        char *parent = tm_path_parent(path);
        if (strcmp(parent, path) != 0) rc = tm_fs_make_directories(fs, parent, err);
        free(parent);
        if (rc == TM_OK) rc = tm_fs_make_directory(fs, path, err);
    }
    if (rc != TM_EXISTS) return rc == TM_OK ? sync_parent(fs, path, err) : rc;
    /* Its maker may have died before the sync. The parent may also be one that we cannot open,
     * and then the directory is not our doing. */
    return sync_parent(fs, path, err) == TM_SYNC_FAILED ? TM_SYNC_FAILED : TM_OK;
}

static tm_rc remove_large(tm_fs *fs, const char *path, tm_error *err) {
    tm_file *file = NULL;
    TM_UNUSED tm_rc opened = tm_fs_open(fs, path, TM_OPEN_EXISTING, &file, err);
    tm_rc rc = tm_fs_remove(fs, path, err);
    tm_file_retire(file);
    return rc;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tree; links are not followed. */
tm_rc tm_fs_remove_tree(tm_fs *fs, const char *path, tm_error *err) {
    /* This succeeds for a file, a symbolic link or an empty directory. */
    if (tm_fs_remove(fs, path, err) == TM_OK) return TM_OK;
    tm_fs_listing listing;
    tm_error list_error;
    if (tm_fs_list(fs, path, &listing, &list_error) != TM_OK) return err->code;
    tm_rc rc = TM_OK;
    for (size_t i = 0; i < listing.entries.count && rc == TM_OK; i++) {
        const tm_fs_entry *entry = &listing.entries.items[i];
        char *child = tm_format("%s/%s", path, entry->name);
        bool is_large = !entry->is_directory && entry->size >= TM_LARGE_FILE_BYTES;
        rc = is_large ? remove_large(fs, child, err) : tm_fs_remove_tree(fs, child, err);
        free(child);
    }
    tm_fs_listing_free(&listing);
    return rc == TM_OK ? tm_fs_remove(fs, path, err) : rc;
}

tm_rc tm_fs_read_file(tm_fs *fs, const char *path, size_t size_max, tm_buf *out, tm_error *err) {
    tm_file *file;
    TM_TRY(tm_fs_open(fs, path, TM_OPEN_EXISTING, &file, err));
    int64_t size = 0;
    tm_rc rc = tm_file_size(file, &size, err);
    if (rc == TM_OK && (size_t)size > size_max) {
        rc = tm_fail(err, TM_CORRUPT, "\"%s\" is larger than %zu bytes", path, size_max);
    }
    if (rc == TM_OK) {
        rc = tm_file_read(file, 0, tm_buf_reserve(out, (size_t)size), (size_t)size, err);
    }
    if (rc == TM_OK) out->size += (size_t)size;
    tm_file_unref(file);
    return rc;
}

static tm_rc overwrite(tm_fs *fs, const char *path, tm_bytes bytes, bool sync, tm_error *err) {
    tm_file *file;
    TM_TRY(tm_fs_open(fs, path, TM_OPEN_CREATE, &file, err));
    int64_t size = 0;
    tm_rc rc = tm_file_write(file, 0, bytes, err);
    if (rc == TM_OK) rc = tm_file_size(file, &size, err);
    if (rc == TM_OK && size > (int64_t)bytes.size) {
        rc = tm_file_truncate(file, (int64_t)bytes.size, err);
    }
    if (rc == TM_OK && sync) rc = tm_file_sync(file, err);
    tm_file_unref(file);
    return rc;
}

tm_rc tm_fs_write_file(tm_fs *fs, const char *path, tm_bytes bytes, tm_error *err) {
    return overwrite(fs, path, bytes, false, err);
}

tm_rc tm_fs_replace_file(tm_fs *fs, const char *path, tm_bytes bytes, tm_error *err) {
    char *temporary = tm_format("%s.tmp", path);
    tm_rc rc = overwrite(fs, temporary, bytes, true, err);
    if (rc == TM_OK) rc = tm_fs_rename(fs, temporary, path, err);
    if (rc != TM_OK) {
        tm_error ignored;
        TM_UNUSED tm_rc removed = tm_fs_remove(fs, temporary, &ignored);
    }
    free(temporary);
    return rc == TM_OK ? sync_parent(fs, path, err) : rc;
}
