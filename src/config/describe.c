#include "config/describe.h"

#include "config/properties.h"

static void add_synonym(config_entry *entry, const char *name, tm_str value, config_source source) {
    TM_ASSERT(entry->synonym_count < CONFIG_SYNONYMS_MAX);
    if (entry->synonym_count == 0) entry->source = source;
    entry->synonyms[entry->synonym_count++] = (config_synonym){tm_str_of(name), value, source};
}

static config_entry new_entry(const config_setting *setting, const char *name, const void *values,
                              tm_arena *arena) {
    return (config_entry){.name = tm_str_of(name),
                          .value = config_setting_text(setting, values, arena),
                          .source = CONFIG_FROM_DEFAULT,
                          .type = setting->type,
                          .help = tm_str_of(setting->help)};
}

static void add_server_synonyms(config_entry *entry, const config_server *server,
                                const config_setting *setting) {
    const char *names[] = {config_setting_broker_name(setting), setting->aliases[0].name,
                           setting->aliases[1].name};
    TM_EACH (name, names, TM_COUNT(names)) {
        const config_property *given =
            config_properties_find(server->properties, server->property_count, *name);
        if (given != NULL) add_synonym(entry, *name, given->value, CONFIG_FROM_FILE);
    }
    if (setting->initial != NULL) {
        add_synonym(entry, names[0], tm_str_of(setting->initial), CONFIG_FROM_DEFAULT);
    } else if (entry->synonym_count == 0 && entry->value.data != NULL) {
        add_synonym(entry, names[0], entry->value, CONFIG_FROM_DEFAULT);
    }
}

static void add_server_entries(config_entries *entries, const config_server *server,
                               config_table table, const void *values, tm_arena *arena) {
    TM_EACH (setting, table.rows, table.count) {
        config_entry *entry = &entries->items[entries->count++];
        *entry = new_entry(setting, config_setting_broker_name(setting), values, arena);
        entry->read_only = true;
        add_server_synonyms(entry, server, setting);
    }
}

config_entries config_describe_server(const config_server *server, tm_arena *arena) {
    config_table own = config_server_settings();
    config_table topic = config_topic_settings();
    config_entries entries = {.items = TM_ARENA_NEW(arena, config_entry, own.count + topic.count)};
    add_server_entries(&entries, server, own, server, arena);
    add_server_entries(&entries, server, topic, &server->topic_defaults, arena);
    return entries;
}

static bool is_overridden(const config_setting *setting, const config_pair *overrides,
                          size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (tm_str_is(overrides[i].name, setting->name)) return true;
    }
    return false;
}

config_entries config_describe_topic(const config_server *server, const config_pair *overrides,
                                     size_t count, tm_arena *arena) {
    config_table table = config_topic_settings();
    config_topic topic = config_topic_resolve(&server->topic_defaults, overrides, count);
    config_entries entries = {.items = TM_ARENA_NEW(arena, config_entry, table.count)};
    TM_EACH (setting, table.rows, table.count) {
        config_entry *entry = &entries.items[entries.count++];
        *entry = new_entry(setting, setting->name, &topic, arena);
        if (is_overridden(setting, overrides, count))
            add_synonym(entry, setting->name, entry->value, CONFIG_FROM_TOPIC);
        add_server_synonyms(entry, server, setting);
    }
    return entries;
}
