#include "base/format.h"

tm_rc tm_format_check(const char *directory, const char *name, const char *what, int64_t found,
                      int ours, tm_error *err) {
    if (found <= ours || found > TM_FORMAT_VERSION_MAX) return TM_OK;
    tm_fail(err, TM_UNSUPPORTED, "\"%s/%s\" has %s version %d, and this build reads up to %d",
            directory, name, what, (int)found, ours);
    return tm_hint(err, "Nothing was changed. Run the newer tidemark that wrote it.");
}

tm_buf tm_format_peek(tm_fs *fs, const char *directory, const char *name, size_t size) {
    char *path = tm_format("%s/%s", directory, name);
    tm_buf bytes = {0};
    tm_file *file;
    tm_error ignored;
    if (tm_fs_open(fs, path, TM_OPEN_EXISTING, &file, &ignored) == TM_OK) {
        if (tm_file_read(file, 0, tm_buf_reserve(&bytes, size), size, &ignored) == TM_OK)
            bytes.size = size;
        tm_file_unref(file);
    }
    free(path);
    return bytes;
}
