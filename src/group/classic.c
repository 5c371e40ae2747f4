#include "group/classic.h"

#include "base/limit.h"
#include "group/journal.h"
#include "group/member.h"
#include "group/migration.h"
#include "group/records.h"

/* A client that gives up on its first join comes back under another id, so the old one must go. */
#define NEW_MEMBER_JOIN_TIMEOUT_MS 300000
#define MEMBER_ID_PREFIX_BYTES_MAX 1024
enum { JOIN_INVITATION_VERSION = 4, JOIN_NULL_NAME_VERSION = 7, JOIN_SKIP_ASSIGNMENT_VERSION = 9 };

void group_refuse_join(group_shard *shard, group_waiter waiter, tm_str member_id,
                       wire_error error) {
    wire_join_group_response response = {
        .error_code = (int16_t)error,
        .generation_id = -1,
        .protocol_name = tm_str_of(waiter.version < JOIN_NULL_NAME_VERSION ? "" : NULL),
        .leader = tm_str_of(""),
        .member_id = coord_text_or_empty(member_id),
    };
    group_shard_reply(shard, &waiter, &wire_join_group_response_type, &response);
}

void group_refuse_sync(group_shard *shard, group_waiter waiter, wire_error error) {
    wire_sync_group_response response = {.error_code = (int16_t)error,
                                         .assignment = coord_bytes_or_empty((tm_bytes){0})};
    group_shard_reply(shard, &waiter, &wire_sync_group_response_type, &response);
}

bool group_join_needs_invitation(const coord_caller *caller,
                                 const wire_join_group_request *request) {
    return caller->version >= JOIN_INVITATION_VERSION && request->member_id.size == 0 &&
           request->group_instance_id.data == NULL;
}

static group_waiter take_join(group_member *m) {
    group_waiter waiter = m->join;
    m->group->classic.joined_count -= waiter.waiting;
    m->join.waiting = false;
    return waiter;
}

static void refuse_waiting_sync(group_member *m, wire_error error) {
    if (m->sync.waiting) group_refuse_sync(m->group->shard, m->sync, error);
    m->sync.waiting = false;
}

void group_classic_refuse_waiting(group_member *m, wire_error error) {
    tm_str id = error == WIRE_UNKNOWN_MEMBER_ID ? tm_str_of("") : m->id;
    if (m->join.waiting) group_refuse_join(m->group->shard, take_join(m), id, error);
    refuse_waiting_sync(m, error);
}

static void accept_join(group_member *m, group_waiter waiter, tm_str leader, bool skip_assignment) {
    const group *g = m->group;
    tm_arena arena = {0};
    wire_join_group_response response = {
        .generation_id = g->epoch,
        .protocol_type = g->classic.protocol_type,
        .protocol_name = g->classic.protocol,
        .leader = leader,
        .member_id = m->id,
    };
    if (tm_str_equal(leader, m->id)) {
        response.skip_assignment = skip_assignment;
        __auto_type entry = COORD_NEW_ARRAY(&arena, response.members, group_size(g));
        GROUP_EACH_MEMBER(other, g->members) {
            entry->member_id = other->id;
            entry->group_instance_id = other->instance_id;
            entry->metadata = group_member_metadata(other, g->classic.protocol);
            entry++;
        }
    }
    group_shard_reply(g->shard, &waiter, &wire_join_group_response_type, &response);
    tm_arena_free(&arena);
}

static void accept_sync(group_member *m) {
    wire_sync_group_response response = {
        .protocol_type = m->group->classic.protocol_type,
        .protocol_name = m->group->classic.protocol,
        .assignment = coord_bytes_or_empty(m->assignment),
    };
    group_shard_reply(m->group->shard, &m->sync, &wire_sync_group_response_type, &response);
    group_classic_keep_alive(m);
}

static void enter_phase(group *g, group_phase phase) {
    g->classic.phase = phase;
    g->classic.phase_since_wall_ms = g->shard->time.wall_ms;
}

static void set_owes_sync(group_member *m, bool owes) {
    m->group->classic.owed_sync_count += (size_t)owes - (size_t)m->owes_sync;
    m->owes_sync = owes;
}

