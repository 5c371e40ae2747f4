/* Topics with the same subscribers form a pool, whose partitions are interchangeable. The uniform
 * assignor first settles how many of each pool a member gets, and only then which. */
#include "group/assignor.h"

#include "base/memory.h"

/* Subscriptions that overlap in a long chain even out slowly. Past this, the result is valid but
 * may be slightly uneven, and the next assignment carries on from it. */
#define LEVELLING_PASSES_MAX 100

typedef struct {
    int32_t member;
    int32_t held;  /* Partitions of the pool that it had before. */
    int32_t quota; /* Those that it will have. */
} share;

typedef struct {
    TM_VEC(int32_t) topics;
    TM_VEC(share) shares; /* By member. */
    int32_t partition_count;
    int32_t last_cohort; /* The latest whose members were added, from one. */
} pool;

typedef TM_VEC(pool) pools;

static int compare_shares(const void *a, const void *b) {
    return ((const share *)a)->member - ((const share *)b)->member;
}

static int compare_pools(const void *left, const void *right) {
    const pool *a = left, *b = right;
    if (a->shares.count != b->shares.count) return a->shares.count < b->shares.count ? -1 : 1;
    return a->topics.items[0] - b->topics.items[0];
}

/* Labels the topics so that two have the same label if the same cohorts subscribe to them. */
static int32_t *label_topics(const group_assignment *in, tm_arena *scratch, int32_t *label_count) {
    int32_t *labels = TM_ARENA_NEW(scratch, int32_t, in->topic_count);
    size_t labels_max = 1;
    TM_EACH (cohort, in->cohorts, in->cohort_count) labels_max += (size_t)cohort->topic_count;
    int32_t *successors = TM_ARENA_NEW(scratch, int32_t, labels_max);
    *label_count = 1;
    TM_EACH (cohort, in->cohorts, in->cohort_count) {
        int32_t first_new = *label_count;
        TM_EACH (topic, cohort->topics, cohort->topic_count) {
            int32_t *successor = &successors[labels[*topic]];
            if (*successor < first_new) *successor = (*label_count)++;
            labels[*topic] = *successor;
        }
    }
    return labels;
}

/* Those with the fewest subscribers come first, since they leave the least choice. */
static pools find_pools(const group_assignment *in, tm_arena *scratch) {
    int32_t label_count;
    const int32_t *labels = label_topics(in, scratch, &label_count);
    size_t *place = TM_ARENA_NEW(scratch, size_t, label_count); /* From one. */
    pools all = {tm_alloc((size_t)in->topic_count + 1, sizeof(pool))};
    for (int32_t topic = 0; topic < in->topic_count; topic++) {
        if (place[labels[topic]] == 0) place[labels[topic]] = ++all.count;
        pool *p = &all.items[place[labels[topic]] - 1];
        TM_VEC_PUSH(&p->topics, topic);
        p->partition_count += in->first_partition[topic + 1] - in->first_partition[topic];
    }
    for (int32_t c = 0; c < in->cohort_count; c++) {
        const group_cohort *cohort = &in->cohorts[c];
        TM_EACH (topic, cohort->topics, cohort->topic_count) {
            pool *p = &all.items[place[labels[*topic]] - 1];
            if (p->last_cohort == c + 1) continue;
            p->last_cohort = c + 1;
            TM_EACH (member, cohort->members, cohort->member_count) {
                TM_VEC_PUSH(&p->shares, (share){*member});
            }
        }
    }
    TM_EACH (p, all.items, all.count) {
        TM_ASSERT(p->shares.count > 0);
        qsort(p->shares.items, p->shares.count, sizeof(share), compare_shares);
    }
    qsort(all.items, all.count, sizeof(pool), compare_pools);
    return all;
}

static void free_pools(pools *all) {
    TM_EACH (p, all->items, all->count) {
        TM_VEC_FREE(&p->topics);
        TM_VEC_FREE(&p->shares);
    }
    TM_VEC_FREE(all);
}

static share *share_of(const pool *p, int32_t member) {
    return bsearch(&(share){member}, p->shares.items, p->shares.count, sizeof(share),
                   compare_shares);
}

static void count_held(const group_assignment *in, pool *p, int32_t *loads) {
    TM_EACH (topic, p->topics.items, p->topics.count) {
        for (int32_t i = in->first_partition[*topic]; i < in->first_partition[*topic + 1]; i++) {
            share *owner = share_of(p, in->owners[i]);
            if (owner == NULL) continue;
            owner->quota = ++owner->held;
            loads[owner->member]++;
        }
    }
}

/* The partitions that it takes to raise every subscriber's load to `level`. */
static int64_t cost_of_level(const pool *p, const int32_t *loads, int64_t level) {
    int64_t cost = 0;
    TM_EACH (s, p->shares.items, p->shares.count) cost += tm_max(0, level - loads[s->member]);
    return cost;
}

