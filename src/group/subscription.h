/* What members of a consumer group subscribe to. Members that ask for the same, as the same viewer,
 * share one object, so that it is stored, and matched against the topics, once. */
#pragma once

#include "group/state.h"

typedef struct {
    tm_uuid id;
    int32_t partitions;
} group_subscribed_topic;

typedef TM_VEC(group_subscribed_topic) group_subscribed_topics; /* Sorted by id. */

struct group_subscription {
    tm_buf key;
    tm_str *names; /* Sorted; views into the key, as is the regex. */
    int32_t name_count;
    tm_str regex;        /* Empty for none. */
    group_viewer viewer; /* Empty for none. */
    size_t member_count;
    group_subscribed_topics topics; /* As of topics_version. */
    uint64_t topics_version;
    int32_t cohort; /* Its index in the assignment being computed. */
    UT_hash_handle hh;
};

/* True if that changes what the member subscribes to. It gets only the topics that the viewer may
 * describe. */
bool group_subscribe(group_member *m, const tm_str *names, int32_t name_count, tm_str regex,
                     group_viewer viewer);
void group_unsubscribe(group_member *m);
size_t group_subscription_bytes(const tm_str *names, int32_t name_count, tm_str regex,
                                group_viewer viewer);
group_viewer group_viewer_of(tm_str principal, tm_str client_host);
bool group_subscription_is_for(const group_subscription *s, group_viewer viewer);
/* The existing topics that any member subscribes to. Brings each subscription up to date. */
group_subscribed_topics group_resolve_subscriptions(group *g);
bool group_subscription_includes(group *g, tm_str topic);
