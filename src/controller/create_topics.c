/* CreateTopics. The checks come in Kafka's order, so that the same fault gets the same code. */
#include "wire/gen/create_topics.h"
#include "config/describe.h"
#include "controller/assignment.h"
#include "controller/open_call.h"
#include "controller/placement.h"
#include "controller/registration.h"
#include "controller/repeats.h"
#include "meta/topic_name.h"
#include "wire/wire.h"

enum {
    USUAL_FACTOR = 3,
    NEEDED_BROKER_WAIT_MS = 10000, /* For a broker without which a topic cannot be made. */
    USEFUL_BROKER_WAIT_MS = 1000,  /* For one that would only spread it better. */
};

typedef wire_create_topics_request_topic wish;

typedef struct {
    controller *c;
    controller_call *call;
    const wish *wish;
    wire_create_topics_response_topic *result;
    int32_t partition_count, factor;
    int32_t *replicas; /* If the client chose them: `factor` for each partition in turn. */
    config_pair *configs;
} creation;

#define REFUSE(t, ...) CONTROLLER_REFUSE((t)->call, (t)->result, __VA_ARGS__)

static int32_t partitions_asked(const controller *c, const wish *w) {
    if (w->assignments_count > 0) return w->assignments_count;
    return w->num_partitions == -1 ? c->config->num_partitions : w->num_partitions;
}

static int32_t factor_asked(const controller *c, const wish *w) {
    if (w->assignments_count > 0) return w->assignments[0].broker_ids_count;
    if (w->replication_factor != -1) return w->replication_factor;
    int32_t configured = c->config->default_replication_factor;
    return configured != 0 ? configured : USUAL_FACTOR;
}

static bool may_lower_factor(const controller *c, const controller_call *call, const wish *w) {
    return call->fit_to_cluster ||
           (w->replication_factor == -1 && c->config->default_replication_factor == 0);
}

static bool more_brokers_may_come(const controller *c) {
    return controller_expected_brokers(c) > 0 || controller_is_growing(c);
}

static bool should_wait(const controller *c, const controller_call *call) {
    const wire_create_topics_request *request = call->request;
    int64_t waited_ms = c->now_ms - call->started_ms;
    if (c->now_ms >= call->deadline_ms || waited_ms >= NEEDED_BROKER_WAIT_MS) return false;
    if (!controller_has_eligible_broker(c->image)) return true;
    bool filling =
        controller_expected_brokers(c) > 0 && c->now_ms - c->last_joined_ms < USEFUL_BROKER_WAIT_MS;
    if (waited_ms < USEFUL_BROKER_WAIT_MS && (filling || controller_has_starting_broker(c)))
        return true;
    if (!more_brokers_may_come(c)) return false;
    TM_EACH (w, request->topics, request->topics_count) {
        if (meta_image_colliding_topic(c->image, w->name) != NULL) continue;
        if (factor_asked(c, w) > c->image->broker_count) return true;
    }
    return false;
}

static bool check_name(creation *t) {
    tm_str name = t->wish->name;
    tm_error err;
    if (tm_str_is(name, "__cluster_metadata"))
        return REFUSE(t, WIRE_INVALID_REQUEST, "The name __cluster_metadata is reserved.");
    if (meta_topic_name_check(name, &err) != TM_OK)
        return REFUSE(t, WIRE_INVALID_TOPIC_EXCEPTION, "%s", err.message);
    const meta_topic *other = meta_image_colliding_topic(t->c->image, name);
    if (other == NULL) return true;
    if (tm_str_equal(other->name, name))
        return REFUSE(t, WIRE_TOPIC_ALREADY_EXISTS, "Topic '%s' already exists.", other->name.data);
    return REFUSE(t, WIRE_INVALID_TOPIC_EXCEPTION,
                  "Topic '%.*s' collides with topic '%s': '.' and '_' count as the same.",
                  TM_STR_ARGS(name), other->name.data);
}

static bool check_configs(creation *t, int32_t factor) {
    size_t count = (size_t)t->wish->configs_count;
    t->configs = TM_ARENA_NEW(&t->call->arena, config_pair, count);
    for (size_t at = 0; at < count; at++)
        t->configs[at] = (config_pair){t->wish->configs[at].name, t->wish->configs[at].value};
    tm_error err;
    return config_topic_check(t->configs, count, factor, &err) == TM_OK ||
           REFUSE(t, WIRE_INVALID_CONFIG, "%s", err.message);
}