static int64_t rebalance_timeout_ms(const group *g) {
    int64_t longest = 0;
    GROUP_EACH_MEMBER(m, g->members) longest = tm_max(longest, m->rebalance_timeout_ms);
    return longest;
}

void group_classic_remove(group_member *m) {
    group_classic_refuse_waiting(m, WIRE_UNKNOWN_MEMBER_ID);
    group_member_free(m);
}

static void evict(group_member *m, const char *why) {
    group_log_removal(m, why, (tm_str){0});
    group_classic_remove(m);
}

static void on_session_end(void *owner) {
    group_member *m = owner;
    group *g = m->group;
    /* It cannot heartbeat while it waits for us. Our answer starts its session again. */
    if (!m->is_new && (m->join.waiting || m->sync.waiting)) return;
    evict(m, "its session timed out");
    group_classic_rebalance(g);
}

void group_classic_keep_alive(group_member *m) {
    if (!m->is_new) group_schedule(m->group, &m->session, m->session_timeout_ms, on_session_end, m);
}

static void on_invitation_end(void *owner) {
    group *g = ((group_member *)owner)->group;
    group_member_uninvite(owner);
    if (g->classic.phase == GROUP_PREPARING) group_classic_rebalance(g);
}

static void on_sync_timeout(void *owner) {
    group *g = owner;
    GROUP_EACH_MEMBER(m, g->members) {
        if (m->owes_sync) evict(m, "it did not sync within the rebalance timeout");
    }
    group_classic_rebalance(g);
}

/* Ends the wait for joins. Static members that missed it keep their place until their sessions
 * end. */
static void complete_join(void *owner) {
    group *g = owner;
    tm_timers_stop(&g->shard->timers, &g->classic.timer);
    g->classic.in_initial_delay = false;
    GROUP_EACH_MEMBER(m, g->members) {
        if (!m->join.waiting && m->instance_id.data == NULL)
            evict(m, "it did not rejoin within the rebalance timeout");
    }
    if (g->members == NULL) {
        group_begin_epoch(g);
        coord_text_free(&g->classic.protocol);
        enter_phase(g, GROUP_EMPTY);
        group_write_classic(g);
        return;
    }
    if (g->classic.joined_count == 0) {
        /* Never at once, or a timeout of zero would spin. */
        group_schedule(g, &g->classic.timer, tm_max(rebalance_timeout_ms(g), 100), complete_join,
                       g);
        return;
    }
    GROUP_EACH_MEMBER(m, g->members) {
        if (!g->classic.leader->join.waiting) g->classic.leader = m;
    }
    group_begin_epoch(g);
    coord_text_set(&g->classic.protocol, group_elect_protocol(g));
    enter_phase(g, GROUP_COMPLETING);
    GROUP_EACH_MEMBER(m, g->members) {
        if (m->join.waiting) accept_join(m, take_join(m), g->classic.leader->id, false);
        m->is_new = false;
        group_classic_keep_alive(m);
        set_owes_sync(m, true);
    }
    group_schedule(g, &g->classic.timer, rebalance_timeout_ms(g), on_sync_timeout, g);
}

/* A new group waits for as long as members keep arriving, up to the rebalance timeout. */
static void on_initial_delay_end(void *owner) {
    group *g = owner;
    int64_t delay_ms =
        tm_min(g->shard->options.initial_rebalance_delay_ms, g->classic.initial_delay_left_ms);
    if (!g->classic.grew_in_delay || delay_ms <= 0) {
        complete_join(g);
        return;
    }
    g->classic.grew_in_delay = false;
    g->classic.initial_delay_left_ms -= delay_ms;
    group_schedule(g, &g->classic.timer, delay_ms, on_initial_delay_end, g);
}

