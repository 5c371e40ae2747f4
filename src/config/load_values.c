/* Stores each property in its field, and accounts for every one that has no field. Warnings never
 * show a value, which may be a password. */
#include "config/loader.h"
#include "config/unused.h"

static bool is_quoted(tm_str value) {
    return config_starts_with(value, "\"") || config_starts_with(value, "'") ||
           config_starts_with(value, "\xe2\x80\x9c") || config_starts_with(value, "\xe2\x80\x98");
}

static bool has_comment(tm_str value) {
    return strstr(value.data, " #") != NULL || strstr(value.data, "\t#") != NULL;
}

/* Habits from other formats, which Java would take as part of the value. */
static const char *foreign_syntax(const config_property *property) {
    if (is_quoted(property->value)) return "Values take no quotation marks.";
    if (strstr(property->value.data, "${") != NULL) return "Variables are not expanded.";
    if (!property->is_override && has_comment(property->value))
        return "A comment needs a line of its own.";
    return NULL;
}

tm_rc config_store_given(config_loader *loader, const config_setting *setting,
                         const config_property *given, int64_t scale, void *values) {
    const char *habit = setting->type == CONFIG_PASSWORD ? NULL : foreign_syntax(given);
    if (habit == NULL && config_setting_store(setting, given->value, scale, values)) return TM_OK;
    config_reject(loader, given->name.data, "is %s, but must be %s%s",
                  config_quote(loader->arena, given->value),
                  config_setting_allowed(setting, scale, loader->arena),
                  habit != NULL ? " and nothing else" : "");
    return tm_hint(loader->err, "%s", habit != NULL ? habit : "");
}

static tm_rc store(config_loader *loader, const config_setting *setting, void *values) {
    const char *name = config_setting_broker_name(setting);
    const config_property *given = config_given(loader, name);
    if (given == NULL) return TM_OK;
    if (setting->scope == CONFIG_ONE_BROKER) {
        config_reject(loader, name, "cannot be set at startup, since the controller must know it");
        return tm_hint(loader->err, "Use `tidemark config set --node`.");
    }
    int64_t scale = 0;
    TM_EACH (alias, setting->aliases, CONFIG_ALIASES_MAX) {
        if (tm_str_is(given->name, alias->name)) scale = alias->scale;
    }
    return config_store_given(loader, setting, given, scale, values);
}

static void warn_of_shadowed_alias(config_loader *loader, const config_setting *setting,
                                   const config_alias *other) {
    const char *name = config_setting_broker_name(setting);
    const config_property *alias =
        config_properties_find(loader->properties.items, loader->properties.count, other->name);
    if (alias == NULL) return;
    const config_property *given = config_given(loader, name);
    if (given != alias && (other->scale != 0 || !tm_str_equal(given->value, alias->value)))
        config_warn(loader, other->name, "has no effect: %s sets %s", given->where, name);
}

static tm_rc store_table(config_loader *loader, config_table table, void *values) {
    TM_EACH (setting, table.rows, table.count) {
        TM_TRY(store(loader, setting, values));
        TM_EACH (alias, setting->aliases, CONFIG_ALIASES_MAX)
            warn_of_shadowed_alias(loader, setting, alias);
    }
    /* A text that was given as empty falls back to its default. */
    TM_EACH (setting, table.rows, table.count) {
        if (setting->initial != NULL &&
            config_setting_text(setting, values, loader->arena).data == NULL)
            config_table_store_initial((config_table){setting, 1}, values);
    }
    return TM_OK;
}

/* True if a node honours this name. Offers the others to `nearest`, unless that is NULL. */
static bool find_name(tm_str name, config_nearest *nearest) {
    const config_table tables[] = {config_server_settings(), config_topic_default_settings()};
    TM_EACH (table, tables, TM_COUNT(tables)) {
        TM_EACH (setting, table->rows, table->count) {
            const char *names[] = {config_setting_broker_name(setting), setting->aliases[0].name,
                                   setting->aliases[1].name};
            for (size_t i = 0; i < TM_COUNT(names) && names[i] != NULL; i++) {
                if (tm_str_is(name, names[i])) return true;
                if (nearest != NULL) config_nearest_offer(nearest, names[i]);
            }
        }
    }
    return false;
}

const char *config_explain_unused(tm_str name, tm_arena *arena) {
    if (find_name(name, NULL)) return NULL;
    const char *reason = config_unused_by_server(name);
    if (reason != NULL) return tm_arena_format(arena, "does not apply: %s", reason).data;

    config_table topic = config_topic_settings();
    TM_EACH (setting, topic.rows, topic.count) {
        if (!tm_str_is(name, setting->name)) continue;
        if (setting->broker_name == NULL) return "has no effect: only a topic has it";
        return tm_arena_format(arena, "has no effect: it is a topic's setting, and a node's is %s",
                               setting->broker_name)
            .data;
    }
    config_nearest nearest = {.typed = name};
    find_name(name, &nearest);
    config_unused_offer_server_names(&nearest);
    if (nearest.best == NULL) return "is not a known setting";
    return tm_arena_format(arena, "is not a known setting; did you mean %s?", nearest.best).data;
}

bool config_warn_if_set_again(config_loader *loader, const config_property *property) {
    tm_arena *arena = loader->arena;
    const config_property *last = config_given(loader, property->name.data);
    if (last == property) return false;
    if (!last->is_override && !tm_str_equal(last->value, property->value)) {
        TM_VEC_PUSH(&loader->warnings,
                    tm_arena_format(arena, "%s: %s has no effect: %s sets it again",
                                    property->where, config_quote(arena, property->name),
                                    last->where)
                        .data);
    }
    return true;
}

static void account_for(config_loader *loader, const config_property *property) {
    tm_arena *arena = loader->arena;
    if (config_warn_if_set_again(loader, property)) return;
    const char *quoted = config_quote(arena, property->name);
    tm_str prefix;
    if (config_overridden_setting(property->name, &prefix) != NULL) return;
    if (config_is_for_one_mechanism(property->name)) return;
    const char *why = config_explain_unused(property->name, arena);
    if (why != NULL) {
        TM_VEC_PUSH(&loader->warnings,
                    tm_arena_format(arena, "%s: %s %s", property->where, quoted, why).data);
    }
}

tm_rc config_load_values(config_loader *loader) {
    for (size_t i = 0; i < loader->properties.count; i++)
        account_for(loader, &loader->properties.items[i]);
    TM_TRY(store_table(loader, config_server_settings(), loader->config));
    return store_table(loader, config_topic_default_settings(), &loader->config->topic_defaults);
}