static bool check_assignment(creation *t, const wire_create_topics_request_assignment *a) {
    int32_t index = a->partition_index;
    if (a->broker_ids_count != t->factor) {
        return REFUSE(t, WIRE_INVALID_REPLICA_ASSIGNMENT,
                      "Partition %d is assigned %d replicas, but the first is assigned %d.", index,
                      a->broker_ids_count, t->factor);
    }
    tm_error err;
    if (controller_check_first_replicas(t->c->image, index, a->broker_ids, t->factor, &err) !=
        TM_OK)
        return REFUSE(t, WIRE_INVALID_REPLICA_ASSIGNMENT, "%s", err.message);
    for (int32_t at = 0; at < t->factor; at++)
        t->replicas[index * t->factor + at] = a->broker_ids[at];
    return true;
}

static bool check_assignments(creation *t) {
    const wish *w = t->wish;
    if (w->replication_factor != -1 || w->num_partitions != -1) {
        return REFUSE(t, WIRE_INVALID_REQUEST,
                      "With a replica assignment, the number of partitions and the replication "
                      "factor must both be -1.");
    }
    if (t->factor < 1 || t->factor > META_REPLICAS_MAX) {
        return REFUSE(t, WIRE_INVALID_REPLICA_ASSIGNMENT,
                      "A partition is assigned %d replicas, but must have from 1 to %d.", t->factor,
                      META_REPLICAS_MAX);
    }
    bool *seen = TM_ARENA_NEW(&t->call->arena, bool, t->partition_count);
    t->replicas = TM_ARENA_NEW(&t->call->arena, int32_t, t->partition_count * t->factor);
    TM_EACH (a, w->assignments, w->assignments_count) {
        int32_t index = a->partition_index;
        if (index < 0 || index >= t->partition_count || seen[index]) {
            return REFUSE(t, WIRE_INVALID_REPLICA_ASSIGNMENT,
                          "The assignment must name each partition from 0 to %d once, so not %d.",
                          t->partition_count - 1, index);
        }
        seen[index] = true;
        if (!check_assignment(t, a)) return false;
    }
    return true;
}

static bool check_numbers(creation *t) {
    const controller *c = t->c;
    if (t->factor < 1) {
        return REFUSE(
            t, WIRE_INVALID_REPLICATION_FACTOR,
            "The replication factor is %d, but must be at least 1, or -1 for the default.",
            t->factor);
    }
    if (t->partition_count < 1) {
        return REFUSE(
            t, WIRE_INVALID_PARTITIONS,
            "The number of partitions is %d, but must be at least 1, or -1 for the default.",
            t->partition_count);
    }
    bool incomplete = t->factor > c->image->broker_count && more_brokers_may_come(c);
    if (!incomplete && may_lower_factor(c, t->call, t->wish))
        t->factor = (int32_t)tm_min(t->factor, controller_uncordoned_brokers(c->image));
    tm_error err;
    if (controller_check_factor(c->image, t->factor, incomplete, &err) != TM_OK)
        return REFUSE(t, WIRE_INVALID_REPLICATION_FACTOR, "%s", err.message);
    return t->factor <= META_REPLICAS_MAX ||
           REFUSE(t, WIRE_INVALID_REPLICATION_FACTOR,
                  "The replication factor is %d, and the limit is %d.", t->factor,
                  META_REPLICAS_MAX);
}

static bool check_room(creation *t) {
    size_t bytes = config_pairs_bytes((config_pairs){t->configs, (size_t)t->wish->configs_count});
    tm_error err;
    return controller_check_room(t->c, t->partition_count, t->partition_count * t->factor,
                                 (int64_t)bytes, &err) == TM_OK ||
           REFUSE(t, WIRE_POLICY_VIOLATION, "%s", err.message);
}

static bool check(creation *t) {
    /* The settings are checked again once the replication factor is settled. */
    return check_name(t) && check_configs(t, INT32_MAX) &&
           (t->wish->assignments_count > 0 ? check_assignments(t) : check_numbers(t)) &&
           check_configs(t, t->factor) && check_room(t);
}

static tm_uuid unused_id(const controller *c) {
    for (;;) {
        uint64_t high = c->random(c->random_context);
        tm_uuid id = tm_uuid_from_random(high, c->random(c->random_context));
        if (meta_image_topic_by_id(c->image, id) == NULL) return id;
    }
}

