#include "admin/settings.h"

#include "admin/change.h"
#include "config/describe.h"
#include "config/text.h"

enum { ANSWER_MS = 2000 };

tm_rc admin_settings_read(admin_client *admin, const char *topic, const admin_settings **out,
                          tm_error *err) {
    wire_describe_configs_request_resource resource = {.resource_type = ADMIN_TOPIC_RESOURCE,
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

tm_rc admin_settings_read_if_allowed(admin_client *admin, const char *topic,
                                     const admin_settings **out, tm_error *err) {
    *out = NULL;
    tm_rc rc = admin_settings_read(admin, topic, out, err);
    return *out != NULL && (*out)->error_code == WIRE_TOPIC_AUTHORIZATION_FAILED ? TM_OK : rc;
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

admin_exchange admin_settings_ask_brokers(admin_client *admin, int32_t only, const char *topic) {
    tm_arena *arena = admin->arena;
    const wire_metadata_response *metadata = admin->metadata;
    admin_exchange exchange = {TM_ARENA_NEW(arena, admin_call, metadata->brokers_count), 0,
                               tm_min(admin->deadline_ms, admin_now_ms() + ANSWER_MS)};
    TM_EACH (broker, metadata->brokers, metadata->brokers_count) {
        admin_broker to;
        if ((only >= 0 && broker->node_id != only) ||
            !admin_live_broker(admin, broker->node_id, &to))
            continue;
        wire_describe_configs_request_resource resource = {
            topic != NULL ? ADMIN_TOPIC_RESOURCE : ADMIN_BROKER_RESOURCE,
            topic != NULL ? tm_str_of(topic) : tm_arena_format(arena, "%d", to.id), NULL, -1};
        wire_describe_configs_request request = {tm_arena_copy(arena, &resource, sizeof resource),
                                                 1, .include_synonyms = true};
        exchange.calls[exchange.count++] = (admin_call){
            to, &wire_describe_configs_api, 4, tm_arena_copy(arena, &request, sizeof request)};
    }
    return exchange;
}

static tm_str value_from(const admin_settings *settings, tm_str name, config_source source) {
    TM_EACH (setting, settings->configs, settings->configs_count) {
        TM_EACH (synonym, setting->synonyms, setting->synonyms_count) {
            if (synonym->source == (int8_t)source && tm_str_equal(synonym->name, name))
                return synonym->value;
        }
    }
    return (tm_str){0};
}

static config_source source_of(const admin_resource_change *change) {
    if (change->resource_type == ADMIN_TOPIC_RESOURCE) return CONFIG_FROM_TOPIC;
    return change->resource_name.size > 0 ? CONFIG_FROM_BROKER : CONFIG_FROM_CLUSTER;
}

static bool shows_change(const void *answer, const void *wanted) {
    const wire_describe_configs_response *response = answer;
    const admin_resource_change *change = wanted;
    TM_EACH (each, change->configs, response->results_count == 1 ? change->configs_count : 0) {
        tm_str value = value_from(response->results, each->name, source_of(change));
        if (each->config_operation == ADMIN_UNSET ? value.data != NULL
                                                  : !tm_str_equal(value, each->value))
            return false;
    }
    return true;
}

static admin_exchange ask_those_concerned(admin_client *admin,
                                          const admin_resource_change *change) {
    bool is_topic = change->resource_type == ADMIN_TOPIC_RESOURCE;
    int64_t only = -1;
    if (is_topic || !config_parse_integer(change->resource_name, 0, INT32_MAX, &only)) only = -1;
    return admin_settings_ask_brokers(
        admin, (int32_t)only,
        is_topic ? tm_arena_str(admin->arena, change->resource_name).data : NULL);
}

static bool has_answer(const admin_exchange *exchange) {
    TM_EACH (call, exchange->calls, exchange->count) {
        if (call->response != NULL) return true;
    }
    return false;
}

const admin_settings *admin_settings_before(admin_client *admin,
                                            const admin_resource_change *change) {
    admin_exchange exchange = ask_those_concerned(admin, change);
    exchange.is_enough = has_answer;
    exchange.deadline_ms -=
        (exchange.deadline_ms - admin_now_ms()) / 2; /* The change needs time too. */
    admin_exchange_run(&exchange, admin->loop, admin->arena);
    TM_EACH (call, exchange.calls, exchange.count) {
        const wire_describe_configs_response *response = call->response;
        if (response != NULL && response->results_count == 1 &&
            response->results->error_code == WIRE_NONE)
            return response->results;
    }
    return NULL;
}

bool admin_settings_has_own(const admin_settings *settings, const admin_resource_change *change,
                            tm_str name) {
    return value_from(settings, name, source_of(change)).data != NULL;
}

static admin_verdict verdict_of(const void *answer) {
    const wire_incremental_alter_configs_response *response = answer;
    TM_EACH (result, response->responses, response->responses_count) {
        if (result->error_code != WIRE_NONE)
            return (admin_verdict){result->error_code, result->error_message};
    }
    return (admin_verdict){response->responses_count > 0 ? WIRE_NONE : WIRE_UNKNOWN_SERVER_ERROR};
}

tm_rc admin_settings_change(admin_client *admin, admin_resource_change *changes, size_t count,
                            bool only_checks, tm_error *err) {
    wire_incremental_alter_configs_request request = {changes, (int32_t)count, only_checks};
    admin_call call = {
        .api = &wire_incremental_alter_configs_api, .version = 1, .request = &request};
    TM_TRY(admin_require_change(admin, &call, NULL, verdict_of, err));
    if (!only_checks)
        admin_await_spread(admin, ask_those_concerned(admin, changes), shows_change, changes);
    return TM_OK;
}