static void start_rebalance(group *g) {
    GROUP_EACH_MEMBER(m, g->members) {
        if (m->sync.waiting) group_classic_keep_alive(m);
        refuse_waiting_sync(m, WIRE_REBALANCE_IN_PROGRESS);
        set_owes_sync(m, false);
    }
    int64_t delay_ms = g->shard->options.initial_rebalance_delay_ms;
    g->classic.in_initial_delay = g->classic.phase == GROUP_EMPTY && delay_ms > 0;
    if (g->classic.in_initial_delay) {
        g->classic.grew_in_delay = false;
        g->classic.initial_delay_left_ms = rebalance_timeout_ms(g) - delay_ms;
        group_schedule(g, &g->classic.timer, delay_ms, on_initial_delay_end, g);
    } else {
        group_schedule(g, &g->classic.timer, rebalance_timeout_ms(g), complete_join, g);
    }
    enter_phase(g, GROUP_PREPARING);
}

void group_classic_rebalance(group *g) {
    if (g->classic.phase == GROUP_EMPTY && g->members == NULL) return;
    bool is_first = g->classic.phase == GROUP_EMPTY;
    if (g->classic.phase != GROUP_PREPARING) start_rebalance(g);
    if (!g->classic.in_initial_delay && g->classic.joined_count == group_size(g) &&
        (is_first || g->classic.invited == NULL)) {
        complete_join(g);
    }
}

static tm_str new_member_id(group_shard *shard, tm_str prefix, tm_arena *arena) {
    if (prefix.size > MEMBER_ID_PREFIX_BYTES_MAX) prefix = tm_str_of("member");
    tm_uuid id = group_shard_random_id(shard);
    const uint8_t *b = id.bytes;
    return tm_arena_format(arena, "%.*s-%08x-%04x-%04x-%04x-%04x%08x", TM_STR_ARGS(prefix),
                           tm_load_be32(b), tm_load_be16(b + 4), tm_load_be16(b + 6),
                           tm_load_be16(b + 8), tm_load_be16(b + 10), tm_load_be32(b + 12));
}

/* In a rebalance only those that have joined count, which sheds the excess of a group that is over
 * a lowered limit. */
static bool has_place_for(const group *g, const group_member *m) {
    size_t size_max = (size_t)g->shard->options.max_size;
    if (g->classic.phase != GROUP_PREPARING) return m != NULL || group_size(g) < size_max;
    return (m != NULL && m->join.waiting) || g->classic.joined_count < size_max;
}

static void wait_for_join(group_member *m, const coord_caller *caller,
                          const wire_join_group_request *request) {
    /* The client has given up on an earlier request, whose connection still needs an answer. */
    group_classic_refuse_waiting(m, WIRE_REBALANCE_IN_PROGRESS);
    group_member_set_protocols(m, request->protocols, request->protocols_count);
    group_member_set_client(m, caller->client_id, caller->client_host);
    group_member_recount(m);
    m->session_timeout_ms = request->session_timeout_ms;
    m->rebalance_timeout_ms = request->rebalance_timeout_ms;
    m->join = group_waiter_of(caller);
    m->group->classic.joined_count++;
    /* The others only follow a rebalance. */
    if (m->is_new || m->group->classic.phase != GROUP_PREPARING) group_log_join(m, request->reason);
}

static void add_member(group *g, tm_str id, const coord_caller *caller,
                       const wire_join_group_request *request) {
    group_member *m = group_member_add(g, id, request->group_instance_id);
    if (g->classic.leader == NULL) {
        g->classic.leader = m;
        coord_text_set(&g->classic.protocol_type, request->protocol_type);
    }
    m->is_new = true;
    g->classic.grew_in_delay = true;
    group_schedule(g, &m->session, NEW_MEMBER_JOIN_TIMEOUT_MS, on_session_end, m);
    wait_for_join(m, caller, request);
    group_classic_rebalance(g);
}

