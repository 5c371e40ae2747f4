/* Percentiles, against those of the sorted values. */
#include "base/histogram.h"
#include "base/memory.h"
#include "support/rng.h"
#include "support/test.h"

enum { VALUES_MAX = 3000, SEEDS = 100 };

static int compare(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static void a_percentile_is_never_low_and_at_most_a_hundredth_high(TM_UNUSED void **state) {
    static int64_t values[VALUES_MAX];
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        rng r = {seed};
        tm_histogram *histogram = TM_NEW(tm_histogram);
        int64_t count = rng_range(&r, 1, VALUES_MAX);
        TM_EACH (value, values, count) {
            *value = rng_range(&r, 0, (int64_t)1 << rng_range(&r, 0, 62));
            tm_histogram_add(histogram, *value);
        }
        qsort(values, (size_t)count, sizeof *values, compare);
        for (int thousandths = 10; thousandths <= 1000; thousandths += 10) {
            int64_t exact = values[(count * thousandths - 1) / 1000];
            assert_in_range(tm_histogram_percentile(histogram, thousandths), exact,
                            exact + exact / 100);
        }
        assert_int_equal(tm_histogram_percentile(histogram, 1000), values[count - 1]);
        free(histogram);
    }
}

static void the_least_and_the_greatest_value_fit(TM_UNUSED void **state) {
    tm_histogram *histogram = TM_NEW(tm_histogram);
    tm_histogram_add(histogram, 0);
    tm_histogram_add(histogram, INT64_MAX);
    assert_int_equal(tm_histogram_percentile(histogram, 500), 0);
    assert_int_equal(tm_histogram_percentile(histogram, 501), INT64_MAX);
    free(histogram);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_percentile_is_never_low_and_at_most_a_hundredth_high),
        cmocka_unit_test(the_least_and_the_greatest_value_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
