/* A request that names several ids, which may be on any shards. It visits them one after
 * another, so that its answer can stop growing at a limit. It skips, with the error of a denial, an
 * id for which the caller lacks the API's permission. */
#pragma once

#include "server/coord/call.h"

/* The argument of a tour's action. */
typedef struct {
    const void *body; /* The request's. */
    int32_t index;
} coord_stop;

typedef struct {
    const coord_machine *machine;
    /* Each stop has an id; if this is NULL, the stops are the partitions that are led here. */
    tm_str (*id_at)(const void *body, int32_t index);
    coord_action *action; /* Returns a response that has this stop's part alone. */
    /* Adds to the whole response what the action returned or, if that is NULL, the error. */
    void (*gather)(server_request *request, void *whole, int32_t index, const void *part,
                   wire_error error);
} coord_tour;

/* Ends by responding with `whole`, which lies in the request's arena. Takes the request's state. */
void coord_tour_start(server_request *request, const coord_tour *tour, int32_t stop_count,
                      void *whole);
