#include "server/api/forwarded_sieves.h"

#include "config/describe.h"
#include "wire/gen/alter_configs.h"
#include "wire/gen/create_partitions.h"
#include "wire/gen/create_topics.h"
#include "wire/gen/delete_topics.h"
#include "wire/gen/incremental_alter_configs.h"

/* Sets the error of an answer, and is true. */
#define DENY(answer, error)                                                                        \
    ((answer)->error_code = (int16_t)(error),                                                      \
     (answer)->error_message = tm_str_of(API_DENIAL_MESSAGE), true)

static bool refuses_creation(server_request *request, const void *item, void *answer) {
    const wire_create_topics_request_topic *topic = item;
    wire_create_topics_response_topic *out = answer;
    if (api_may(request, ACL_TOPIC, topic->name)) return false;
    out->name = topic->name;
    return DENY(out, WIRE_TOPIC_AUTHORIZATION_FAILED);
}

static void hide_settings(server_request *request, void *answer) {
    wire_create_topics_response_topic *out = answer;
    if (out->error_code != WIRE_NONE ||
        server_may_quietly(request, ACL_DESCRIBE_CONFIGS, ACL_TOPIC, out->name))
        return;
    out->topic_config_error_code = WIRE_TOPIC_AUTHORIZATION_FAILED;
    out->num_partitions = out->replication_factor = -1;
    out->configs_count = 0;
}

const api_sieve api_create_topics_sieve = {"topics", "topics", refuses_creation, hide_settings};

static bool refuses_partitions(server_request *request, const void *item, void *answer) {
    const wire_create_partitions_request_topic *topic = item;
    wire_create_partitions_response_result *out = answer;
    if (api_may(request, ACL_TOPIC, topic->name)) return false;
    out->name = topic->name;
    return DENY(out, WIRE_TOPIC_AUTHORIZATION_FAILED);
}

const api_sieve api_create_partitions_sieve = {"topics", "results", refuses_partitions};

static bool may_delete_any_topic(const server_request *request) {
    return server_may_quietly(request, ACL_DELETE, ACL_CLUSTER, (tm_str){0});
}

static bool refuses_deletion_by_name(server_request *request, const void *item, void *answer) {
    tm_str name = *(const tm_str *)item;
    wire_delete_topics_response_topic *out = answer;
    if (may_delete_any_topic(request)) return false;
    bool may_delete = api_may(request, ACL_TOPIC, name);
    bool may_describe =
        (may_delete ? server_may : server_may_quietly)(request, ACL_DESCRIBE, ACL_TOPIC, name);
    if (may_delete && may_describe) return false;
    out->name = name;
    if (!may_describe || meta_image_topic(request->lane->image, name) != NULL)
        return DENY(out, WIRE_TOPIC_AUTHORIZATION_FAILED);
    out->error_code = WIRE_UNKNOWN_TOPIC_OR_PARTITION;
    return true;
}

/* An id that is not known here must not reach the controller, which may know it. */
static bool refuses_deletion(server_request *request, const void *item, void *answer) {
    const wire_delete_topics_request_topic *wish = item;
    wire_delete_topics_response_topic *out = answer;
    if (wish->name.data != NULL) return refuses_deletion_by_name(request, &wish->name, answer);
    if (tm_uuid_is_zero(wish->topic_id) || may_delete_any_topic(request)) return false;
    const meta_topic *topic = meta_image_topic_by_id(request->lane->image, wish->topic_id);
    if (topic != NULL && api_may(request, ACL_TOPIC, topic->name)) return false;
    *out = (wire_delete_topics_response_topic){.topic_id = wish->topic_id,
                                               .error_code = WIRE_UNKNOWN_TOPIC_ID};
    if (topic == NULL) return true;
    if (server_may_quietly(request, ACL_DESCRIBE, ACL_TOPIC, topic->name))
        out->name = tm_arena_str(&request->arena, topic->name);
    return DENY(out, WIRE_TOPIC_AUTHORIZATION_FAILED);
}

const api_sieve api_delete_topics_sieve = {"topics", "responses", refuses_deletion};
const api_sieve api_delete_topic_names_sieve = {"topic_names", "responses",
                                                refuses_deletion_by_name};

acl_resource api_config_resource(int8_t resource_type) {
    if (resource_type == CONFIG_TOPIC_RESOURCE) return ACL_TOPIC;
    return resource_type == CONFIG_GROUP_RESOURCE ? ACL_GROUP : ACL_CLUSTER;
}

static bool refuses_change(server_request *request, int8_t type, tm_str name,
                           wire_alter_configs_result *out) {
    acl_resource resource = api_config_resource(type);
    if (api_may(request, resource, name)) return false;
    out->resource_type = type;
    out->resource_name = name;
    return DENY(out, server_denial_error(resource));
}

static bool refuses_replacement(server_request *request, const void *item, void *answer) {
    const wire_alter_configs_request_resource *wish = item;
    return refuses_change(request, wish->resource_type, wish->resource_name, answer);
}

static bool refuses_increment(server_request *request, const void *item, void *answer) {
    const wire_incremental_alter_configs_request_resource *wish = item;
    return refuses_change(request, wish->resource_type, wish->resource_name, answer);
}

const api_sieve api_alter_configs_sieve = {"resources", "responses", refuses_replacement};
const api_sieve api_incremental_alter_configs_sieve = {"resources", "responses", refuses_increment};
