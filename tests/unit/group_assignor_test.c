/* The assignors' promises, on seeded random groups. */
#include "group/assignor.h"

#include "base/memory.h"
#include "support/rng.h"
#include "support/test.h"

enum { SEEDS = 3000, TOPICS_MAX = 6, MEMBERS_MAX = 9, PARTITIONS_MAX = 12 };

typedef struct {
    group_assignment a;
    int32_t first[TOPICS_MAX + 1], before[TOPICS_MAX * PARTITIONS_MAX];
    bool subscribes[MEMBERS_MAX][TOPICS_MAX];
    int32_t total;
    tm_arena arena;
} sample;

static void draw(sample *s, uint64_t seed, int32_t cohorts_max) {
    rng random = {seed};
    *s = (sample){0};
    group_assignment *a = &s->a;
    a->topic_count = (int32_t)rng_range(&random, 1, TOPICS_MAX);
    a->member_count = (int32_t)rng_range(&random, 1, MEMBERS_MAX);
    a->cohort_count = (int32_t)rng_range(&random, 1, tm_min(cohorts_max, a->member_count));
    group_cohort *cohorts = TM_ARENA_NEW(&s->arena, group_cohort, a->cohort_count);
    TM_EACH (c, cohorts, a->cohort_count) {
        c->topics = TM_ARENA_NEW(&s->arena, int32_t, TOPICS_MAX);
        c->members = TM_ARENA_NEW(&s->arena, int32_t, MEMBERS_MAX);
    }
    for (int32_t t = 0; t < a->topic_count; t++) {
        s->first[t + 1] = s->first[t] + (int32_t)rng_range(&random, 1, PARTITIONS_MAX);
        const group_cohort *certain = &cohorts[rng_range(&random, 0, a->cohort_count - 1)];
        TM_EACH (c, cohorts, a->cohort_count) {
            if (c == certain || rng_percent(&random, 40)) c->topics[c->topic_count++] = t;
        }
    }
    for (int32_t m = 0; m < a->member_count; m++) {
        group_cohort *c = &cohorts[m % a->cohort_count];
        c->members[c->member_count++] = m;
        TM_EACH (t, c->topics, c->topic_count) s->subscribes[m][*t] = true;
    }
    s->total = s->first[a->topic_count];
    int64_t last_owner = rng_range(&random, GROUP_NO_OWNER, a->member_count - 1);
    TM_EACH (owner, s->before, s->total) *owner = (int32_t)rng_range(&random, -1, last_owner);
    a->cohorts = cohorts;
    a->first_partition = s->first;
    a->owners = tm_arena_copy(&s->arena, s->before, sizeof s->before);
}

static void count_loads(const sample *s, const int32_t *owners, int32_t loads[MEMBERS_MAX]) {
    TM_EACH (owner, owners, s->total) {
        if (*owner != GROUP_NO_OWNER) loads[*owner]++;
    }
}

TEST(uniform_is_valid_even_and_stays_put) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        sample s;
        draw(&s, seed, MEMBERS_MAX);
        group_assign_uniform(&s.a, &s.arena);
        int32_t loads[MEMBERS_MAX] = {0};
        count_loads(&s, s.a.owners, loads);
        for (int32_t p = 0, t = 0; p < s.total; p++, t += p == s.first[t + 1]) {
            int32_t owner = s.a.owners[p];
            assert_true(owner != GROUP_NO_OWNER && s.subscribes[owner][t]);
            for (int32_t m = 0; m < s.a.member_count; m++) {
                assert_false(s.subscribes[m][t] && loads[m] + 2 <= loads[owner]);
            }
        }
        memcpy(s.before, s.a.owners, sizeof s.before);
        group_assign_uniform(&s.a, &s.arena);
        assert_memory_equal(s.before, s.a.owners, sizeof s.before);
        tm_arena_free(&s.arena);
    }
}

TEST(uniform_moves_the_fewest_partitions_among_equals) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        sample s;
        draw(&s, seed, 1);
        int32_t held[MEMBERS_MAX] = {0}, keepable = 0, kept = 0;
        int32_t share = s.total / s.a.member_count, spare = s.total % s.a.member_count;
        count_loads(&s, s.before, held);
        TM_EACH (count, held, s.a.member_count) {
            keepable += (int32_t)tm_min(*count, share) + (*count > share && spare-- > 0);
        }
        group_assign_uniform(&s.a, &s.arena);
        for (int32_t p = 0; p < s.total; p++) kept += s.a.owners[p] == s.before[p];
        assert_int_equal(kept, keepable);
        tm_arena_free(&s.arena);
    }
}

TEST(range_cuts_each_topic_into_even_runs_in_member_order) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        sample s;
        draw(&s, seed, MEMBERS_MAX);
        group_assign_range(&s.a, &s.arena);
        for (int32_t t = 0; t < s.a.topic_count; t++) {
            int32_t p = s.first[t], takers = 0;
            for (int32_t m = 0; m < s.a.member_count; m++) takers += s.subscribes[m][t];
            for (int32_t m = 0; m < s.a.member_count && takers > 0; m++) {
                if (!s.subscribes[m][t]) continue;
                int32_t end = p + (s.first[t + 1] - p + takers - 1) / takers;
                while (p < end) assert_int_equal(s.a.owners[p++], m);
                takers--;
            }
        }
        tm_arena_free(&s.arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uniform_is_valid_even_and_stays_put),
        cmocka_unit_test(uniform_moves_the_fewest_partitions_among_equals),
        cmocka_unit_test(range_cuts_each_topic_into_even_runs_in_member_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
