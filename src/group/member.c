#include "group/member.h"

#include "group/subscription.h"

group_member *group_member_find(const group *g, tm_str id) {
    group_member *m = NULL;
    if (id.data != NULL) HASH_FIND(hh, g->members, id.data, id.size, m);
    return m;
}

group_member *group_member_find_static(const group *g, tm_str instance_id) {
    group_member *m = NULL;
    if (instance_id.data != NULL) {
        HASH_FIND(by_instance, g->static_members, instance_id.data, instance_id.size, m);
    }
    return m;
}

wire_error group_member_identify(const group *g, tm_str id, tm_str instance_id,
                                 group_member **out) {
    *out = instance_id.data != NULL ? group_member_find_static(g, instance_id)
                                    : group_member_find(g, id);
    if (*out == NULL) return WIRE_UNKNOWN_MEMBER_ID;
    return tm_str_equal((*out)->id, id) ? WIRE_NONE : WIRE_FENCED_INSTANCE_ID;
}

/* The group's id is in the key of each of a member's three records. */
static size_t fixed_bytes(const group *g) {
    return sizeof(group_member) + 3 * g->id.size;
}

static void charge(group_member *m, size_t bytes) {
    m->group->member_bytes += bytes - m->bytes;
    m->group->shard->state_bytes += bytes - m->bytes;
    m->bytes = bytes;
}

static size_t protocol_bytes(const wire_group_protocol *protocols, int32_t count) {
    size_t bytes = 0;
    TM_EACH (p, protocols, count) bytes += sizeof *p + p->name.size + p->metadata.size;
    return bytes;
}

void group_member_recount(group_member *m) {
    /* A classic member's subscription is within its protocols. */
    size_t wishes = m->subscription != NULL && !group_member_is_classic(m)
                        ? m->subscription->key.size
                        : protocol_bytes(m->protocols, m->protocol_count);
    charge(m, fixed_bytes(m->group) + m->id.size + m->instance_id.size + m->rack_id.size +
                  m->client_id.size + m->client_host.size + wishes);
}

bool group_member_fits(const group *g, const group_member *m, size_t bytes) {
    size_t before = m != NULL ? m->bytes : 0, after = fixed_bytes(g) + bytes;
    return after <= before || (g->member_bytes + after - before <= GROUP_MEMBER_BYTES_MAX &&
                               group_shard_has_room(g->shard, after - before));
}

size_t group_join_bytes(const coord_caller *caller, const wire_join_group_request *request) {
    return request->member_id.size + request->group_instance_id.size + caller->client_id.size +
           caller->client_host.size + protocol_bytes(request->protocols, request->protocols_count);
}

static group_member *new_member(group *g, tm_str id) {
    group_member *m = TM_NEW(group_member);
    m->group = g;
    m->rebalance_timeout_ms = -1;
    coord_text_set(&m->id, id);
    group_member_recount(m);
    return m;
}

static void free_member(group_member *m) {
    tm_timers_stop(&m->group->shard->timers, &m->session);
    charge(m, 0);
    tm_str *texts[] = {&m->id, &m->rack_id, &m->client_id, &m->client_host};
    TM_EACH (text, texts, TM_COUNT(texts)) coord_text_free(*text);
    free(m);
}

group_member *group_member_add(group *g, tm_str id, tm_str instance_id) {
    TM_ASSERT(group_member_find(g, id) == NULL);
    group_member *m = new_member(g, id);
    HASH_ADD_KEYPTR(hh, g->members, m->id.data, m->id.size, m);
    group_member_set_instance(m, instance_id);
    return m;
}

void group_member_set_instance(group_member *m, tm_str instance_id) {
    group *g = m->group;
    if (m->instance_id.data != NULL) HASH_DELETE(by_instance, g->static_members, m);
    TM_ASSERT(group_member_find_static(g, instance_id) == NULL);
    coord_text_set(&m->instance_id, instance_id);
    if (instance_id.data == NULL) return;
    HASH_ADD_KEYPTR(by_instance, g->static_members, m->instance_id.data, m->instance_id.size, m);
}

void group_member_rename(group_member *m, tm_str id) {
    HASH_DEL(m->group->members, m);
    TM_ASSERT(group_member_find(m->group, id) == NULL);
    coord_text_set(&m->id, id);
    HASH_ADD_KEYPTR(hh, m->group->members, m->id.data, m->id.size, m);
}

void group_member_clear_classic(group_member *m) {
    group *g = m->group;
    g->classic.joined_count -= m->join.waiting;
    g->classic.owed_sync_count -= m->owes_sync;
    m->join.waiting = m->sync.waiting = m->owes_sync = m->is_new = false;
    group_member_set_assignment(m, (tm_bytes){0});
}

void group_member_clear_consumer(group_member *m) {
    tm_timers_stop(&m->group->shard->timers, &m->deadline);
    group_member_set_partitions(m, (group_partitions){0}, (group_partitions){0});
    TM_VEC_FREE(&m->target);
    group_unsubscribe(m);
    coord_text_free(&m->assignor);
    coord_text_free(&m->rack_id);
    m->epoch = m->previous_epoch = 0;
    m->state = MEMBER_STABLE;
}

void group_member_free(group_member *m) {
    group *g = m->group;
    group_member_clear_classic(m);
    group_member_clear_consumer(m);
    group_member_set_protocols(m, NULL, 0);
    group_member_set_instance(m, (tm_str){0});
    HASH_DEL(g->members, m);
    if (g->classic.leader == m) g->classic.leader = g->members;
    free_member(m);
}

