/* What a plan of moves promises, on seeded random clusters. */
#include "admin/balance.h"
#include "base/memory.h"
#include "support/rng.h"
#include "support/test.h"

enum { BROKERS_MAX = 9, PARTITIONS_MAX = 120, SEEDS = 1500 };

typedef struct {
    admin_balance_broker brokers[BROKERS_MAX];
    admin_balance_partition partitions[PARTITIONS_MAX];
    admin_balance problem;
} cluster;

static const char *const rack_names[] = {"a", "b", "c", "d"};

/* The replicas lie on the first `used` brokers only, as before a cluster grows. */
static void fill(cluster *c, rng *r, int brokers, int used, int racks, int factor) {
    *c = (cluster){.problem = {c->brokers, brokers, c->partitions,
                               (size_t)rng_range(r, 1, PARTITIONS_MAX), 4, true}};
    for (int i = 0; i < brokers; i++)
        c->brokers[i] = (admin_balance_broker){i, racks > 0 ? rack_names[i % racks] : NULL};
    TM_EACH (each, c->partitions, c->problem.partition_count) {
        each->topic = (int32_t)rng_range(r, 0, 3);
        each->wanted_count = factor > 0 ? factor : (int32_t)rng_range(r, 1, tm_min(used, 4));
        while (each->before.count < each->wanted_count) {
            int16_t broker = (int16_t)rng_range(r, 0, used - 1);
            if (admin_replica_set_find(&each->before, broker) < 0)
                each->before.brokers[each->before.count++] = broker;
        }
    }
}

typedef struct {
    int before[BROKERS_MAX], after[BROKERS_MAX], leaders[BROKERS_MAX];
    int copies, changed, total;
} tally;

static tally plan(cluster *c) {
    tally t = {0};
    assert_null(admin_balance_plan(&c->problem));
    TM_EACH (each, c->partitions, c->problem.partition_count) {
        assert_int_equal(each->after.count, each->wanted_count);
        TM_EACH (broker, each->before.brokers, each->before.count) t.before[*broker]++;
        for (int at = 0; at < each->after.count; at++) {
            int broker = each->after.brokers[at];
            bool is_new = admin_replica_set_find(&each->before, broker) < 0;
            assert_int_equal(admin_replica_set_find(&each->after, broker), at);
            assert_true(!is_new || c->brokers[broker].part == ADMIN_BROKER_OPEN);
            t.after[broker]++;
            t.copies += is_new;
            t.total++;
        }
        t.leaders[each->after.brokers[0]]++;
        t.changed += memcmp(&each->before, &each->after, sizeof each->after) != 0;
    }
    return t;
}

static int spread(const int *loads, int count) {
    int64_t least = loads[0];
    int64_t most = loads[0];
    TM_EACH (load, loads, count) {
        least = tm_min(least, *load);
        most = tm_max(most, *load);
    }
    return (int)(most - least);
}

static int racks_of(const admin_replica_set *set, int racks) {
    unsigned seen = 0;
    TM_EACH (broker, set->brokers, set->count) seen |= 1U << (*broker % racks);
    return __builtin_popcount(seen);
}

static void assert_settled(cluster *c) {
    TM_EACH (each, c->partitions, c->problem.partition_count) each->before = each->after;
    assert_int_equal(plan(c).changed, 0);
}

static void without_racks_it_evens_out_with_the_fewest_copies(void **state TM_UNUSED) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        rng r = {seed};
        cluster c;
        int brokers = (int)rng_range(&r, 3, BROKERS_MAX);
        fill(&c, &r, brokers, (int)rng_range(&r, 3, brokers), 0, (int)rng_range(&r, 0, 3));
        tally t = plan(&c);
        int share = t.total / brokers;
        int lacking = 0;
        int excess = 0;
        for (int i = 0; i < brokers; i++) {
            lacking += (int)tm_max(share - t.before[i], 0);
            excess += (int)tm_max(t.before[i] - share - (t.total % brokers > 0), 0);
        }
        assert_in_range(spread(t.after, brokers), 0, 1);
        assert_int_equal(t.copies, tm_max(lacking, excess));
        assert_settled(&c);
    }
}

