#include "config/loader.h"

#include <stdarg.h>
#include <stdio.h>

const config_property *config_given(const config_loader *loader, const char *name) {
    const config_properties *all = &loader->properties;
    const config_property *given = config_properties_find(all->items, all->count, name);
    const config_table tables[] = {config_server_settings(), config_topic_settings()};
    TM_EACH (table, tables, TM_COUNT(tables)) {
        TM_EACH (setting, table->rows, table->count) {
            if (strcmp(config_setting_broker_name(setting), name) != 0) continue;
            TM_EACH (alias, setting->aliases, CONFIG_ALIASES_MAX) {
                if (given == NULL)
                    given = config_properties_find(all->items, all->count, alias->name);
            }
        }
    }
    return given;
}

TM_PRINTF(3, 0)
static const char *locate(config_loader *loader, const char *name, const char *format,
                          va_list args) {
    char text[sizeof loader->err->message];
    (void)vsnprintf(text, sizeof text, format, args);
    const config_property *given = config_given(loader, name);
    if (given == NULL) return tm_arena_format(loader->arena, "%s %s", name, text).data;
    return tm_arena_format(loader->arena, "%s: %s %s", given->where, given->name.data, text).data;
}

tm_rc config_reject(config_loader *loader, const char *name, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *message = locate(loader, name, format, args);
    va_end(args);
    return tm_fail(loader->err, TM_INVALID, "%s", message);
}

void config_warn(config_loader *loader, const char *name, const char *format, ...) {
    va_list args;
    va_start(args, format);
    TM_VEC_PUSH(&loader->warnings, locate(loader, name, format, args));
    va_end(args);
}
