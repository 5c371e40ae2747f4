#include "server/coord/tour.h"

#include "server/api/table.h"

enum { ANSWER_BYTES_MAX = 100 << 20 };

typedef struct {
    const coord_tour *tour;
    void *whole;
    coord_stop stop;
    int32_t stop_count;
    size_t answer_bytes;
    wire_error delay; /* Once one stop has waited in vain, the rest do not. */
} progress;

static void go_on(server_request *request);

static void on_stop_done(server_request *request, wire_error error, tm_bytes response) {
    progress *p = request->state;
    const wire_type *type = request->api->wire->response;
    void *part = NULL;
    if (error == WIRE_NONE) {
        tm_error err;
        response.data = tm_arena_copy(&request->arena, response.data, response.size);
        part = tm_arena_alloc(&request->arena, 1, type->size);
        p->answer_bytes += response.size;
        if (wire_decode(type, request->header.version, response, &request->arena, part, &err) !=
            TM_OK) {
            part = NULL;
            error = WIRE_UNKNOWN_SERVER_ERROR;
        }
    } else if (error != WIRE_NOT_COORDINATOR) {
        p->delay = error;
    }
    p->tour->gather(request, p->whole, p->stop.index++, part, error);
    go_on(request);
}

static bool is_led_here(const coord_machine *machine, const node_lane *lane, int32_t index) {
    const meta_topic *topic = coord_topic(machine, lane->image);
    const meta_partition *state = meta_topic_partition(topic, index);
    return state != NULL && state->leader == lane->config->node_id;
}

static void go_on(server_request *request) {
    progress *p = request->state;
    const coord_tour *tour = p->tour;
    for (; p->stop.index < p->stop_count; p->stop.index++) {
        int32_t index = p->stop.index;
        if (tour->id_at == NULL && !is_led_here(tour->machine, request->lane, index)) continue;
        wire_error refusal = p->answer_bytes > ANSWER_BYTES_MAX ? WIRE_INVALID_REQUEST : p->delay;
        acl_resource resource = tour->machine == &coord_groups ? ACL_GROUP : ACL_TRANSACTIONAL_ID;
        if (tour->id_at != NULL && !api_may(request, resource, tour->id_at(request->body, index)))
            refusal = server_denial_error(resource);
        if (refusal != WIRE_NONE) {
            tour->gather(request, p->whole, index, NULL, refusal);
            continue;
        }
        if (tour->id_at == NULL) {
            coord_call_partition(request, tour->machine, index, tour->action, &p->stop,
                                 on_stop_done);
        } else {
            coord_call(request, tour->machine, tour->id_at(request->body, index), tour->action,
                       &p->stop, on_stop_done);
        }
        return;
    }
    server_respond(request, p->whole);
}

void coord_tour_start(server_request *request, const coord_tour *tour, int32_t stop_count,
                      void *whole) {
    progress *p = request->state = TM_ARENA_NEW(&request->arena, progress, 1);
    *p = (progress){tour, whole, {request->body}, stop_count};
    go_on(request);
}
