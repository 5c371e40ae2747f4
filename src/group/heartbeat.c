/* ConsumerGroupHeartbeat: the one request by which a member of a consumer group joins, reports,
 * learns its partitions and leaves. */
#include "group/consumer.h"
#include "group/journal.h"
#include "group/member.h"
#include "group/migration.h"
#include "group/records.h"
#include "group/regex.h"
#include "group/subscription.h"

/* A member that waits for partitions is called back this soon, so that they do not lie idle. */
#define WAITING_HEARTBEAT_INTERVAL_MS 500
enum { CLIENT_MEMBER_ID_VERSION = 1 };

typedef wire_consumer_group_heartbeat_request heartbeat_request;
typedef wire_consumer_group_heartbeat_response heartbeat_response;

typedef struct {
    group_shard *shard;
    const coord_caller *caller;
    const heartbeat_request *request;
    tm_arena *arena;
    group_viewer viewer;
    group_partitions owned;
    heartbeat_response response;
} exchange;

static bool refuse(exchange *x, wire_error error, const char *reason) {
    x->response.error_code = (int16_t)error;
    x->response.error_message = tm_str_of(reason);
    return false;
}

static bool is_blank(tm_str text) {
    return text.data != NULL && coord_text_trim(text).size == 0;
}

static const char *find_malformation(const heartbeat_request *r, int16_t version) {
    bool joins = r->member_epoch == GROUP_EPOCH_JOIN;
    bool needs_id =
        version >= CLIENT_MEMBER_ID_VERSION || (!joins && r->member_epoch != GROUP_EPOCH_AWAY);
    if (needs_id && is_blank(r->member_id)) return "The member id is empty.";
    if (is_blank(r->group_id)) return "The group id is empty.";
    if (is_blank(r->instance_id)) return "The instance id is empty.";
    if (is_blank(r->rack_id)) return "The rack id is empty.";
    if (r->member_epoch < GROUP_EPOCH_AWAY) return "The member epoch is below -2.";
    if (r->member_epoch == GROUP_EPOCH_AWAY && r->instance_id.data == NULL) {
        return "Only a member with an instance id can leave with epoch -2.";
    }
    if (r->rebalance_timeout_ms < -1) return "The rebalance timeout is negative.";
    if (!joins) return NULL;
    if (r->rebalance_timeout_ms == -1) return "A joining member must give a rebalance timeout.";
    if (r->topic_partitions_count != 0) return "A joining member must report no partitions.";
    if (r->subscribed_topic_names_count < 0 && r->subscribed_topic_regex.data == NULL) {
        return "A joining member must give topic names or a regular expression.";
    }
    return NULL;
}

static bool check_request(exchange *x) {
    const heartbeat_request *r = x->request;
    const char *malformation = find_malformation(r, x->caller->version);
    if (malformation != NULL) return refuse(x, WIRE_INVALID_REQUEST, malformation);
    config_assignor assignor;
    if (r->server_assignor.data != NULL && (!config_assignor_parse(r->server_assignor, &assignor) ||
                                            !x->shard->options.assignor_enabled[assignor])) {
        return refuse(x, WIRE_UNSUPPORTED_ASSIGNOR,
                      "The assignor is not among the broker's group.consumer.assignors.");
    }
    if (r->subscribed_topic_regex.size == 0) return true;
    char problem[200];
    group_regex *regex = group_regex_compile(
        r->subscribed_topic_regex.data, r->subscribed_topic_regex.size, problem, sizeof problem);
    if (regex == NULL) {
        tm_str reason =
            tm_arena_format(x->arena, "The regular expression is not valid: %s.", problem);
        return refuse(x, WIRE_INVALID_REGULAR_EXPRESSION, reason.data);
    }
    group_regex_free(regex);
    return true;
}

/* Only a joining member creates a group or changes its protocol. */
static bool open_group(exchange *x, group **out) {
    group *g = *out = group_find(x->shard, x->request->group_id);
    if (g != NULL && g->type == GROUP_CONSUMER) return true;
    if (x->request->member_epoch != GROUP_EPOCH_JOIN) {
        return refuse(x, WIRE_GROUP_ID_NOT_FOUND,
                      g == NULL ? "There is no such group." : "The group is a classic one.");
    }
    if (g == NULL) {
        if (!group_may_create(x->shard, x->request->group_id)) {
            return refuse(x, WIRE_GROUP_MAX_SIZE_REACHED,
                          "The coordinator has no room for groups.");
        }
        g = *out = group_create(x->shard, x->request->group_id);
    }
    if (g->members == NULL) {
        group_convert_empty(g, GROUP_CONSUMER);
        return true;
    }
    const char *obstacle = group_upgrade_obstacle(g);
    if (obstacle != NULL) {
        tm_str reason = tm_arena_format(
            x->arena, "The classic group cannot become a consumer group: %s.", obstacle);
        return refuse(x, WIRE_GROUP_ID_NOT_FOUND, reason.data);
    }
    group_upgrade(g);
    return true;
}

