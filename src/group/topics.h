/* The cluster's topics, as the coordinator sees them. Names are borrowed for the length of the
 * call into the shard. */
#pragma once

#include "base/uuid.h"

typedef struct {
    tm_str name;
    tm_uuid id;
    int32_t partitions;
} group_topic;

/* Whose ACLs limit the topics of a subscription. With no principal, none do. */
typedef struct {
    tm_str principal, client_host;
} group_viewer;

typedef void group_topic_visitor(void *argument, const group_topic *topic);

typedef struct {
    void *context;
    bool (*by_name)(void *context, tm_str name, group_topic *out);
    bool (*by_id)(void *context, tm_uuid id, group_topic *out);
    void (*each)(void *context, group_topic_visitor *visit, void *argument);
    bool (*may_describe)(void *context, const group_viewer *viewer, tm_str name);
} group_topics;
