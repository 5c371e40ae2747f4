/* First the moves that must happen: counts, leaving brokers, racks. Then replicas flow from the
 * fullest brokers to the emptiest, and last, leaders do the same without any copying. */
#include "admin/balance.h"

#include "base/memory.h"

/* The best of this many partitions is moved, which keeps a large plan quick. */
enum { CANDIDATES_MAX = 64, NOBODY = -1 };

typedef admin_balance_partition partition;

typedef struct {
    const admin_balance *problem;
    int32_t *rack, *replicas, *leaders; /* By broker. */
    int32_t *topic_replicas;            /* By topic, then broker. */
    size_t cursor;
    tm_arena arena;
} planner;

int32_t admin_replica_set_find(const admin_replica_set *set, int32_t broker) {
    for (int32_t at = 0; at < set->count; at++) {
        if (set->brokers[at] == broker) return at;
    }
    return -1;
}

static bool has(const admin_replica_set *set, int32_t broker) {
    return admin_replica_set_find(set, broker) >= 0;
}

static bool is_open(const planner *p, int32_t broker) {
    return p->problem->brokers[broker].part == ADMIN_BROKER_OPEN;
}

static int32_t *topic_load(const planner *p, const partition *each, int32_t broker) {
    return &p->topic_replicas[(ptrdiff_t)each->topic * p->problem->broker_count + broker];
}

static void count_in(planner *p, const partition *each, int32_t sign) {
    TM_EACH (broker, each->after.brokers, each->after.count) {
        p->replicas[*broker] += sign;
        *topic_load(p, each, *broker) += sign;
    }
    p->leaders[each->after.brokers[0]] += sign;
}

static void assign(planner *p, partition *each, admin_replica_set set) {
    count_in(p, each, -1);
    each->after = set;
    count_in(p, each, 1);
}

static void replace(planner *p, partition *each, int32_t from, int32_t to) {
    admin_replica_set set = each->after;
    set.brokers[admin_replica_set_find(&set, from)] = (int16_t)to;
    assign(p, each, set);
}

/* The partition's replicas in the rack of `broker`, but for `except`. */
static int32_t rack_mates(const planner *p, const partition *each, int32_t broker, int32_t except) {
    int32_t count = 0;
    TM_EACH (other, each->after.brokers, each->after.count)
        count += *other != except && p->rack[*other] == p->rack[broker];
    return count;
}

/* How much less this broker should hold the partition than others: by rack, load and topic. */
static int64_t crowding(const planner *p, const partition *each, int32_t broker, int32_t except) {
    return ((int64_t)rack_mates(p, each, broker, except) << 48) +
           ((int64_t)p->replicas[broker] << 24) + *topic_load(p, each, broker);
}

static int32_t best_newcomer(const planner *p, const partition *each, int32_t replaced) {
    int32_t best = NOBODY;
    for (int32_t broker = 0; broker < p->problem->broker_count; broker++) {
        if (!is_open(p, broker) || has(&each->after, broker)) continue;
        if (best == NOBODY ||
            crowding(p, each, broker, replaced) < crowding(p, each, best, replaced))
            best = broker;
    }
    return best;
}

static void drop_one(planner *p, partition *each) {
    admin_replica_set set = each->after;
    int32_t worst = 0;
    int64_t worst_score = -1;
    for (int32_t at = 0; at < set.count; at++) {
        int32_t broker = set.brokers[at];
        int64_t score = crowding(p, each, broker, NOBODY) + ((int64_t)!is_open(p, broker) << 60);
        if (score < worst_score) continue;
        worst = at;
        worst_score = score;
    }
    for (int32_t at = worst; at + 1 < set.count; at++) set.brokers[at] = set.brokers[at + 1];
    set.count--;
    assign(p, each, set);
}

static bool make_required_moves(planner *p, partition *each) {
    while (each->after.count > each->wanted_count) drop_one(p, each);
    TM_EACH (broker, each->after.brokers, each->after.count) {
        if (p->problem->brokers[*broker].part != ADMIN_BROKER_LEAVING) continue;
        int32_t to = best_newcomer(p, each, *broker);
        if (to == NOBODY) return false;
        replace(p, each, *broker, to);
    }
    while (each->after.count < each->wanted_count) {
        admin_replica_set set = each->after;
        int32_t to = best_newcomer(p, each, NOBODY);
        if (to == NOBODY) return false;
        set.brokers[set.count++] = (int16_t)to;
        assign(p, each, set);
    }
    return true;
}

