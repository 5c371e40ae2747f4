/* Where this node keeps its data. */
#include "config/loader.h"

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
            if (strcmp(*other, dir) != 0) continue;
            return config_reject(loader, "log.dirs", "has %s twice",
                                 config_quote(loader->arena, item));
        }
        if (config->log_dir_count == CONFIG_LOG_DIRS_MAX)
            return config_reject(loader, "log.dirs", "has more than %d", CONFIG_LOG_DIRS_MAX);
        dirs[config->log_dir_count++] = dir;
    }
    if (config->log_dir_count == 0) return config_reject(loader, "log.dirs", "names no directory");
    if (config->metadata_log_dir == NULL) config->metadata_log_dir = dirs[0];
    return parse_directory(loader, "metadata.log.dir", tm_str_of(config->metadata_log_dir),
                           &config->metadata_log_dir);
}