/* A restarted static member takes over its old place, in a stable group without a rebalance. */
static void replace_member(group_member *m, tm_str id, const coord_caller *caller,
                           const wire_join_group_request *request, tm_arena *arena) {
    group *g = m->group;
    tm_str old_leader = tm_arena_str(arena, g->classic.leader->id);
    group_classic_refuse_waiting(m, WIRE_FENCED_INSTANCE_ID);
    group_member_rename(m, id);
    wait_for_join(m, caller, request);
    m->is_new = false;
    group_classic_keep_alive(m);
    if (g->classic.phase != GROUP_STABLE ||
        !tm_str_equal(group_elect_protocol(g), g->classic.protocol)) {
        group_classic_rebalance(g);
        /* The next coordinator must know the new id, or it would fence its holder. */
        if (g->classic.protocol.data != NULL) group_write_classic(g);
        return;
    }
    group_write_classic(g);
    /* An older client would assign if it knew that it leads, and nobody would hear of it. */
    bool can_skip = caller->version >= JOIN_SKIP_ASSIGNMENT_VERSION;
    accept_join(m, take_join(m), can_skip ? g->classic.leader->id : old_leader, can_skip);
}

static void rejoin(group_member *m, const coord_caller *caller,
                   const wire_join_group_request *request) {
    group *g = m->group;
    /* A stable group's leader joins to ask for a rebalance; anyone else has lost our answer. */
    bool repeats = g->classic.phase == GROUP_COMPLETING ||
                   (g->classic.phase == GROUP_STABLE && m != g->classic.leader);
    if (repeats && group_member_has_protocols(m, request->protocols, request->protocols_count)) {
        accept_join(m, group_waiter_of(caller), g->classic.leader->id, false);
        return;
    }
    wait_for_join(m, caller, request);
    group_classic_rebalance(g);
}

static wire_error admit(group *g, const coord_caller *caller,
                        const wire_join_group_request *request, tm_arena *arena) {
    tm_str instance_id = request->group_instance_id;
    bool is_unknown = request->member_id.size == 0;
    group_member *m = is_unknown ? group_member_find_static(g, instance_id)
                                 : group_member_find(g, request->member_id);
    if (!has_place_for(g, m)) {
        tm_limit_hit(LIMIT_CLASSIC_MEMBERS, g->shard->options.max_size, g->id);
        if (m != NULL && !is_unknown) {
            evict(m, "the group has reached group.max.size");
            group_classic_rebalance(g);
        }
        return WIRE_GROUP_MAX_SIZE_REACHED;
    }
    if (g->classic.phase != GROUP_EMPTY &&
        (!tm_str_equal(g->classic.protocol_type, request->protocol_type) ||
         !group_shares_a_protocol(g, NULL, request->protocols, request->protocols_count))) {
        return WIRE_INCONSISTENT_GROUP_PROTOCOL;
    }
    tm_str id = request->member_id;
    if (is_unknown) {
        id = new_member_id(g->shard, instance_id.data != NULL ? instance_id : caller->client_id,
                           arena);
    }
    group_member *invited = instance_id.data == NULL ? group_member_find_invited(g, id) : NULL;
    if (!is_unknown && invited == NULL) {
        wire_error error = group_member_identify(g, id, instance_id, &m);
        if (error != WIRE_NONE) return error;
    }
    size_t bytes = group_join_bytes(caller, request) + (is_unknown ? id.size : 0);
    if (!group_member_fits(g, invited != NULL ? invited : m, bytes)) {
        return WIRE_GROUP_MAX_SIZE_REACHED;
    }

    if (group_join_needs_invitation(caller, request)) {
        invited = group_member_invite(g, id);
        group_schedule(g, &invited->session, request->session_timeout_ms, on_invitation_end,
                       invited);
        group_refuse_join(g->shard, group_waiter_of(caller), id, WIRE_MEMBER_ID_REQUIRED);
    } else if (m == NULL) {
        if (invited != NULL) group_member_uninvite(invited);
        add_member(g, id, caller, request);
    } else if (is_unknown) {
        replace_member(m, id, caller, request, arena);
    } else {
        rejoin(m, caller, request);
    }
    return WIRE_NONE;
}