static void spread_over_racks(planner *p, partition *each) {
    for (;;) {
        int32_t from = NOBODY;
        TM_EACH (broker, each->after.brokers, each->after.count) {
            if (is_open(p, *broker) && (from == NOBODY || crowding(p, each, *broker, NOBODY) >
                                                              crowding(p, each, from, NOBODY)))
                from = *broker;
        }
        if (from == NOBODY || rack_mates(p, each, from, from) == 0) return;
        int32_t to = best_newcomer(p, each, from);
        if (to == NOBODY || rack_mates(p, each, to, from) >= rack_mates(p, each, from, from))
            return;
        replace(p, each, from, to);
    }
}

static bool has_changed(const partition *each) {
    size_t size = (size_t)each->after.count * sizeof *each->after.brokers;
    return each->after.count != each->before.count ||
           memcmp(each->after.brokers, each->before.brokers, size) != 0;
}

/* Something of which each broker has a number, and that a partition can pass between two. */
typedef struct {
    const int32_t *load;
    bool (*may_pass)(const planner *p, const partition *each, int32_t from, int32_t to);
    int64_t (*merit)(const planner *p, const partition *each, int32_t from, int32_t to);
    void (*pass)(planner *p, partition *each, int32_t from, int32_t to);
} burden;

static bool may_pass_replica(const planner *p, const partition *each, int32_t from, int32_t to) {
    return has(&each->after, from) && !has(&each->after, to) &&
           (p->problem->evens_out || !has(&each->before, from)) &&
           rack_mates(p, each, to, from) <= rack_mates(p, each, from, from);
}

/* Best is one that costs no further copy; then one that evens its topic, and then the leaders. */
static int64_t replica_merit(const planner *p, const partition *each, int32_t from, int32_t to) {
    int64_t copies_saved = !has(&each->before, from) + has(&each->before, to);
    int64_t topic_excess = *topic_load(p, each, from) - *topic_load(p, each, to);
    bool suits_leaders =
        (each->after.brokers[0] == from) == (p->leaders[from] > p->leaders[to] + 1);
    return copies_saved * ((int64_t)1 << 32) + 2 * topic_excess + suits_leaders;
}

static bool may_pass_lead(const planner *p, const partition *each, int32_t from, int32_t to) {
    return each->after.brokers[0] == from && has(&each->after, to) &&
           (p->problem->evens_out || has_changed(each));
}

static int64_t lead_merit(const planner *p TM_UNUSED, const partition *each, int32_t from,
                          int32_t to) {
    return (each->before.brokers[0] != from) + (each->before.brokers[0] == to);
}

static void pass_lead(planner *p, partition *each, int32_t from, int32_t to) {
    admin_replica_set set = each->after;
    set.brokers[admin_replica_set_find(&set, to)] = (int16_t)from;
    set.brokers[0] = (int16_t)to;
    assign(p, each, set);
}

/* One burden as it is evened out. The arrays are by broker. */
typedef struct {
    planner *p;
    burden what;
    int32_t *ways; /* By giver, then taker: the partitions that could pass it. */
    int32_t *previous, *queue;
    bool *is_settled;
} flow;

static int32_t *ways_between(const flow *f, int32_t from, int32_t to) {
    return &f->ways[(ptrdiff_t)from * f->p->problem->broker_count + to];
}

static void count_ways(flow *f, const partition *each, int32_t sign) {
    TM_EACH (from, each->after.brokers, each->is_pinned ? 0 : each->after.count) {
        for (int32_t to = 0; to < f->p->problem->broker_count; to++) {
            if (is_open(f->p, to) && f->what.may_pass(f->p, each, *from, to))
                *ways_between(f, *from, to) += sign;
        }
    }
}

static bool pass_one(flow *f, int32_t from, int32_t to) {
    planner *p = f->p;
    partition *best = NULL;
    for (int64_t left = tm_min(*ways_between(f, from, to), CANDIDATES_MAX); left > 0;) {
        if (++p->cursor == p->problem->partition_count) p->cursor = 0;
        partition *each = &p->problem->partitions[p->cursor];
        if (each->is_pinned || !f->what.may_pass(p, each, from, to)) continue;
        left--;
        if (best == NULL || f->what.merit(p, each, from, to) > f->what.merit(p, best, from, to))
            best = each;
    }
    if (best == NULL) return false;
    count_ways(f, best, -1);
    f->what.pass(p, best, from, to);
    count_ways(f, best, 1);
    return true;
}

