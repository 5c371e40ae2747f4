/* Where this node keeps its data. */
#include "config/loader.h"

/* C-Raft keeps a path, with the names that follow this directory, in 1,024 bytes. */
enum { METADATA_DIR_BYTES_MAX = 800 };

/* Past the slashes and the "." components at the start of `path`. */
static const char *next_component(const char *path) {
    while (path[0] == '/' || (path[0] == '.' && (path[1] == '/' || path[1] == '\0'))) path++;
    return path;
}

/* By the text alone, so links and ".." are left for the directory's lock to find. */
static bool is_same_path(const char *a, const char *b) {
    if ((a[0] == '/') != (b[0] == '/')) return false;
    for (;;) {
        a = next_component(a);
        b = next_component(b);
        size_t size = strcspn(a, "/");
        if (size != strcspn(b, "/") || strncmp(a, b, size) != 0) return false;
        if (size == 0) return true;
        a += size;
        b += size;
    }
}

static tm_rc parse_directory(config_loader *loader, const char *setting, tm_str text,
                             const char **out) {
    while (text.size > 1 && text.data[text.size - 1] == '/') text.size--;
    *out = tm_arena_str(loader->arena, text).data;
    if (!config_starts_with(text, "~")) return TM_OK;
    config_reject(loader, setting, "has %s, but ~ is not expanded",
                  config_quote(loader->arena, text));
    return tm_hint(loader->err, "Give the whole path.");
}

tm_rc config_load_directories(config_loader *loader) {
    config_server *config = loader->config;
    const char **dirs = TM_ARENA_NEW(loader->arena, const char *, CONFIG_LOG_DIRS_MAX);
    config->log_dirs = dirs;
    tm_str list = tm_str_of(config->text.log_dirs);
    for (tm_str item; config_next_item(&list, &item);) {
        const char *dir = NULL;
        TM_TRY(parse_directory(loader, "log.dirs", item, &dir));
        TM_EACH (other, dirs, config->log_dir_count) {
            if (!is_same_path(*other, dir)) continue;
            return config_reject(loader, "log.dirs", "has %s twice",
                                 config_quote(loader->arena, item));
        }
        if (config->log_dir_count == CONFIG_LOG_DIRS_MAX)
            return config_reject(loader, "log.dirs", "has more than %d", CONFIG_LOG_DIRS_MAX);
        dirs[config->log_dir_count++] = dir;
    }
    if (config->log_dir_count == 0) return config_reject(loader, "log.dirs", "names no directory");
    const char *setting = config->metadata_log_dir != NULL ? "metadata.log.dir" : "log.dirs";
    if (config->metadata_log_dir == NULL) config->metadata_log_dir = dirs[0];
    TM_TRY(parse_directory(loader, setting, tm_str_of(config->metadata_log_dir),
                           &config->metadata_log_dir));
    if (!config->is_controller || strlen(config->metadata_log_dir) <= METADATA_DIR_BYTES_MAX)
        return TM_OK;
    return config_reject(loader, setting, "gives the metadata log a path of more than %d bytes",
                         METADATA_DIR_BYTES_MAX);
}
