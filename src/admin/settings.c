#include "admin/settings.h"

#include "config/text.h"

enum { TOPIC_RESOURCE = 2, ANSWER_MS = 2000 };

tm_rc admin_settings_read(admin_client *admin, const char *topic, const admin_settings **out,
                          tm_error *err) {
    wire_describe_configs_request_resource resource = {.resource_type = TOPIC_RESOURCE,
                                                       .resource_name = tm_str_of(topic),
                                                       .configuration_keys_count = -1};
    wire_describe_configs_request request = {.resources = &resource, .resources_count = 1};
    admin_call call = {admin->responder, &wire_describe_configs_api, 4, &request};
    while (admin_ask(admin, &call, ANSWER_MS, err) != TM_OK) {
        if (!admin_may_retry(admin)) return err->code;
        TM_TRY(admin_refresh(admin, &topic, 1, err));
        call.to = admin->responder;
    }
    const wire_describe_configs_response *response = call.response;
    if (response->results_count != 1)
        return admin_refused(admin->arena, WIRE_UNKNOWN_SERVER_ERROR, (tm_str){0}, err);
    *out = response->results;
    if ((*out)->error_code == WIRE_NONE) return TM_OK;
    admin_refused(admin->arena, (*out)->error_code, (*out)->error_message, err);
    return tm_wrap(err, "could not read the settings of topic %s",
                   config_quote(admin->arena, tm_str_of(topic)));
}

int64_t admin_settings_number(const admin_settings *settings, const char *name, int64_t if_unset) {
    int64_t number = 0;
    TM_EACH (setting, settings->configs, settings->configs_count) {
        if (tm_str_is(setting->name, name) &&
            config_parse_integer(setting->value, INT64_MIN, INT64_MAX, &number))
            return number;
    }
    return if_unset;
}