static int64_t highest_level(const pool *p, const int32_t *loads) {
    int64_t low = INT32_MAX;
    TM_EACH (s, p->shares.items, p->shares.count) low = tm_min(low, loads[s->member]);
    for (int64_t high = low + p->partition_count; low < high;) {
        int64_t middle = (low + high + 1) / 2;
        if (cost_of_level(p, loads, middle) <= p->partition_count) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    return low;
}

/* Who gets one of the partitions left over, from 0, the best claim. Keeping what it held saves a
 * move; keeping its present quota lets the passes end. */
enum { CLAIM_COUNT = 4 };
static int claim(const share *s, int32_t base) {
    return (s->held > base ? 0 : 2) + (s->quota > base ? 0 : 1);
}

/* Pours the pool over its subscribers' other loads, like water. True if a quota changed. */
static bool level_pool(pool *p, int32_t *loads) {
    TM_EACH (s, p->shares.items, p->shares.count) loads[s->member] -= s->quota;
    int64_t level = highest_level(p, loads);
    int64_t spare = p->partition_count - cost_of_level(p, loads, level);
    int64_t grants[CLAIM_COUNT] = {0};
    TM_EACH (s, p->shares.items, p->shares.count) {
        if (loads[s->member] <= level) grants[claim(s, (int32_t)level - loads[s->member])]++;
    }
    TM_EACH (grant, grants, CLAIM_COUNT) {
        *grant = tm_min(*grant, spare);
        spare -= *grant;
    }
    bool changed = false;
    TM_EACH (s, p->shares.items, p->shares.count) {
        int32_t quota = (int32_t)level - loads[s->member];
        quota = quota < 0 ? 0 : quota + (grants[claim(s, quota)]-- > 0);
        changed |= quota != s->quota;
        s->quota = quota;
        loads[s->member] += quota;
    }
    return changed;
}

/* Takes away what owners hold beyond their quotas, at even steps so that every topic gives its
 * part. Leaves each quota at what the member still lacks. */
static void release_excess(const group_assignment *in, pool *p, tm_arena *scratch) {
    int64_t *credit = TM_ARENA_NEW(scratch, int64_t, p->shares.count);
    TM_EACH (topic, p->topics.items, p->topics.count) {
        for (int32_t i = in->first_partition[*topic]; i < in->first_partition[*topic + 1]; i++) {
            const share *owner = share_of(p, in->owners[i]);
            if (owner != NULL && credit[owner - p->shares.items] + owner->quota > 0) {
                credit[owner - p->shares.items] += owner->quota - owner->held;
                continue;
            }
            if (owner != NULL) credit[owner - p->shares.items] += owner->quota;
            in->owners[i] = GROUP_NO_OWNER;
        }
    }
    TM_EACH (s, p->shares.items, p->shares.count) s->quota = (int32_t)tm_max(0, s->quota - s->held);
}

/* Deals the ownerless partitions in turn, which spreads each topic. Uses up the shares. */
static void deal(const group_assignment *in, pool *p) {
    size_t needy = 0, turn = 0;
    TM_EACH (s, p->shares.items, p->shares.count) {
        if (s->quota > 0) p->shares.items[needy++] = *s;
    }
    TM_EACH (topic, p->topics.items, p->topics.count) {
        for (int32_t i = in->first_partition[*topic]; i < in->first_partition[*topic + 1]; i++) {
            if (in->owners[i] != GROUP_NO_OWNER) continue;
            TM_ASSERT(needy > 0);
            turn %= needy;
            share *taker = &p->shares.items[turn];
            in->owners[i] = taker->member;
            if (--taker->quota > 0) {
                turn++;
            } else {
                *taker = p->shares.items[--needy];
            }
        }
    }
}

void group_assign_uniform(const group_assignment *assignment, tm_arena *scratch) {
    pools all = find_pools(assignment, scratch);
    int32_t *loads = TM_ARENA_NEW(scratch, int32_t, assignment->member_count);
    TM_EACH (p, all.items, all.count) count_held(assignment, p, loads);
    bool changed = true;
    for (int pass = 0; changed && pass < LEVELLING_PASSES_MAX; pass++) {
        changed = false;
        TM_EACH (p, all.items, all.count) changed |= level_pool(p, loads);
    }
    TM_EACH (p, all.items, all.count) {
        release_excess(assignment, p, scratch);
        deal(assignment, p);
    }
    free_pools(&all);
}

void group_assign_range(const group_assignment *assignment, tm_arena *scratch) {
    pools all = find_pools(assignment, scratch);
    TM_EACH (p, all.items, all.count) {
        int32_t subscribers = (int32_t)p->shares.count;
        TM_EACH (topic, p->topics.items, p->topics.count) {
            int32_t next = assignment->first_partition[*topic];
            int32_t end = assignment->first_partition[*topic + 1], count = end - next;
            for (int32_t s = 0; next < end; s++) {
                int32_t length = count / subscribers + (s < count % subscribers);
                while (length-- > 0) assignment->owners[next++] = p->shares.items[s].member;
            }
        }
    }
    free_pools(&all);
}
