/* AlterConfigs and IncrementalAlterConfigs. The first is the second, begun from no overrides. */
#include "config/describe.h"
#include "config/edit.h"
#include "config/live.h"
#include "config/text.h"
#include "controller/assignment.h"
#include "controller/open_call.h"
#include "controller/repeats.h"
#include "meta/topic_name.h"
#include "wire/gen/incremental_alter_configs.h"
#include "wire/wire.h"

enum { EDITS_MAX = 256 };

typedef wire_incremental_alter_configs_request_resource resource;
typedef wire_incremental_alter_configs_request_config edit;

typedef struct {
    controller *c;
    controller_call *call;
    bool replaces, validate_only;
    const resource *wish;
    wire_alter_configs_result *result;
    const meta_topic *topic; /* NULL for a broker's settings. */
    config_pairs pairs;      /* As edited so far. */
    tm_arena scratch;
} alteration;

#define REFUSE(a, ...) CONTROLLER_REFUSE((a)->call, (a)->result, __VA_ARGS__)

static bool edit_list(alteration *a, const edit *e) {
    const config_setting *setting =
        a->topic != NULL ? config_topic_setting(e->name) : config_broker_setting(e->name);
    tm_str value = e->value; /* An unknown or fixed setting is refused later, with its reason. */
    if (setting != NULL && config_setting_is_live(setting)) {
        if (setting->type != CONFIG_LIST) {
            return REFUSE(a, WIRE_INVALID_CONFIG,
                          "%.*s is not a list, so nothing can be appended or subtracted.",
                          TM_STR_ARGS(e->name));
        }
        /* Every list that can be changed is a topic's, or its default. */
        const config_pair *own = config_pairs_find(a->pairs, e->name);
        tm_str list =
            own != NULL ? own->value
                        : config_setting_text(setting, &a->c->config->topic_defaults, &a->scratch);
        value = config_list_edit(list, (config_operation)e->config_operation, value, &a->scratch);
    }
    if (value.size > WIRE_STRING_BYTES_MAX) {
        return REFUSE(a, WIRE_INVALID_CONFIG, "%.*s would be longer than %d bytes.",
                      TM_STR_ARGS(e->name), WIRE_STRING_BYTES_MAX);
    }
    a->pairs = config_pairs_with(a->pairs, e->name, value, &a->scratch);
    return true;
}

static bool apply_edit(alteration *a, const edit *e) {
    const char *name = config_quote(&a->scratch, e->name);
    TM_EACH (earlier, a->wish->configs, e - a->wish->configs) {
        if (tm_str_equal(earlier->name, e->name))
            return REFUSE(a, WIRE_INVALID_REQUEST, "The request names setting %s twice.", name);
    }
    if (e->config_operation < CONFIG_SET || e->config_operation > CONFIG_SUBTRACT) {
        return REFUSE(a, WIRE_INVALID_REQUEST,
                      "The operation on %s is %d, but must be 0 (set), 1 (delete), 2 (append) or 3 "
                      "(subtract).",
                      name, e->config_operation);
    }
    bool unsets = e->config_operation == CONFIG_UNSET;
    if (!unsets && e->value.data == NULL)
        return REFUSE(a, WIRE_INVALID_REQUEST, "The value of %s is null.", name);
    if (!unsets && e->config_operation != CONFIG_SET) return edit_list(a, e);
    a->pairs = config_pairs_with(a->pairs, e->name, unsets ? (tm_str){0} : e->value, &a->scratch);
    return true;
}

static bool apply_edits(alteration *a, config_pairs present) {
    if (a->wish->configs_count > EDITS_MAX)
        return REFUSE(a, WIRE_INVALID_REQUEST, "At most %d settings can be named.", EDITS_MAX);
    if (!a->replaces) a->pairs = present;
    TM_EACH (e, a->wish->configs, a->wish->configs_count) {
        if (!apply_edit(a, e)) return false;
    }
    return true;
}