/* Finds the shortest chain from `source` to a broker with at least two fewer, and returns that
 * broker. Racks, or who holds what, may allow no direct step. */
static int32_t find_chain(flow *f, int32_t source) {
    const int32_t *load = f->what.load;
    int32_t count = f->p->problem->broker_count;
    int32_t queued = 0;
    TM_EACH (previous, f->previous, count) *previous = NOBODY;
    f->previous[source] = f->queue[queued++] = source;
    for (int32_t next = 0; next < queued; next++) {
        int32_t emptiest = source;
        for (int32_t to = 0; to < count; to++) {
            if (f->previous[to] != NOBODY || *ways_between(f, f->queue[next], to) == 0) continue;
            f->previous[to] = f->queue[next];
            f->queue[queued++] = to;
            if (load[to] < load[emptiest]) emptiest = to;
        }
        if (load[emptiest] + 1 < load[source]) return emptiest;
    }
    return NOBODY;
}

/* A step of the chain fails if another has just taken its only partition. */
static bool relieve(flow *f, int32_t source) {
    int32_t to = find_chain(f, source);
    while (to != NOBODY && to != source && pass_one(f, f->previous[to], to)) to = f->previous[to];
    return to == source;
}

static int32_t fullest_unsettled(const flow *f) {
    int32_t best = NOBODY;
    for (int32_t broker = 0; broker < f->p->problem->broker_count; broker++) {
        if (is_open(f->p, broker) && !f->is_settled[broker] &&
            (best == NOBODY || f->what.load[broker] > f->what.load[best]))
            best = broker;
    }
    return best;
}

static void even_out(planner *p, burden what) {
    int64_t count = p->problem->broker_count;
    flow f = {.p = p,
              .what = what,
              .ways = TM_ARENA_NEW(&p->arena, int32_t, count * count),
              .previous = TM_ARENA_NEW(&p->arena, int32_t, count),
              .queue = TM_ARENA_NEW(&p->arena, int32_t, count),
              .is_settled = TM_ARENA_NEW(&p->arena, bool, count)};
    TM_EACH (each, p->problem->partitions, p->problem->partition_count) count_ways(&f, each, 1);
    for (int32_t source; (source = fullest_unsettled(&f)) != NOBODY;)
        f.is_settled[source] = !relieve(&f, source);
}

static int32_t first_in_rack(const admin_balance_broker *brokers, int32_t broker) {
    for (int32_t other = 0; brokers[broker].rack != NULL && other < broker; other++) {
        if (brokers[other].rack != NULL && strcmp(brokers[other].rack, brokers[broker].rack) == 0)
            return other;
    }
    return broker;
}

const admin_balance_partition *admin_balance_plan(const admin_balance *problem) {
    planner p = {.problem = problem};
    int32_t count = problem->broker_count;
    p.rack = TM_ARENA_NEW(&p.arena, int32_t, count);
    p.replicas = TM_ARENA_NEW(&p.arena, int32_t, count);
    p.leaders = TM_ARENA_NEW(&p.arena, int32_t, count);
    p.topic_replicas = TM_ARENA_NEW(&p.arena, int32_t, (int64_t)count * problem->topic_count);
    for (int32_t broker = 0; broker < count; broker++)
        p.rack[broker] = first_in_rack(problem->brokers, broker);
    TM_EACH (each, problem->partitions, problem->partition_count) {
        each->after = each->before;
        count_in(&p, each, 1);
    }
    const partition *stranded = NULL;
    TM_EACH (each, problem->partitions, problem->partition_count) {
        if (each->is_pinned || stranded != NULL) continue;
        if (!make_required_moves(&p, each)) stranded = each;
        if (problem->evens_out) spread_over_racks(&p, each);
    }
    if (stranded == NULL) {
        even_out(&p, (burden){p.replicas, may_pass_replica, replica_merit, replace});
        even_out(&p, (burden){p.leaders, may_pass_lead, lead_merit, pass_lead});
    }
    tm_arena_free(&p.arena);
    return stranded;
}
