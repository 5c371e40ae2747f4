#include "server/coord/creation.h"

#include "base/logger.h"
#include "wire/gen/create_topics.h"

enum { WAIT_MS = 2000, CREATE_TOPICS_VERSION = 7 };

typedef struct {
    const coord_machine *machine;
    server_request_step *next;
    tm_str failure;
} creation;

static void on_created(server_request *request, tm_bytes encoded) {
    creation *s = request->state;
    wire_create_topics_response response;
    tm_error err;
    if (wire_decode(&wire_create_topics_response_type, CREATE_TOPICS_VERSION, encoded,
                    &request->arena, &response, &err) == TM_OK &&
        response.topics_count == 1 && response.topics->error_code != WIRE_NONE &&
        response.topics->error_code != WIRE_TOPIC_ALREADY_EXISTS) {
        s->failure =
            tm_arena_format(&request->arena, "%s could not be created: %s %.*s", s->machine->topic,
                            wire_error_name(response.topics->error_code),
                            TM_STR_ARGS(response.topics->error_message));
        TM_LOG_WARN("there is no coordinator", TM_TEXT("cause", s->failure));
    }
    server_wait_until(request, server_now_ms(request), s->next); /* In place of the time-out. */
}

static void give_up(server_request *request) {
    const creation *s = request->state;
    membership_call_cancel(request->call);
    request->call = NULL;
    s->next(request);
}

static void ask_controller(server_request *request) {
    const creation *s = request->state;
    coord_topic_shape shape = s->machine->topic_shape(request->lane->config);
    wire_create_topics_request_config configs[] = {
        {tm_str_of("cleanup.policy"), tm_str_of("compact")},
        {tm_str_of("compression.type"), tm_str_of("producer")},
        {tm_str_of("segment.bytes"), tm_arena_format(&request->arena, "%d", shape.segment_bytes)},
        {tm_str_of("min.insync.replicas"),
         tm_arena_format(&request->arena, "%d", shape.min_insync)},
    };
    wire_create_topics_request_topic topic = {
        .name = tm_str_of(s->machine->topic),
        .num_partitions = shape.partitions,
        .replication_factor = (int16_t)shape.replication_factor,
        .configs = configs,
        .configs_count = (int32_t)TM_COUNT(configs) - (shape.min_insync == 0),
    };
    wire_create_topics_request create = wire_create_topics_request_defaults;
    create.topics = &topic;
    create.topics_count = 1;
    tm_bytes encoded = wire_encode_in(&request->arena, &wire_create_topics_request_type,
                                      CREATE_TOPICS_VERSION, &create);
    server_call_controller(request,
                           &(controller_request){CONTROLLER_CREATE_TOPICS, CREATE_TOPICS_VERSION,
                                                 encoded, .fit_to_cluster = true},
                           on_created);
}

void coord_create_topic(server_request *request, const coord_machine *machine,
                        server_request_step *next) {
    creation *s = request->state = TM_ARENA_NEW(&request->arena, creation, 1);
    *s = (creation){machine, next};
    if (coord_topic(machine, request->lane->image) != NULL) {
        next(request);
        return;
    }
    ask_controller(request);
    server_wait_until(request, server_now_ms(request) + WAIT_MS, give_up);
}

tm_str coord_creation_failure(const server_request *request) {
    return ((const creation *)request->state)->failure;
}
