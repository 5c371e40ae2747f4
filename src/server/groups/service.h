/* The node's group coordinators. Each partition of __consumer_offsets that is led here has a shard,
 * which lives on one data loop; a request on any loop reaches it by a call. */
#pragma once

#include "group/shard.h"
#include "server/request.h"

typedef struct group_service group_service;

group_service *group_service_new(node *n, size_t data_loop_count); /* Before the loops run. */
void group_service_free(group_service *service); /* After the connections, before the node. */

typedef struct {
    group_shard *shard;
    group_caller caller;
    const void *argument;
    tm_arena *arena;
} group_turn;

/* Runs on the shard's loop. Returns a response of the request's API, or NULL if the shard will put
 * one into its output. */
typedef const void *group_action(const group_turn *turn);
/* Runs on the request's loop, once everything that the response could reveal is committed. Without
 * an error, `response` is the encoded body, borrowed for the call. With one, which is among the
 * three COORDINATOR errors, the action may or may not take effect. */
typedef void group_call_done(server_request *request, wire_error error, tm_bytes response);

/* One call at a time; it takes the request's `release`. `argument` lies in the request's arena, and
 * does not change meanwhile. `done` runs in a later turn, unless the request ends first. */
void group_call_partition(server_request *request, int32_t partition, group_action *action,
                          const void *argument, group_call_done *done);
void group_call(server_request *request, tm_str group_id, group_action *action,
                const void *argument, group_call_done *done);

/* __consumer_offsets, or NULL until it is created. */
static inline const meta_topic *group_offsets_topic(const meta_image *image) {
    return meta_image_topic(image, tm_str_of(GROUP_OFFSETS_TOPIC));
}