void group_classic_join(group_shard *shard, group *g, const coord_caller *caller,
                        const wire_join_group_request *request) {
    tm_arena arena = {0};
    wire_error error;
    if ((g == NULL || g->type != GROUP_CLASSIC) && request->member_id.size > 0) {
        error = WIRE_UNKNOWN_MEMBER_ID;
    } else if (request->protocol_type.size == 0 || request->protocols_count <= 0) {
        error = WIRE_INCONSISTENT_GROUP_PROTOCOL;
    } else if (g == NULL && !group_may_create(shard, request->group_id)) {
        error = WIRE_GROUP_MAX_SIZE_REACHED;
    } else {
        if (g == NULL) g = group_create(shard, request->group_id);
        if (g->type != GROUP_CLASSIC) group_convert_empty(g, GROUP_CLASSIC);
        error = admit(g, caller, request, &arena);
    }
    if (error != WIRE_NONE) {
        tm_str id = error == WIRE_GROUP_MAX_SIZE_REACHED ? tm_str_of("") : request->member_id;
        group_refuse_join(shard, group_waiter_of(caller), id, error);
    }
    tm_arena_free(&arena);
}

static wire_error check_sync(const group *g, const wire_sync_group_request *request,
                             group_member **m) {
    wire_error error = group_member_identify(g, request->member_id, request->group_instance_id, m);
    if (error != WIRE_NONE) return error;
    if (request->generation_id != g->epoch) return WIRE_ILLEGAL_GENERATION;
    tm_str type = request->protocol_type, name = request->protocol_name;
    if ((type.data != NULL && !tm_str_equal(type, g->classic.protocol_type)) ||
        (name.data != NULL && g->classic.protocol.data != NULL &&
         !tm_str_equal(name, g->classic.protocol))) {
        return WIRE_INCONSISTENT_GROUP_PROTOCOL;
    }
    return g->classic.phase == GROUP_PREPARING ? WIRE_REBALANCE_IN_PROGRESS : WIRE_NONE;
}

static void take_assignments(group *g, const wire_sync_group_request *request) {
    size_t before = 0, after = 0;
    GROUP_EACH_MEMBER(m, g->members) before += m->assignment.size;
    TM_EACH (entry, request->assignments, request->assignments_count) {
        after += entry->assignment.size;
    }
    if (after > GROUP_ASSIGNMENT_BYTES_MAX ||
        (after > before && !group_shard_has_room(g->shard, after - before))) {
        /* Kafka's answer when a group's record is too large to store. */
        refuse_waiting_sync(g->classic.leader, WIRE_UNKNOWN_SERVER_ERROR);
        group_classic_keep_alive(g->classic.leader);
        group_classic_rebalance(g);
        return;
    }
    GROUP_EACH_MEMBER(m, g->members) group_member_set_assignment(m, (tm_bytes){0});
    TM_EACH (entry, request->assignments, request->assignments_count) {
        group_member *m = group_member_find(g, entry->member_id);
        if (m != NULL) group_member_set_assignment(m, entry->assignment);
    }
    enter_phase(g, GROUP_STABLE);
    group_write_classic(g);
    GROUP_EACH_MEMBER(m, g->members) {
        if (m->sync.waiting) accept_sync(m);
    }
}

void group_classic_sync(group *g, const coord_caller *caller,
                        const wire_sync_group_request *request) {
    group_member *m;
    wire_error error = check_sync(g, request, &m);
    if (error != WIRE_NONE) {
        group_refuse_sync(g->shard, group_waiter_of(caller), error);
        return;
    }
    refuse_waiting_sync(m, WIRE_REBALANCE_IN_PROGRESS);
    m->sync = group_waiter_of(caller);
    set_owes_sync(m, false);
    if (g->classic.owed_sync_count == 0) tm_timers_stop(&g->shard->timers, &g->classic.timer);
    if (g->classic.phase == GROUP_STABLE) {
        accept_sync(m);
    } else if (m == g->classic.leader) {
        take_assignments(g, request);
    }
}

wire_error group_classic_heartbeat(group *g, const wire_heartbeat_request *request) {
    group_member *m;
    wire_error error = group_member_identify(g, request->member_id, request->group_instance_id, &m);
    if (error != WIRE_NONE) return error;
    if (request->generation_id != g->epoch) return WIRE_ILLEGAL_GENERATION;
    group_classic_keep_alive(m);
    return g->classic.phase == GROUP_PREPARING ? WIRE_REBALANCE_IN_PROGRESS : WIRE_NONE;
}
