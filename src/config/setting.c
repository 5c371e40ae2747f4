#include "config/setting.h"

#include <inttypes.h>

#include "base/memory.h"
#include "config/replica_list.h"
#include "config/text.h"

typedef struct {
    int64_t min, max;
} range;

/* The setting's range, counted in units of `scale`. */
static range range_of(const config_setting *setting, int64_t scale) {
    if (scale == 0) return (range){setting->min, setting->max};
    /* A negative value means "no limit" in any unit. */
    return (range){setting->min < 0 ? setting->min : (setting->min + scale - 1) / scale,
                   setting->max / scale};
}

static bool store_number(const config_setting *setting, tm_str text, int64_t scale, void *field) {
    range allowed = range_of(setting, scale);
    int64_t value = 0;
    if (!config_parse_integer(text, allowed.min, allowed.max, &value) &&
        !(setting->zero_is_off && config_parse_integer(text, 0, 0, &value)))
        return false;
    if (scale != 0 && value > 0) value *= scale;
    if (setting->type == CONFIG_INT) {
        *(int32_t *)field = (int32_t)value;
    } else {
        *(int64_t *)field = value;
    }
    return true;
}

static bool store_choice(const char *const *choices, tm_str text, int32_t *field) {
    for (int32_t i = 0; choices[i] != NULL; i++) {
        if (!config_is_word(text, choices[i])) continue;
        *field = i;
        return true;
    }
    return false;
}

static bool store_choices(const char *const *choices, tm_str text, int32_t *field) {
    int32_t chosen = 0;
    if (text.data == NULL) return false;
    for (tm_str item; config_next_item(&text, &item);) {
        int32_t index = 0;
        if (!store_choice(choices, item, &index)) return false;
        chosen |= 1 << index;
    }
    *field = chosen;
    return true;
}

static tm_str choices_text(const char *const *choices, int32_t chosen, tm_arena *arena) {
    tm_str text = tm_str_of("");
    for (int32_t i = 0; choices[i] != NULL; i++) {
        if ((chosen & 1 << i) != 0)
            text =
                tm_arena_format(arena, "%s%s%s", text.data, text.size > 0 ? "," : "", choices[i]);
    }
    return text;
}

static bool store_fraction(const config_setting *setting, tm_str text, double *field) {
    char digits[40] = {0};
    if (text.size == 0 || text.size >= sizeof digits) return false;
    memcpy(digits, text.data, text.size);
    char *end = NULL;
    double value = strtod(digits, &end);
    if (end != digits + text.size ||
        !(value >= (double)setting->min && value <= (double)setting->max))
        return false;
    *field = value;
    return true;
}

static bool store_replicas(tm_str text, tm_str *field) {
    if (!config_replica_list_is_valid(text)) return false;
    *field = text;
    return true;
}

bool config_setting_store(const config_setting *setting, tm_str text, int64_t scale, void *values) {
    void *field = (char *)values + setting->offset;
    tm_str trimmed = config_trim(text);
    switch (setting->type) {
    case CONFIG_BOOLEAN:
        if (!config_is_word(trimmed, "true") && !config_is_word(trimmed, "false")) return false;
        *(bool *)field = config_is_word(trimmed, "true");
        return true;
    case CONFIG_INT:
    case CONFIG_LONG: return store_number(setting, trimmed, scale, field);
    case CONFIG_DOUBLE: return store_fraction(setting, trimmed, field);
    case CONFIG_PASSWORD:
    case CONFIG_STRING:
    case CONFIG_LIST:
        if (setting->lists_replicas) return store_replicas(text, field);
        if (setting->choices != NULL && setting->type == CONFIG_LIST)
            return store_choices(setting->choices, text, field);
        if (setting->choices != NULL) return store_choice(setting->choices, trimmed, field);
        *(const char **)field = text.size > 0 ? text.data : NULL;
        return true;
    }
    TM_UNREACHABLE();
}

void config_table_store_initial(config_table table, void *values) {
    TM_EACH (setting, table.rows, table.count) {
        if (setting->initial == NULL) continue;
        bool stored = config_setting_store(setting, tm_str_of(setting->initial), 0, values);
        TM_ASSERT(stored);
    }
}

tm_str config_setting_text(const config_setting *setting, const void *values, tm_arena *arena) {
    const void *field = (const char *)values + setting->offset;
    switch (setting->type) {
    case CONFIG_BOOLEAN: return tm_str_of(*(const bool *)field ? "true" : "false");
    case CONFIG_INT:
    case CONFIG_LONG: {
        int64_t value =
            setting->type == CONFIG_INT ? *(const int32_t *)field : *(const int64_t *)field;
        if (value < setting->min && !setting->zero_is_off) return (tm_str){0};
        return tm_arena_format(arena, "%" PRId64, value);
    }
    case CONFIG_DOUBLE: return tm_arena_format(arena, "%.15g", *(const double *)field);
    case CONFIG_PASSWORD: return (tm_str){0};
    case CONFIG_STRING:
    case CONFIG_LIST:
        if (setting->lists_replicas) return *(const tm_str *)field;
        if (setting->choices != NULL && setting->type == CONFIG_LIST)
            return choices_text(setting->choices, *(const int32_t *)field, arena);
        return tm_str_of(setting->choices != NULL ? setting->choices[*(const int32_t *)field]
                                                  : *(const char *const *)field);
    }
    TM_UNREACHABLE();
}

const char *config_setting_allowed(const config_setting *setting, int64_t scale, tm_arena *arena) {
    range allowed = range_of(setting, scale);
    switch (setting->type) {
    case CONFIG_BOOLEAN: return "true or false";
    case CONFIG_INT:
    case CONFIG_LONG:
        return tm_arena_format(arena, "%sa whole number from %" PRId64 " to %" PRId64,
                               setting->zero_is_off ? "0, or " : "", allowed.min, allowed.max)
            .data;
    case CONFIG_PASSWORD: return "secret text";
    case CONFIG_STRING:
        return setting->choices != NULL ? config_list_choices(setting->choices, arena) : "text";
    case CONFIG_DOUBLE:
        return tm_arena_format(arena, "a number from %" PRId64 " to %" PRId64, allowed.min,
                               allowed.max)
            .data;
    case CONFIG_LIST:
        if (setting->lists_replicas) return "*, or a list of PARTITION:BROKER with commas";
        if (setting->choices == NULL) return "a list with commas";
        return tm_arena_format(arena, "%s, or a list of them",
                               config_list_choices(setting->choices, arena))
            .data;
    }
    TM_UNREACHABLE();
}
