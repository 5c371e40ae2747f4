#include "config/environment.h"

#include <ctype.h>

#include "config/loader.h"

static const char prefix[] = "TIDEMARK_";

const char *config_variable_name(const char *setting, tm_arena *arena) {
    tm_buf name = {0};
    tm_buf_format(&name, "%s", prefix);
    for (; *setting != '\0'; setting++) {
        const char *underscores = *setting == '.' ? "_" : *setting == '_' ? "__" : "___";
        if (isalnum((unsigned char)*setting)) {
            tm_buf_format(&name, "%c", toupper((unsigned char)*setting));
        } else {
            tm_buf_format(&name, "%s", underscores);
        }
    }
    const char *kept = tm_arena_copy(arena, name.data, name.size + 1);
    tm_buf_free(&name);
    return kept;
}

/* `words` is a variable's name without its prefix. Null if no setting is spelt so. */
static tm_str setting_of(const char *words, tm_arena *arena) {
    size_t size = strlen(words);
    if (size == 0 || strspn(words, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != size)
        return (tm_str){0};
    char *name = TM_ARENA_NEW(arena, char, size + 1);
    for (char *to = name; *words != '\0'; to++) {
        size_t underscores = tm_min_size(strspn(words, "_"), 3);
        if (underscores == 0) {
            *to = (char)tolower((unsigned char)*words++);
        } else {
            *to = "._-"[underscores - 1];
            words += underscores;
        }
    }
    return tm_str_of(name);
}

/* For a service S, Kubernetes sets S_SERVICE_HOST, S_SERVICE_PORT..., S_PORT and S_PORT_... */
static bool is_service_link(tm_str variable, char *const *environment) {
    for (; *environment != NULL; environment++) {
        const char *host = strstr(*environment, "_SERVICE_HOST=");
        if (host == NULL || !config_starts_with(tm_str_of(*environment), prefix)) continue;
        size_t size = (size_t)(host - *environment);
        if (strncmp(variable.data, *environment, size) != 0) continue;
        tm_str rest = tm_str_of(variable.data + size);
        if (tm_str_is(rest, "_SERVICE_HOST") || config_starts_with(rest, "_SERVICE_PORT") ||
            tm_str_is(rest, "_PORT") || config_starts_with(rest, "_PORT_"))
            return true;
    }
    return false;
}

static bool is_for_scripts(tm_str variable) {
    return tm_str_is(variable, "TIDEMARK_BIN") || config_starts_with(variable, "TIDEMARK_TEST_");
}

/* What is left of a Kafka container's definition. */
static void warn_of_kafka_variable(config_loader *loader, tm_str variable,
                                   char *const *environment) {
    tm_str setting = setting_of(variable.data + strlen("KAFKA_"), loader->arena);
    if (setting.data == NULL || config_explain_unused(setting, loader->arena) != NULL) return;
    const char *ours = config_variable_name(setting.data, loader->arena);
    for (size_t size = strlen(ours); *environment != NULL; environment++) {
        if (strncmp(*environment, ours, size) == 0 && (*environment)[size] == '=') return;
    }
    TM_VEC_PUSH(
        &loader->warnings,
        tm_arena_format(loader->arena, "%s has no effect: name it %s", variable.data, ours).data);
}

static tm_rc add_variable(config_loader *loader, tm_str variable, tm_str value) {
    tm_arena *arena = loader->arena;
    config_property property = {.name = setting_of(variable.data + strlen(prefix), arena),
                                .value = tm_arena_str(arena, config_trim(value)),
                                .where = variable.data,
                                .is_override = true,
                                .is_variable = true};
    if (property.name.data != NULL)
        return config_properties_add(&loader->properties, property, loader->err);
    TM_VEC_PUSH(&loader->warnings,
                tm_arena_format(arena,
                                "%s has no effect: write a setting in capitals, with _ for a dot",
                                config_quote(arena, variable))
                    .data);
    return TM_OK;
}

tm_rc config_load_environment(config_loader *loader, char *const *environment) {
    for (char *const *entry = environment; entry != NULL && *entry != NULL; entry++) {
        tm_str variable;
        tm_str value;
        if (!config_split(tm_str_of(*entry), '=', &variable, &value)) continue;
        if (config_starts_with(variable, "KAFKA_"))
            warn_of_kafka_variable(loader, tm_arena_str(loader->arena, variable), environment);
        if (!config_starts_with(variable, prefix)) continue;
        variable = tm_arena_str(loader->arena, variable);
        if (!is_for_scripts(variable) && !is_service_link(variable, environment))
            TM_TRY(add_variable(loader, variable, value));
    }
    return TM_OK;
}
