#include "config/describe.h"

#include "config/edit.h"
#include "config/live.h"
#include "config/properties.h"

static void add_synonym(config_entry *entry, const char *name, tm_str value, config_source source) {
    TM_ASSERT(entry->synonym_count < CONFIG_SYNONYMS_MAX);
    if (entry->synonym_count == 0) entry->source = source;
    if (entry->type == CONFIG_PASSWORD) value = (tm_str){0};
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

static void add_if_set(config_entry *entry, const char *name, config_pairs pairs,
                       config_source source) {
    const config_pair *pair = config_pairs_find(pairs, tm_str_of(name));
    if (pair != NULL) add_synonym(entry, name, pair->value, source);
}

static void add_server_synonyms(config_entry *entry, const config_layers *layers,
                                const config_setting *setting) {
    const config_server *server = layers->config;
    const char *names[] = {config_setting_broker_name(setting), setting->aliases[0].name,
                           setting->aliases[1].name};
    add_if_set(entry, names[0], layers->broker, CONFIG_FROM_BROKER);
    add_if_set(entry, names[0], layers->cluster, CONFIG_FROM_CLUSTER);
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

static void add_server_entries(config_entries *entries, const config_layers *layers,
                               config_table table, const void *values, tm_arena *arena) {
    TM_EACH (setting, table.rows, table.count) {
        config_entry *entry = &entries->items[entries->count++];
        *entry = new_entry(setting, config_setting_broker_name(setting), values, arena);
        entry->read_only = !config_setting_is_live(setting);
        add_server_synonyms(entry, layers, setting);
    }
}

/* Such as listener.name.outer.ssl.client.auth, which are listed only when given. */
static void add_overrides(config_entries *entries, const config_server *server) {
    TM_EACH (given, server->properties, server->property_count) {
        tm_str prefix;
        const config_setting *setting = config_overridden_setting(given->name, &prefix);
        if (setting == NULL ||
            given != config_properties_find(server->properties, server->property_count,
                                            given->name.data))
            continue;
        config_entry *entry = &entries->items[entries->count++];
        *entry = (config_entry){.name = given->name,
                                .type = setting->type,
                                .read_only = true,
                                .help = tm_str_of(setting->help)};
        add_synonym(entry, given->name.data, given->value, CONFIG_FROM_FILE);
        entry->value = entry->synonyms[0].value;
    }
}

config_entries config_describe_server(const config_layers *layers, tm_arena *arena) {
    config_table own = config_server_settings();
    config_table topic = config_topic_default_settings();
    size_t count_max = own.count + layers->config->property_count + topic.count;
    config_entries entries = {.items = TM_ARENA_NEW(arena, config_entry, count_max)};
    add_server_entries(&entries, layers, own, layers->config, arena);
    add_overrides(&entries, layers->config);
    add_server_entries(&entries, layers, topic, &layers->config->topic_defaults, arena);
    return entries;
}

config_entries config_describe_topic(const config_layers *layers, config_pairs overrides,
                                     tm_arena *arena) {
    config_table table = config_topic_settings();
    const config_setting *first_without_default =
        table.rows + config_topic_default_settings().count;
    config_topic topic =
        config_topic_resolve(&layers->config->topic_defaults, overrides.items, overrides.count);
    config_entries entries = {.items = TM_ARENA_NEW(arena, config_entry, table.count)};
    TM_EACH (setting, table.rows, table.count) {
        config_entry *entry = &entries.items[entries.count++];
        *entry = new_entry(setting, setting->name, &topic, arena);
        const config_pair *own = config_pairs_find(overrides, entry->name);
        /* Tools that compare it with what they set expect their own order. */
        if (own != NULL && setting->type == CONFIG_LIST)
            entry->value = config_list_edit(own->value, CONFIG_APPEND, tm_str_of(""), arena);
        if (own != NULL) add_synonym(entry, setting->name, entry->value, CONFIG_FROM_TOPIC);
        if (setting < first_without_default) add_server_synonyms(entry, layers, setting);
    }
    return entries;
}

config_entries config_describe_cluster(config_pairs cluster, tm_arena *arena) {
    config_entries entries = {.items = TM_ARENA_NEW(arena, config_entry, cluster.count)};
    TM_EACH (pair, cluster.items, cluster.count) {
        const config_setting *setting = config_broker_setting(pair->name);
        if (setting == NULL) continue;
        config_entry *entry = &entries.items[entries.count++];
        *entry = (config_entry){.name = pair->name,
                                .value = pair->value,
                                .type = setting->type,
                                .help = tm_str_of(setting->help)};
        add_synonym(entry, config_setting_broker_name(setting), pair->value, CONFIG_FROM_CLUSTER);
    }
    return entries;
}

bool config_names_a_secret(tm_str name) {
    config_table table = config_server_settings();
    TM_EACH (setting, table.rows, table.count) {
        size_t size = strlen(setting->name);
        if (setting->type == CONFIG_PASSWORD && name.size >= size &&
            tm_str_is((tm_str){name.data + name.size - size, size}, setting->name))
            return true;
    }
    return false;
}