group_member *group_member_invite(group *g, tm_str id) {
    group_member *m = new_member(g, id);
    HASH_ADD_KEYPTR(hh, g->classic.invited, m->id.data, m->id.size, m);
    return m;
}

group_member *group_member_find_invited(const group *g, tm_str id) {
    group_member *m;
    HASH_FIND(hh, g->classic.invited, id.data, id.size, m);
    return m;
}

void group_member_uninvite(group_member *m) {
    HASH_DEL(m->group->classic.invited, m);
    free_member(m);
}

bool group_member_set_client(group_member *m, tm_str client_id, tm_str client_host) {
    client_id = coord_text_or_empty(client_id);
    client_host = coord_text_or_empty(client_host);
    if (coord_text_same(m->client_id, client_id) && coord_text_same(m->client_host, client_host)) {
        return false;
    }
    coord_text_set(&m->client_id, client_id);
    coord_text_set(&m->client_host, client_host);
    return true;
}

static const wire_group_protocol *find_protocol(const group_member *m, tm_str name) {
    TM_EACH (p, m->protocols, m->protocol_count) {
        if (tm_str_equal(p->name, name)) return p;
    }
    return NULL;
}

bool group_member_has_protocols(const group_member *m, const wire_group_protocol *protocols,
                                int32_t count) {
    if (m->protocol_count != count) return false;
    for (int32_t i = 0; i < count; i++) {
        tm_bytes had = m->protocols[i].metadata, has = protocols[i].metadata;
        if (!tm_str_equal(m->protocols[i].name, protocols[i].name) || had.size != has.size ||
            (has.size > 0 && memcmp(had.data, has.data, has.size) != 0)) {
            return false;
        }
    }
    return true;
}

bool group_member_set_protocols(group_member *m, const wire_group_protocol *protocols,
                                int32_t count) {
    if (group_member_has_protocols(m, protocols, count)) return false;
    group *g = m->group;
    g->classic_member_count -= group_member_is_classic(m);
    /* Backwards, since a name that is listed twice counts once, by its first entry. */
    for (; m->protocol_count > 0; m->protocol_count--) {
        wire_group_protocol *p = &m->protocols[m->protocol_count - 1];
        if (find_protocol(m, p->name) == p) {
            group_tally_remove(&g->protocol_support, p->name.data, p->name.size);
        }
        coord_text_free(&p->name);
        coord_bytes_set(&p->metadata, (tm_bytes){0});
    }
    TM_ASSERT(m->protocol_count == 0);
    free(m->protocols);
    m->protocols = count > 0 ? tm_alloc((size_t)count, sizeof *m->protocols) : NULL;
    for (; m->protocol_count < count; m->protocol_count++) {
        wire_group_protocol *p = &m->protocols[m->protocol_count];
        coord_text_set(&p->name, coord_text_or_empty(protocols[m->protocol_count].name));
        coord_bytes_set(&p->metadata, coord_bytes_or_empty(protocols[m->protocol_count].metadata));
        if (find_protocol(m, p->name) == NULL) {
            group_tally_add(&g->protocol_support, p->name.data, p->name.size);
        }
    }
    g->classic_member_count += group_member_is_classic(m);
    return true;
}

tm_bytes group_member_metadata(const group_member *m, tm_str protocol) {
    const wire_group_protocol *p = find_protocol(m, protocol);
    return coord_bytes_or_empty(p != NULL ? p->metadata : (tm_bytes){0});
}

bool group_shares_a_protocol(const group *g, const group_member *except,
                             const wire_group_protocol *protocols, int32_t count) {
    size_t others = g->classic_member_count - (except != NULL && group_member_is_classic(except));
    TM_EACH (p, protocols, count) {
        size_t support = group_tally_get(g->protocol_support, p->name.data, p->name.size);
        if (support - (except != NULL && find_protocol(except, p->name) != NULL) == others) {
            return true;
        }
    }
    return false;
}

/* Each member votes for the first of its protocols that all support. */
tm_str group_elect_protocol(const group *g) {
    const group_member *first = g->members;
    size_t *votes = tm_alloc((size_t)first->protocol_count, sizeof *votes);
    GROUP_EACH_MEMBER(m, g->members) {
        TM_EACH (p, m->protocols, m->protocol_count) {
            if (!group_shares_a_protocol(g, NULL, p, 1)) continue;
            votes[find_protocol(first, p->name) - first->protocols]++;
            break;
        }
    }
    int32_t winner = 0;
    for (int32_t i = 1; i < first->protocol_count; i++) {
        if (votes[i] > votes[winner]) winner = i;
    }
    free(votes);
    return first->protocols[winner].name;
}

void group_member_set_assignment(group_member *m, tm_bytes assignment) {
    m->group->shard->state_bytes += assignment.size - m->assignment.size;
    coord_bytes_set(&m->assignment, assignment);
}

static void replace_owned(group *g, group_partitions *slot, group_partitions set) {
    TM_EACH (p, set.items, set.count) {
        group_tally_add(&g->consumer.owners, p, GROUP_PARTITION_KEY_SIZE);
    }
    TM_EACH (p, slot->items, slot->count) {
        group_tally_remove(&g->consumer.owners, p, GROUP_PARTITION_KEY_SIZE);
    }
    TM_VEC_FREE(slot);
    *slot = set;
}

void group_member_set_partitions(group_member *m, group_partitions assigned,
                                 group_partitions revoking) {
    replace_owned(m->group, &m->assigned, assigned);
    replace_owned(m->group, &m->revoking, revoking);
}