static const char *summary(alteration *a) {
    const char *text = "";
    TM_EACH (pair, a->pairs.items, a->pairs.count) {
        text = tm_arena_format(&a->scratch, "%s%s%.*s=%s", text, text[0] != 0 ? ", " : "",
                               TM_STR_ARGS(pair->name), config_quote(&a->scratch, pair->value))
                   .data;
    }
    return a->pairs.count > 0 ? text : "nothing";
}

static int32_t least_factor(const meta_topic *topic) {
    int32_t least = META_REPLICAS_MAX;
    for (int32_t index = 0; index < topic->partition_count; index++)
        least = (int32_t)tm_min(least, meta_partition_factor(meta_topic_partition(topic, index)));
    return least;
}

static bool alter_topic(alteration *a) {
    controller *c = a->c;
    tm_error err;
    if (meta_topic_name_check(a->wish->resource_name, &err) != TM_OK)
        return REFUSE(a, WIRE_INVALID_TOPIC_EXCEPTION, "%s", err.message);
    a->topic = meta_image_topic(c->image, a->wish->resource_name);
    if (a->topic == NULL) {
        return REFUSE(a, WIRE_UNKNOWN_TOPIC_OR_PARTITION, "Topic '%.*s' does not exist.",
                      TM_STR_ARGS(a->wish->resource_name));
    }
    config_pairs present = {a->topic->configs, a->topic->config_count};
    if (!apply_edits(a, present)) return false;
    if (config_topic_check(a->pairs.items, a->pairs.count, least_factor(a->topic), &err) != TM_OK)
        return REFUSE(a, WIRE_INVALID_CONFIG, "%s", err.message);
    int64_t growth = (int64_t)config_pairs_bytes(a->pairs) - (int64_t)config_pairs_bytes(present);
    if (controller_check_room(c, 0, 0, growth, &err) != TM_OK ||
        controller_call_rewrite(a->call, a->pairs, &err) != TM_OK) {
        return REFUSE(a, WIRE_POLICY_VIOLATION, "%s", err.message);
    }
    if (a->validate_only || config_pairs_equal(a->pairs, present)) return true;
    controller_note_topic(&c->notes, NOTE_TOPIC_CHANGED, a->topic, 0, NULL, "it now overrides %s",
                          summary(a));
    meta_topic *topic = meta_topic_edit(a->topic);
    meta_topic_set_configs(topic, a->pairs.items, a->pairs.count);
    controller_put_topic(c, topic);
    return true;
}

static bool alter_broker(alteration *a) {
    controller *c = a->c;
    tm_str name = a->wish->resource_name;
    int64_t id = META_EVERY_BROKER;
    if (name.size > 0 && !config_parse_integer(name, 0, INT32_MAX, &id)) {
        return REFUSE(a, WIRE_INVALID_REQUEST,
                      "The broker is %s, but must be a node.id, or empty for all brokers.",
                      config_quote(&a->scratch, name));
    }
    int32_t broker = (int32_t)id;
    bool for_all = broker == META_EVERY_BROKER;
    if (!for_all && meta_image_broker(c->image, broker) == NULL)
        return REFUSE(a, WIRE_BROKER_ID_NOT_REGISTERED, "Broker %d is not registered.", broker);
    config_pairs present = meta_image_settings(c->image, broker);
    if (!apply_edits(a, present)) return false;
    tm_error err;
    bool leaves_none = for_all || c->image->broker_count == 1;
    if (config_live_check(a->pairs, for_all, &err) != TM_OK ||
        (leaves_none && config_live_check_undoable(c->config, a->pairs, &err) != TM_OK))
        return REFUSE(a, WIRE_INVALID_REQUEST, "%s", err.message);
    if (a->validate_only || config_pairs_equal(a->pairs, present)) return true;
    const char *who =
        for_all ? "the cluster" : tm_arena_format(&a->scratch, "broker %d", broker).data;
    controller_note_broker(&c->notes, NOTE_SETTINGS_CHANGED, &(meta_broker){.id = broker},
                           "%s now overrides %s", who, summary(a));
    controller_put_settings(c, broker, a->pairs);
    return true;
}

