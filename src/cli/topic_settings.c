#include "cli/topic_settings.h"

#include "config/text.h"

enum { TOPIC_RESOURCE = 2, ANSWER_MS = 2000 };

tm_rc cli_topic_settings_read(cli_admin *admin, const char *topic, const cli_topic_settings **out,
                              tm_error *err) {
    wire_describe_configs_request_resource resource = {.resource_type = TOPIC_RESOURCE,
                                                       .resource_name = tm_str_of(topic),
                                                       .configuration_keys_count = -1};
    wire_describe_configs_request request = {.resources = &resource, .resources_count = 1};
    cli_call call = {admin->responder, &wire_describe_configs_api, 4, &request};
    while (cli_admin_call(admin, &call, ANSWER_MS, err) != TM_OK) {
        if (!cli_admin_may_retry(admin)) return err->code;
        TM_TRY(cli_admin_refresh(admin, &topic, 1, err));
        call.to = admin->responder;
    }
    const wire_describe_configs_response *response = call.response;
    if (response->results_count != 1)
        return cli_refused(admin->arena, WIRE_UNKNOWN_SERVER_ERROR, (tm_str){0}, err);
    *out = response->results;
    if ((*out)->error_code == WIRE_NONE) return TM_OK;
    cli_refused(admin->arena, (*out)->error_code, (*out)->error_message, err);
    return tm_wrap(err, "could not read the settings of topic %s", cli_quote(admin->args, topic));
}

int64_t cli_topic_settings_number(const cli_topic_settings *settings, const char *name,
                                  int64_t if_unset) {
    int64_t number = 0;
    TM_EACH (setting, settings->configs, settings->configs_count) {
        if (tm_str_is(setting->name, name) &&
            config_parse_integer(setting->value, INT64_MIN, INT64_MAX, &number))
            return number;
    }
    return if_unset;
}