static void equal_racks_get_even_replicas_and_leaders(void **state TM_UNUSED) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        rng r = {seed};
        cluster c;
        int racks = (int)rng_range(&r, 2, 4);
        int brokers = 2 * racks;
        int factor = (int)rng_range(&r, 1, 3);
        fill(&c, &r, brokers, (int)rng_range(&r, 3, brokers), racks, factor);
        tally t = plan(&c);
        TM_EACH (each, c.partitions, c.problem.partition_count)
            assert_int_equal(racks_of(&each->after, racks), tm_min(racks, factor));
        assert_in_range(spread(t.after, brokers), 0, 1);
        assert_in_range(spread(t.leaders, brokers), 0, 1);
        assert_settled(&c);
    }
}

static void racks_come_before_even_loads(void **state TM_UNUSED) {
    rng r = {1};
    cluster c;
    fill(&c, &r, 4, 4, 3, 3); /* Brokers 0 and 3 share a rack. */
    int count = (int)c.problem.partition_count;
    tally t = plan(&c);
    assert_int_equal(t.after[1], count);
    assert_int_equal(t.after[2], count);
    assert_in_range(t.after[0], count / 2, (count + 1) / 2);
    assert_in_range(spread(t.leaders, 4), 0, 1);
}

static void a_drain_copies_only_what_the_broker_held(void **state TM_UNUSED) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        rng r = {seed};
        cluster c;
        fill(&c, &r, 6, 6, 3, 0);
        c.brokers[0].part = ADMIN_BROKER_LEAVING;
        c.problem.evens_out = false;
        tally t = plan(&c);
        assert_int_equal(t.after[0], 0);
        assert_int_equal(t.copies, t.before[0]);
        assert_int_equal(t.changed, t.before[0]);
        TM_EACH (each, c.partitions, c.problem.partition_count)
            assert_true(racks_of(&each->after, 3) >= racks_of(&each->before, 3));
    }
}

static void closed_brokers_and_pinned_partitions_stay_as_they_are(void **state TM_UNUSED) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        rng r = {seed};
        cluster c;
        fill(&c, &r, 7, 4, (int)rng_range(&r, 0, 3), 0);
        c.brokers[1].part = c.brokers[6].part = ADMIN_BROKER_CLOSED;
        c.partitions[0].is_pinned = true;
        tally t = plan(&c);
        assert_int_equal(t.after[1], t.before[1]);
        assert_memory_equal(&c.partitions[0].after, &c.partitions[0].before,
                            sizeof(admin_replica_set));
    }
}

static void a_new_factor_adds_or_drops_and_moves_nothing_else(void **state TM_UNUSED) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        rng r = {seed};
        cluster c;
        int wanted = (int)rng_range(&r, 1, 4);
        fill(&c, &r, 5, 5, 0, 3);
        c.brokers[2].part = ADMIN_BROKER_CLOSED;
        c.problem.evens_out = false;
        TM_EACH (each, c.partitions, c.problem.partition_count) each->wanted_count = wanted;
        tally t = plan(&c);
        assert_int_equal(t.copies, wanted == 4 ? c.problem.partition_count : 0);
        assert_int_equal(t.after[2], wanted < 3 ? 0 : t.before[2]);
    }
}

static void a_partition_with_nowhere_to_go_is_named(void **state TM_UNUSED) {
    rng r = {1};
    cluster c;
    fill(&c, &r, 3, 3, 0, 3);
    c.brokers[2].part = ADMIN_BROKER_LEAVING;
    assert_ptr_equal(admin_balance_plan(&c.problem), c.partitions);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_racks_it_evens_out_with_the_fewest_copies),
        cmocka_unit_test(equal_racks_get_even_replicas_and_leaders),
        cmocka_unit_test(racks_come_before_even_loads),
        cmocka_unit_test(a_drain_copies_only_what_the_broker_held),
        cmocka_unit_test(closed_brokers_and_pinned_partitions_stay_as_they_are),
        cmocka_unit_test(a_new_factor_adds_or_drops_and_moves_nothing_else),
        cmocka_unit_test(a_partition_with_nowhere_to_go_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
