#include "group/subscription.h"

#include "group/regex.h"

static int compare_names(const void *a, const void *b) {
    return tm_str_compare(*(const tm_str *)a, *(const tm_str *)b);
}

static int compare_topics(const void *a, const void *b) {
    return memcmp(a, b, sizeof(tm_uuid));
}

group_viewer group_viewer_of(tm_str principal, tm_str client_host) {
    return principal.size > 0 ? (group_viewer){principal, client_host} : (group_viewer){0};
}

bool group_subscription_is_for(const group_subscription *s, group_viewer viewer) {
    return tm_str_equal(s->viewer.principal, viewer.principal) &&
           tm_str_equal(s->viewer.client_host, viewer.client_host);
}

size_t group_subscription_bytes(const tm_str *names, int32_t name_count, tm_str regex,
                                group_viewer viewer) {
    size_t bytes =
        3 * sizeof(uint32_t) + regex.size + viewer.principal.size + viewer.client_host.size;
    TM_EACH (name, names, name_count) bytes += sizeof(uint32_t) + name->size;
    return bytes;
}

/* The key has room already, so earlier views stay good. */
static tm_str append_to_key(tm_buf *key, tm_str text) {
    tm_store_be32(tm_buf_extend(key, sizeof(uint32_t)), (uint32_t)text.size);
    tm_str copy = {(const char *)key->data + key->size, text.size};
    tm_buf_append(key, text.data, text.size);
    return copy;
}

static group_subscription *new_subscription(const tm_str *names, int32_t count, tm_str regex,
                                            group_viewer viewer) {
    group_subscription *s = TM_NEW(group_subscription);
    tm_buf_reserve(&s->key, group_subscription_bytes(names, count, regex, viewer));
    s->regex = append_to_key(&s->key, regex);
    s->viewer.principal = append_to_key(&s->key, viewer.principal);
    s->viewer.client_host = append_to_key(&s->key, viewer.client_host);
    if (count <= 0) return s;
    s->names = tm_copy(names, (size_t)count * sizeof *names);
    qsort(s->names, (size_t)count, sizeof *names, compare_names);
    TM_EACH (name, s->names, count) {
        if (s->name_count > 0 && tm_str_equal(*name, s->names[s->name_count - 1])) continue;
        s->names[s->name_count++] = append_to_key(&s->key, *name);
    }
    return s;
}

static void free_subscription(group_subscription *s) {
    tm_buf_free(&s->key);
    free(s->names);
    TM_VEC_FREE(&s->topics);
    free(s);
}

bool group_subscribe(group_member *m, const tm_str *names, int32_t name_count, tm_str regex,
                     group_viewer viewer) {
    group *g = m->group;
    group_subscription *wanted = new_subscription(names, name_count, regex, viewer), *s;
    HASH_FIND(hh, g->consumer.subscriptions, wanted->key.data, wanted->key.size, s);
    if (s != NULL) {
        free_subscription(wanted);
    } else {
        s = wanted;
        HASH_ADD_KEYPTR(hh, g->consumer.subscriptions, s->key.data, s->key.size, s);
    }
    if (s == m->subscription) return false;
    bool changed = m->subscription != NULL || s->name_count > 0 || s->regex.size > 0;
    group_unsubscribe(m);
    m->subscription = s;
    s->member_count++;
    return changed;
}

static size_t resolved_bytes(const group_subscription *s) {
    return s->topics.count * sizeof *s->topics.items;
}

void group_unsubscribe(group_member *m) {
    group_subscription *s = m->subscription;
    m->subscription = NULL;
    if (s == NULL || --s->member_count > 0) return;
    m->group->shard->state_bytes -= resolved_bytes(s);
    HASH_DEL(m->group->consumer.subscriptions, s);
    free_subscription(s);
}

static void sort_topics(group_subscribed_topics *topics) {
    if (topics->count < 2) return;
    qsort(topics->items, topics->count, sizeof *topics->items, compare_topics);
    size_t kept = 1;
    TM_EACH (topic, topics->items, topics->count) {
        if (compare_topics(topic, &topics->items[kept - 1]) != 0) topics->items[kept++] = *topic;
    }
    topics->count = kept;
}

static void add_if_visible(const group_shard *shard, group_subscription *s,
                           const group_topic *topic) {
    if (s->viewer.principal.size == 0 ||
        shard->topics.may_describe(shard->topics.context, &s->viewer, topic->name))
        TM_VEC_PUSH(&s->topics, (group_subscribed_topic){topic->id, topic->partitions});
}

typedef struct {
    const group_shard *shard;
    const group_regex *regex;
    group_subscription *subscription;
} search;

static void match_topic(void *argument, const group_topic *topic) {
    const search *s = argument;
    if (!group_regex_matches_whole(s->regex, topic->name.data, topic->name.size)) return;
    add_if_visible(s->shard, s->subscription, topic);
}

static void resolve(group_shard *shard, group_subscription *s) {
    if (s->topics_version == shard->topics_version) return;
    s->topics_version = shard->topics_version;
    shard->state_bytes -= resolved_bytes(s);
    s->topics.count = 0;
    TM_EACH (name, s->names, s->name_count) {
        group_topic topic;
        if (!shard->topics.by_name(shard->topics.context, *name, &topic)) continue;
        add_if_visible(shard, s, &topic);
    }
    /* Compiled afresh, since topics change seldom and a matcher can grow to megabytes. */
    group_regex *regex =
        s->regex.size > 0 ? group_regex_compile(s->regex.data, s->regex.size, NULL, 0) : NULL;
    if (regex != NULL) {
        shard->topics.each(shard->topics.context, match_topic, &(search){shard, regex, s});
        group_regex_free(regex);
    }
    sort_topics(&s->topics);
    shard->state_bytes += resolved_bytes(s);
}

group_subscribed_topics group_resolve_subscriptions(group *g) {
    group_subscribed_topics all = {0};
    for (group_subscription *s = g->consumer.subscriptions; s != NULL; s = s->hh.next) {
        resolve(g->shard, s);
        TM_EACH (topic, s->topics.items, s->topics.count) TM_VEC_PUSH(&all, *topic);
    }
    sort_topics(&all);
    return all;
}

bool group_subscription_includes(group *g, tm_str name) {
    group_topic topic;
    bool exists = g->shard->topics.by_name(g->shard->topics.context, name, &topic);
    for (group_subscription *s = g->consumer.subscriptions; s != NULL; s = s->hh.next) {
        if (s->name_count > 0 &&
            bsearch(&name, s->names, (size_t)s->name_count, sizeof name, compare_names) != NULL) {
            return true;
        }
        if (!exists || s->regex.size == 0) continue;
        resolve(g->shard, s);
        if (s->topics.count > 0 && bsearch(&topic.id, s->topics.items, s->topics.count,
                                           sizeof *s->topics.items, compare_topics) != NULL) {
            return true;
        }
    }
    return false;
}