static bool alter(alteration *a, controller_repeat repeat) {
    int8_t type = a->wish->resource_type;
    if (repeat != CONTROLLER_UNIQUE)
        return REFUSE(a, WIRE_INVALID_REQUEST, "The request names this resource twice.");
    if (type == CONFIG_TOPIC_RESOURCE) return alter_topic(a);
    if (type == CONFIG_BROKER_RESOURCE) return alter_broker(a);
    return REFUSE(a, WIRE_INVALID_REQUEST,
                  "Resource type %d has no settings here; topics (2) and brokers (4) do.", type);
}

static wire_alter_configs_result *list_results(controller_call *call, const resource *wishes,
                                               int32_t count, int16_t error_code, tm_str message) {
    wire_alter_configs_result *results = WIRE_NEW(&call->arena, wire_alter_configs_result, count);
    for (int32_t at = 0; at < count; at++) {
        results[at] = (wire_alter_configs_result){error_code, message, wishes[at].resource_type,
                                                  wishes[at].resource_name};
    }
    return results;
}

static wire_alter_configs_result *alter_all(alteration each, const resource *wishes,
                                            int32_t count) {
    controller_call *call = each.call;
    if (count > CONTROLLER_CALL_TOPICS_MAX) {
        return list_results(call, wishes, count, WIRE_POLICY_VIOLATION,
                            tm_arena_format(&call->arena,
                                            "One request may name at most %d resources.",
                                            CONTROLLER_CALL_TOPICS_MAX));
    }
    wire_alter_configs_result *results = list_results(call, wishes, count, WIRE_NONE, (tm_str){0});
    tm_str *keys = TM_ARENA_NEW(&call->arena, tm_str, count);
    for (int32_t at = 0; at < count; at++) {
        keys[at] = tm_arena_format(&call->arena, "%d %.*s", wishes[at].resource_type,
                                   TM_STR_ARGS(wishes[at].resource_name));
    }
    const controller_repeat *repeats = controller_find_repeats(keys, count, &call->arena);
    for (int32_t at = 0; at < count; at++) {
        alteration a = each;
        a.wish = &wishes[at];
        a.result = &results[at];
        (void)alter(&a, repeats[at]);
        tm_arena_free(&a.scratch);
    }
    return results;
}

static const resource *as_incremental(controller_call *call) {
    const wire_alter_configs_request *request = call->request;
    resource *wishes = TM_ARENA_NEW(&call->arena, resource, request->resources_count);
    resource *next = wishes;
    TM_EACH (from, request->resources, request->resources_count) {
        *next = (resource){from->resource_type, from->resource_name,
                           TM_ARENA_NEW(&call->arena, edit, from->configs_count)};
        TM_EACH (config, from->configs, from->configs_count)
            next->configs[next->configs_count++] = (edit){config->name, CONFIG_SET, config->value};
        next++;
    }
    return wishes;
}

bool controller_alter_configs_run(controller *c, controller_call *call) {
    const wire_alter_configs_request *request = call->request;
    wire_alter_configs_response *response = call->response;
    alteration each = {c, call, .replaces = true, .validate_only = request->validate_only};
    response->responses_count = request->resources_count;
    response->responses = alter_all(each, as_incremental(call), request->resources_count);
    return true;
}

void controller_alter_configs_refuse(controller_call *call, int16_t error_code, tm_str message) {
    wire_alter_configs_response *response = call->response;
    response->responses_count =
        ((const wire_alter_configs_request *)call->request)->resources_count;
    response->responses =
        list_results(call, as_incremental(call), response->responses_count, error_code, message);
}

bool controller_incremental_alter_configs_run(controller *c, controller_call *call) {
    const wire_incremental_alter_configs_request *request = call->request;
    wire_incremental_alter_configs_response *response = call->response;
    alteration each = {c, call, .validate_only = request->validate_only};
    response->responses_count = request->resources_count;
    response->responses = alter_all(each, request->resources, request->resources_count);
    return true;
}

void controller_incremental_alter_configs_refuse(controller_call *call, int16_t error_code,
                                                 tm_str message) {
    const wire_incremental_alter_configs_request *request = call->request;
    wire_incremental_alter_configs_response *response = call->response;
    response->responses_count = request->resources_count;
    response->responses =
        list_results(call, request->resources, request->resources_count, error_code, message);
}
