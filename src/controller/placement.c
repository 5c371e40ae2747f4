#include "controller/placement.h"

#include <uthash.h>

/* A greedy choice, one position at a time: all leaders, then all second replicas, and so on. */

enum { AS_REPLICA = -1, AS_LEADER = -2, COST_TERMS = 7 };

typedef struct {
    int32_t broker;
    int32_t role; /* AS_REPLICA, AS_LEADER, or the id of the leader that it comes second to. */
} load_key;

typedef struct controller_load {
    load_key key;
    int32_t count;
    UT_hash_handle hh;
} controller_load;

typedef struct {
    const meta_broker *broker;
    int32_t rack;              /* Equal for brokers in one rack. */
    int32_t replicas, leaders; /* Before this topic. */
    int32_t topic_replicas, topic_leaders;
} site;

typedef struct {
    const controller *c;
    site *sites;
    int32_t site_count, eligible_count, partition_count;
    controller_load *seconds; /* Within this topic. */
} plan;

typedef struct {
    int32_t terms[COST_TERMS]; /* The weightiest first. */
} cost;

static controller_load *find(controller_load *loads, int32_t broker, int32_t role) {
    load_key key;
    memset(&key, 0, sizeof key); /* It is hashed as bytes. */
    key.broker = broker;
    key.role = role;
    controller_load *load = NULL;
    HASH_FIND(hh, loads, &key, sizeof key, load);
    return load;
}

static int32_t load_of(controller_load *loads, int32_t broker, int32_t role) {
    const controller_load *load = find(loads, broker, role);
    return load != NULL ? load->count : 0;
}

static void add_load(controller_load **loads, int32_t broker, int32_t role, int32_t amount) {
    controller_load *load = find(*loads, broker, role);
    if (load == NULL) {
        load = TM_NEW(controller_load);
        load->key = (load_key){broker, role};
        HASH_ADD(hh, *loads, key, sizeof load->key, load);
    }
    load->count += amount;
}

static void free_loads(controller_load **loads) {
    controller_load *load = *loads;
    HASH_CLEAR(hh, *loads);
    while (load != NULL) {
        controller_load *next = load->hh.next;
        free(load);
        load = next;
    }
}

void controller_placement_count(controller *c, const meta_partition *partition, int32_t sign) {
    const meta_replica *replicas = partition->replicas;
    add_load(&c->loads, replicas[0].broker, AS_LEADER, sign);
    if (partition->replica_count > 1) {
        add_load(&c->loads, replicas[1].broker, replicas[0].broker, sign);
    }
    for (int slot = 0; slot < partition->replica_count; slot++) {
        add_load(&c->loads, replicas[slot].broker, AS_REPLICA, sign);
    }
}

int32_t controller_placement_replicas(const controller *c, int32_t broker) {
    return load_of(c->loads, broker, AS_REPLICA);
}

void controller_placement_free(controller *c) {
    free_loads(&c->loads);
}

/* Brokers with no rack share one, as in Kafka. */
static bool same_rack(const meta_broker *a, const meta_broker *b) {
    return tm_str_equal(tm_str_of(a->rack), tm_str_of(b->rack));
}

static plan plan_new(const controller *c, int32_t partition_count) {
    plan p = {.c = c, .partition_count = partition_count};
    p.sites = tm_alloc((size_t)c->image->broker_count, sizeof *p.sites);
    TM_EACH (broker, c->image->brokers, c->image->broker_count) {
        if (meta_image_is_cordoned(c->image, (*broker)->id)) continue;
        site *s = &p.sites[p.site_count++];
        s->broker = *broker;
        while (!same_rack(p.sites[s->rack].broker, s->broker)) s->rack++;
        s->replicas = load_of(c->loads, s->broker->id, AS_REPLICA);
        s->leaders = load_of(c->loads, s->broker->id, AS_LEADER);
        p.eligible_count += meta_broker_eligible(s->broker);
    }
    TM_ASSERT(p.eligible_count > 0);
    return p;
}

/* `chosen` holds the sites of the partition's earlier positions. */
static cost cost_of(const plan *p, int32_t candidate, const int32_t *chosen, int32_t position) {
    const site *s = &p->sites[candidate];
    int32_t unusable = !meta_broker_eligible(s->broker), taken = 0, in_rack = 0;
    int32_t replicas = s->replicas + s->topic_replicas;
    if (position == 0) return (cost){{unusable, s->topic_leaders, s->leaders, replicas}};
    for (int32_t at = 0; at < position; at++) {
        taken += chosen[at] == candidate;
        in_rack += p->sites[chosen[at]].rack == s->rack;
    }
    if (position > 1) return (cost){{taken, in_rack, unusable, s->topic_replicas, replicas}};
    /* The second replica wins a tied election, so each leader's seconds should differ; but no
     * broker, however empty, takes more than its share of one topic for that. */
    int32_t leader = p->sites[chosen[0]].broker->id;
    int32_t over_share = s->topic_replicas * p->eligible_count >= 2 * p->partition_count;
    int32_t seconds =
        load_of(p->c->loads, s->broker->id, leader) + load_of(p->seconds, s->broker->id, leader);
    return (cost){{taken, in_rack, unusable, over_share, seconds, s->topic_replicas, replicas}};
}

static bool is_cheaper(const cost *a, const cost *b) {
    for (int term = 0; term < COST_TERMS; term++) {
        if (a->terms[term] != b->terms[term]) return a->terms[term] < b->terms[term];
    }
    return false;
}

static void choose(plan *p, int32_t *chosen, int32_t position) {
    /* Ties go to the broker after the previous choice, so that they do not all go to one. */
    int32_t first = position == 0 ? 0 : (chosen[position - 1] + 1) % p->site_count;
    int32_t best = first;
    cost least = cost_of(p, first, chosen, position);
    for (int32_t step = 1; step < p->site_count; step++) {
        int32_t candidate = (first + step) % p->site_count;
        cost its = cost_of(p, candidate, chosen, position);
        if (!is_cheaper(&its, &least)) continue;
        best = candidate;
        least = its;
    }
    chosen[position] = best;
    site *s = &p->sites[best];
    s->topic_replicas++;
    if (position == 0) s->topic_leaders++;
    if (position == 1) add_load(&p->seconds, s->broker->id, p->sites[chosen[0]].broker->id, 1);
}

void controller_place(const controller *c, int32_t partition_count, int32_t factor,
                      int32_t *replicas) {
    plan p = plan_new(c, partition_count);
    TM_ASSERT(factor <= p.site_count);
    for (int32_t position = 0; position < factor; position++) {
        for (int32_t index = 0; index < partition_count; index++) {
            choose(&p, replicas + (ptrdiff_t)index * factor, position);
        }
    }
    for (int32_t at = 0; at < partition_count * factor; at++) {
        replicas[at] = p.sites[replicas[at]].broker->id;
    }
    free_loads(&p.seconds);
    free(p.sites);
}
