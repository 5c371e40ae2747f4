#include "admin/report.h"
#include "admin/settings.h"
#include "admin/text.h"
#include "config/describe.h"

static const char *source_name(int source) {
    static const char *const names[] = {[CONFIG_FROM_TOPIC] = "topic",
                                        [CONFIG_FROM_BROKER] = "node",
                                        [CONFIG_FROM_CLUSTER] = "cluster",
                                        [CONFIG_FROM_FILE] = "file"};
    return source > 0 && source < (int)TM_COUNT(names) ? names[source] : "default";
}

static json_t *row_json(const wire_describe_configs_response_config *setting) {
    return json_pack("{so so ss sb}", "name", admin_json_text(setting->name), "value",
                     admin_json_text(setting->value), "source", source_name(setting->config_source),
                     "live", !setting->read_only);
}

tm_rc admin_report_topic_settings(admin_client *admin, const char *topic, json_t **out,
                                  tm_error *err) {
    const wire_metadata_response_topic *known = NULL;
    const admin_settings *settings = NULL;
    TM_TRY(admin_topic(admin, topic, false, &known, err));
    TM_TRY(admin_settings_read(admin, topic, &settings, err));
    json_t *rows = json_array();
    TM_EACH (setting, settings->configs, settings->configs_count)
        json_array_append_new(rows, row_json(setting));
    *out = json_pack("{so}", "settings", rows);
    return TM_OK;
}

/* `by_name` holds, for each setting, one row for each value and source that some node has. */
static void merge_row(json_t *by_name, json_t *row, int32_t node) {
    const char *name = json_string_value(json_object_get(row, "name"));
    if (json_object_get(by_name, name) == NULL) json_object_set_new(by_name, name, json_array());
    json_t *rows = json_object_get(by_name, name);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *other = json_array_get(rows, i);
        if (json_equal(json_object_get(other, "value"), json_object_get(row, "value")) &&
            json_equal(json_object_get(other, "source"), json_object_get(row, "source"))) {
            json_array_append_new(json_object_get(other, "nodes"), json_integer(node));
            json_decref(row);
            return;
        }
    }
    json_object_set_new(row, "nodes", json_pack("[i]", node));
    json_array_append_new(rows, row);
}

tm_rc admin_report_node_settings(admin_client *admin, int32_t only, json_t **out, tm_error *err) {
    TM_TRY(admin_refresh(admin, NULL, 0, err));
    admin_exchange exchange = admin_settings_ask_brokers(admin, only, NULL);
    if (exchange.count == 0)
        return tm_fail(err, TM_NOT_FOUND, "node %d is not a live broker", only);
    admin_exchange_run(&exchange, admin->loop, admin->arena);
    TM_EACH (call, exchange.calls, exchange.count) {
        const wire_describe_configs_response *response = call->response;
        if (response == NULL)
            return tm_fail(err, TM_IO, "%s", admin_call_failure(call, admin->arena));
        if (response->results_count != 1)
            return admin_refused(admin->arena, WIRE_UNKNOWN_SERVER_ERROR, (tm_str){0}, err);
        const admin_settings *result = response->results;
        if (result->error_code != WIRE_NONE)
            return admin_refused(admin->arena, result->error_code, result->error_message, err);
    }
    json_t *by_name = json_object();
    TM_EACH (call, exchange.calls, exchange.count) {
        const admin_settings *result =
            ((const wire_describe_configs_response *)call->response)->results;
        TM_EACH (setting, result->configs, result->configs_count)
            merge_row(by_name, row_json(setting), call->to.id);
    }
    json_t *rows = json_array();
    const char *name = NULL;
    json_t *variants = NULL;
    json_object_foreach (by_name, name, variants) json_array_extend(rows, variants);
    json_decref(by_name);
    *out = json_pack("{so}", "settings", rows);
    return TM_OK;
}
