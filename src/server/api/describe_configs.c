#include "wire/gen/describe_configs.h"

#include "config/describe.h"
#include "meta/topic_name.h"
#include "server/api/forwarded_sieves.h"
#include "server/api/table.h"

enum { ANSWER_MEMORY_MAX = 256 << 20 };

static bool is_wanted(const wire_describe_configs_request_resource *resource, tm_str name) {
    TM_EACH (key, resource->configuration_keys, resource->configuration_keys_count) {
        if (tm_str_equal(*key, name)) return true;
    }
    return resource->configuration_keys_count <= 0;
}

static void describe_entry(server_request *request, const config_entry *entry,
                           wire_describe_configs_response_config *out) {
    const wire_describe_configs_request *body = request->body;
    out->name = entry->name;
    out->value = entry->value;
    out->is_sensitive = entry->type == CONFIG_PASSWORD;
    out->read_only = entry->read_only;
    out->config_source = (int8_t)entry->source;
    out->config_type = (int8_t)entry->type;
    out->documentation = body->include_documentation ? entry->help : (tm_str){0};
    if (!body->include_synonyms) return;
    out->synonyms =
        WIRE_NEW(&request->arena, wire_describe_configs_response_synonym, entry->synonym_count);
    TM_EACH (synonym, entry->synonyms, entry->synonym_count) {
        out->synonyms[out->synonyms_count++] = (wire_describe_configs_response_synonym){
            synonym->name, synonym->value, (int8_t)synonym->source};
    }
}

static wire_error find_entries(server_request *request,
                               const wire_describe_configs_request_resource *resource,
                               config_entries *out, tm_error *err) {
    const config_server *config = request->lane->config;
    config_layers layers = meta_image_layers(request->lane->image, config);
    tm_arena *arena = &request->arena;
    tm_str name = resource->resource_name;
    acl_resource guard = api_config_resource(resource->resource_type);
    if (!api_may(request, guard, name)) {
        tm_fail(err, TM_INVALID, API_DENIAL_MESSAGE);
        return server_denial_error(guard);
    }
    if (arena->allocated > ANSWER_MEMORY_MAX) {
        tm_fail(err, TM_LIMIT, "The request names too many resources.");
        return WIRE_INVALID_REQUEST;
    }
    if (resource->resource_type == CONFIG_TOPIC_RESOURCE) {
        if (meta_topic_name_check(name, err) != TM_OK) return WIRE_INVALID_TOPIC_EXCEPTION;
        const meta_topic *topic = meta_image_topic(request->lane->image, name);
        if (topic == NULL) {
            tm_fail(err, TM_NOT_FOUND, "Topic '%.*s' does not exist.", TM_STR_ARGS(name));
            return WIRE_UNKNOWN_TOPIC_OR_PARTITION;
        }
        *out = config_describe_topic(&layers, (config_pairs){topic->configs, topic->config_count},
                                     arena);
        return WIRE_NONE;
    }
    if (resource->resource_type != CONFIG_BROKER_RESOURCE) {
        tm_fail(err, TM_UNSUPPORTED,
                "Resource type %d has no settings here; topics (2) and brokers (4) do.",
                resource->resource_type);
        return WIRE_INVALID_REQUEST;
    }
    if (name.size == 0) {
        *out = config_describe_cluster(layers.cluster, arena);
        return WIRE_NONE;
    }
    if (!tm_str_equal(name, tm_arena_format(arena, "%d", config->node_id))) {
        tm_fail(err, TM_INVALID, "This is broker %d, which can describe only itself.",
                config->node_id);
        return WIRE_INVALID_REQUEST;
    }
    *out = config_describe_server(&layers, arena);
    return WIRE_NONE;
}

void api_describe_configs(server_request *request) {
    const wire_describe_configs_request *body = request->body;
    tm_arena *arena = &request->arena;
    wire_describe_configs_response response = wire_describe_configs_response_defaults;
    response.results =
        WIRE_NEW(arena, wire_describe_configs_response_result, body->resources_count);
    TM_EACH (resource, body->resources, body->resources_count) {
        wire_describe_configs_response_result *result = &response.results[response.results_count++];
        config_entries entries = {0};
        tm_error err;
        result->resource_type = resource->resource_type;
        result->resource_name = resource->resource_name;
        result->error_code = (int16_t)find_entries(request, resource, &entries, &err);
        if (result->error_code != WIRE_NONE)
            result->error_message = tm_arena_str(arena, tm_str_of(err.message));
        result->configs = WIRE_NEW(arena, wire_describe_configs_response_config, entries.count);
        TM_EACH (entry, entries.items, entries.count) {
            if (is_wanted(resource, entry->name))
                describe_entry(request, entry, &result->configs[result->configs_count++]);
        }
    }
    server_respond(request, &response);
}
