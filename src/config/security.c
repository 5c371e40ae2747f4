#include "config/security.h"

#include "base/memory.h"
#include "config/server.h"
#include "config/text.h"

const char *const config_protocol_names[] = {[CONFIG_PLAINTEXT] = "PLAINTEXT",
                                             [CONFIG_SSL] = "SSL",
                                             [CONFIG_SASL_PLAINTEXT] = "SASL_PLAINTEXT",
                                             [CONFIG_SASL_SSL] = "SASL_SSL",
                                             NULL};

bool config_protocol_parse(tm_str text, config_protocol *out) {
    for (int i = 0; config_protocol_names[i] != NULL; i++) {
        if (!config_is_word(text, config_protocol_names[i])) continue;
        *out = (config_protocol)i;
        return true;
    }
    return false;
}

bool config_setting_is_for_listeners(const config_setting *setting) {
    size_t first = offsetof(config_server, security);
    return setting->offset >= first && setting->offset < first + sizeof(config_security);
}

const config_setting *config_overridden_setting(tm_str name, tm_str *prefix) {
    int words = config_starts_with(name, "listener.name.") ? 3
                : config_starts_with(name, "http.ssl.")    ? 1
                                                           : 0;
    if (words == 0) return NULL;
    tm_str rest = name;
    for (tm_str word; words > 0; words--) {
        if (!config_split(rest, '.', &word, &rest)) return NULL;
    }
    config_table table = config_server_settings();
    TM_EACH (setting, table.rows, table.count) {
        if (!config_setting_is_for_listeners(setting) || !tm_str_is(rest, setting->name)) continue;
        *prefix = (tm_str){name.data, name.size - rest.size};
        return setting;
    }
    return NULL;
}