static bool identify(exchange *x, const group *g, group_member **m) {
    wire_error error = group_member_identify(g, x->request->member_id, x->request->instance_id, m);
    return error == WIRE_NONE ||
           refuse(x, error,
                  error == WIRE_FENCED_INSTANCE_ID ? "Another member has taken the instance id."
                                                   : "The group has no such member.");
}

/* The epoch before is accepted from a member that missed our answer and claims nothing more. */
static bool check_epoch(exchange *x, const group_member *m) {
    int32_t epoch = x->request->member_epoch;
    bool missed_answer = epoch < m->epoch && epoch == m->previous_epoch &&
                         x->request->topic_partitions_count >= 0 &&
                         group_partitions_common(&x->owned, &m->assigned) == x->owned.count;
    return epoch == m->epoch || missed_answer ||
           refuse(x, WIRE_FENCED_MEMBER_EPOCH,
                  "The member epoch is not current: give up all partitions and join again.");
}

/* Finds the place that a joining member takes, which is NULL for a new one. */
static bool find_place(exchange *x, const group *g, group_member **m) {
    group_member *by_id = group_member_find(g, x->request->member_id);
    group_member *by_instance = group_member_find_static(g, x->request->instance_id);
    *m = by_instance != NULL ? by_instance : by_id;
    if (by_instance != NULL && by_instance != by_id &&
        (by_id != NULL ||
         (by_instance->epoch != GROUP_EPOCH_AWAY && !group_member_is_classic(by_instance)))) {
        return refuse(x, WIRE_UNRELEASED_INSTANCE_ID, "Another member still has the instance id.");
    }
    return *m != NULL || group_consumer_has_place(g) ||
           refuse(x, WIRE_GROUP_MAX_SIZE_REACHED, "The group has reached group.consumer.max.size.");
}

/* What a request leaves out has not changed. */
typedef struct {
    const tm_str *names;
    int32_t name_count;
    tm_str regex, rack_id;
} wishes;

static wishes merge_wishes(const heartbeat_request *r, const group_member *m) {
    wishes w = {r->subscribed_topic_names, r->subscribed_topic_names_count,
                r->subscribed_topic_regex, r->rack_id};
    if (m == NULL) return w;
    if (w.name_count < 0) {
        w.names = m->subscription->names;
        w.name_count = m->subscription->name_count;
    }
    if (w.regex.data == NULL) w.regex = m->subscription->regex;
    if (w.rack_id.data == NULL) w.rack_id = m->rack_id;
    return w;
}

static bool check_room(exchange *x, const group *g, const group_member *m, tm_str id) {
    const heartbeat_request *r = x->request;
    if (m != NULL && r->member_epoch != GROUP_EPOCH_JOIN && r->subscribed_topic_names_count < 0 &&
        r->subscribed_topic_regex.data == NULL && r->rack_id.data == NULL &&
        group_subscription_is_for(m->subscription, x->viewer)) {
        return true;
    }
    wishes w = merge_wishes(r, m);
    size_t bytes = id.size + r->instance_id.size + w.rack_id.size + x->caller->client_id.size +
                   x->caller->client_host.size +
                   group_subscription_bytes(w.names, w.name_count, w.regex, x->viewer);
    return group_member_fits(g, m, bytes) ||
           refuse(x, WIRE_GROUP_MAX_SIZE_REACHED, "The members' subscriptions are too large.");
}

static bool update_text(tm_str *slot, tm_str text) {
    if (text.data == NULL || coord_text_same(*slot, text)) return false;
    coord_text_set(slot, text);
    return true;
}

/* True if the change calls for a new assignment. */
static bool update_member(const exchange *x, group_member *m) {
    const heartbeat_request *r = x->request;
    bool joins = r->member_epoch == GROUP_EPOCH_JOIN, reassign = false;
    if (r->subscribed_topic_names_count >= 0 || r->subscribed_topic_regex.data != NULL ||
        !group_subscription_is_for(m->subscription, x->viewer)) {
        wishes w = merge_wishes(r, m->subscription != NULL ? m : NULL);
        reassign = group_subscribe(m, w.names, w.name_count, w.regex, x->viewer);
    }
    bool changed = joins || reassign;
    if (r->server_assignor.data != NULL && !coord_text_same(m->assignor, r->server_assignor)) {
        config_assignor before = group_consumer_assignor(m->group);
        changed = update_text(&m->assignor, r->server_assignor);
        reassign |= group_consumer_assignor(m->group) != before;
    }
    if (r->instance_id.data != NULL && !coord_text_same(m->instance_id, r->instance_id)) {
        group_member_set_instance(m, r->instance_id);
    }
    if (r->rebalance_timeout_ms >= 0 && r->rebalance_timeout_ms != m->rebalance_timeout_ms) {
        m->rebalance_timeout_ms = r->rebalance_timeout_ms;
        changed = true;
    }
    changed |= update_text(&m->rack_id, r->rack_id);
    changed |= group_member_set_client(m, x->caller->client_id, x->caller->client_host);
    changed |= group_member_set_protocols(m, NULL, 0);
    if (changed) {
        group_member_recount(m);
        group_write_member(m);
    }
    return reassign;
}