static void create(creation *t) {
    controller *c = t->c;
    if (t->replicas == NULL) {
        t->replicas = TM_ARENA_NEW(&t->call->arena, int32_t, t->partition_count * t->factor);
        controller_place(c, t->partition_count, t->factor, t->replicas);
    }
    meta_topic *topic = meta_topic_new(unused_id(c), t->wish->name, t->configs,
                                       (size_t)t->wish->configs_count, t->call->id);
    topic->created_index = c->image->index;
    controller_add_partitions(c->image, topic, t->replicas, t->partition_count, t->factor);
    t->result->topic_id = topic->id;
    controller_note_topic(&c->notes, NOTE_TOPIC_CREATED, topic, 0, NULL,
                          "id %s, %d partitions, replication factor %d",
                          tm_uuid_format(topic->id).text, t->partition_count, t->factor);
    controller_put_topic(c, topic);
}

static void describe(creation *t) {
    tm_arena *arena = &t->call->arena;
    config_layers layers = meta_image_layers(t->c->image, t->c->config);
    config_entries entries = config_describe_topic(
        &layers, (config_pairs){t->configs, (size_t)t->wish->configs_count}, arena);
    t->result->num_partitions = t->partition_count;
    t->result->replication_factor = (int16_t)t->factor;
    t->result->configs = WIRE_NEW(arena, wire_create_topics_response_config, entries.count);
    t->result->configs_count = (int32_t)entries.count;
    for (size_t at = 0; at < entries.count; at++) {
        const config_entry *entry = &entries.items[at];
        t->result->configs[at] = (wire_create_topics_response_config){
            .name = entry->name, .value = entry->value, .config_source = (int8_t)entry->source};
    }
}

static void decide(creation *t, bool validate_only) {
    const meta_topic *made = meta_image_topic(t->c->image, t->wish->name);
    if (made != NULL && made->creator == t->call->id && t->call->repeated_since >= 0) {
        t->result->topic_id = made->id;
        t->factor = meta_topic_partition(made, 0)->replica_count;
        t->partition_count = made->partition_count;
        if (check_configs(t, t->factor)) describe(t);
    } else if (check(t)) {
        if (!validate_only) create(t);
        describe(t);
    }
}

static bool is_too_large(const controller *c, const wire_create_topics_request *request) {
    int64_t partitions = 0;
    TM_EACH (w, request->topics, request->topics_count)
        partitions += tm_max(1, partitions_asked(c, w));
    return partitions > CONTROLLER_CALL_PARTITIONS_MAX;
}

bool controller_create_topics_run(controller *c, controller_call *call) {
    const wire_create_topics_request *request = call->request;
    wire_create_topics_response *response = call->response;
    if (is_too_large(c, request)) {
        controller_create_topics_refuse(
            call, WIRE_POLICY_VIOLATION,
            tm_arena_format(&call->arena, "One request may create at most %d partitions.",
                            CONTROLLER_CALL_PARTITIONS_MAX));
        return true;
    }
    if (should_wait(c, call)) return false;

    int32_t count = request->topics_count;
    tm_str *names = TM_ARENA_NEW(&call->arena, tm_str, count);
    for (int32_t at = 0; at < count; at++) names[at] = request->topics[at].name;
    const controller_repeat *repeats = controller_find_repeats(names, count, &call->arena);
    response->topics = WIRE_NEW(&call->arena, wire_create_topics_response_topic, count);
    for (int32_t at = 0; at < count; at++) {
        if (repeats[at] == CONTROLLER_REPETITION) continue;
        const wish *w = &request->topics[at];
        creation t = {.c = c,
                      .call = call,
                      .wish = w,
                      .result = &response->topics[response->topics_count++],
                      .partition_count = partitions_asked(c, w),
                      .factor = factor_asked(c, w)};
        t.result->name = w->name;
        t.result->error_message = (tm_str){0};
        if (repeats[at] == CONTROLLER_UNIQUE) {
            decide(&t, request->validate_only);
        } else {
            (void)REFUSE(&t, WIRE_INVALID_REQUEST, "The request names this topic twice.");
        }
    }
    return true;
}

void controller_create_topics_refuse(controller_call *call, int16_t error_code, tm_str message) {
    const wire_create_topics_request *request = call->request;
    wire_create_topics_response *response = call->response;
    response->topics_count = request->topics_count;
    response->topics =
        WIRE_NEW(&call->arena, wire_create_topics_response_topic, request->topics_count);
    for (int32_t at = 0; at < request->topics_count; at++) {
        response->topics[at].name = request->topics[at].name;
        response->topics[at].error_code = error_code;
        response->topics[at].error_message = message;
    }
}