/* Members that arrive in a crowd share one assignment, in place of causing one each. */
static bool assignment_is_due(const group *g) {
    int64_t age_ms = g->shard->time.wall_ms - g->consumer.assigned_at_wall_ms;
    return age_ms < 0 || age_ms >= g->shard->options.consumer_assignment_interval_ms ||
           g->consumer.owners == NULL;
}

static void answer(exchange *x, const group_member *m, bool assignment_changed) {
    const heartbeat_request *r = x->request;
    const group *g = m->group;
    x->response.member_id = m->id;
    x->response.member_epoch = m->epoch;
    x->response.heartbeat_interval_ms = x->shard->options.consumer_heartbeat_interval_ms;
    if (m->state == MEMBER_UNRELEASED || g->consumer.assignment_epoch < g->epoch) {
        x->response.heartbeat_interval_ms =
            (int32_t)tm_min(x->response.heartbeat_interval_ms, WAITING_HEARTBEAT_INTERVAL_MS);
    }
    /* A client sends every field after any failure, since it may have missed an assignment. */
    bool is_full = r->rebalance_timeout_ms != -1 && r->topic_partitions_count >= 0 &&
                   (r->subscribed_topic_names_count >= 0 || r->subscribed_topic_regex.data != NULL);
    if (!is_full && !assignment_changed) return;
    x->response.assignment = TM_ARENA_NEW(x->arena, wire_consumer_group_assignment, 1);
    GROUP_PARTITIONS_TO_WIRE(&m->assigned, x->arena, x->response.assignment->topic_partitions,
                             x->response.assignment->topic_partitions_count);
}

static void beat(exchange *x, group *g) {
    const heartbeat_request *r = x->request;
    bool joins = r->member_epoch == GROUP_EPOCH_JOIN;
    group_member *m;
    if (joins ? !find_place(x, g, &m) : !identify(x, g, &m) || !check_epoch(x, m)) return;
    tm_str id = r->member_id;
    if (id.size == 0) id = group_consumer_new_member_id(x->shard, x->arena);
    if (!check_room(x, g, m, id)) return;

    bool is_new = m == NULL;
    if (is_new) {
        m = group_member_add(g, id, r->instance_id);
    } else if (!tm_str_equal(m->id, id)) {
        group_consumer_replace(m, id);
    }
    bool reassign = update_member(x, m);
    if (joins) group_log_join(m, (tm_str){0});
    group_consumer_refresh(g, reassign);
    /* A member that changes its topics must not be told to keep the old ones. */
    if ((reassign && !is_new) || assignment_is_due(g)) group_consumer_assign(g);
    bool changed = group_consumer_reconcile(m, r->topic_partitions_count >= 0 ? &x->owned : NULL);
    group_consumer_keep_alive(m);
    answer(x, m, changed);
}

/* Its partitions wait for its return, until its session ends. */
static void step_away(group_member *m) {
    group_partitions assigned = {0};
    TM_EACH (p, m->assigned.items, m->assigned.count) TM_VEC_PUSH(&assigned, *p);
    group_member_set_partitions(m, assigned, (group_partitions){0});
    tm_timers_stop(&m->group->shard->timers, &m->deadline);
    m->epoch = GROUP_EPOCH_AWAY;
    group_write_current(m);
}

static void leave(exchange *x, group *g) {
    group_member *m;
    if (!identify(x, g, &m)) return;
    if (x->request->member_epoch == GROUP_EPOCH_AWAY) {
        step_away(m);
    } else {
        group_log_removal(m, "it left", (tm_str){0});
        group_consumer_remove(m);
        group_consumer_after_removal(g);
    }
    x->response.member_id = x->request->member_id;
    x->response.member_epoch = x->request->member_epoch;
}

heartbeat_response group_consumer_heartbeat(group_shard *shard, const coord_caller *caller,
                                            const heartbeat_request *request, tm_arena *arena) {
    group_shard_enter(shard, caller->time);
    exchange x = {shard, caller, request, arena,
                  group_viewer_of(caller->principal, caller->client_host)};
    group *g;
    if (!check_request(&x) || !open_group(&x, &g)) return x.response;
    TM_EACH (topic, request->topic_partitions, request->topic_partitions_count) {
        group_partitions_add(&x.owned, topic->topic_id, topic->partitions, topic->partitions_count);
    }
    group_partitions_sort(&x.owned);
    if (request->member_epoch < 0) {
        leave(&x, g);
    } else {
        beat(&x, g);
    }
    TM_VEC_FREE(&x.owned);
    return x.response;
}
