/* Images, their differences and their records. */
#include <stdio.h>

#include "meta/diff.h"
#include "meta/record.h"
#include "meta/topic_name.h"
#include "support/controller_rig.h"
#include "support/test.h"

enum { NAMES = 24, PARTITIONS = 6 };

/* What an image should hold: for each name, an id and each partition's epoch. */
typedef struct {
    struct {
        tm_uuid id;
        int32_t count, epochs[PARTITIONS];
    } topics[NAMES];
} model;

static tm_str name_of(int number, char text[static 16]) {
    (void)snprintf(text, 16, "t%02d", number % 100);
    return tm_str_of(text);
}

static meta_partition state_at(int32_t epoch) {
    return (meta_partition){.leader = 2,
                            .leader_epoch = 7,
                            .partition_epoch = epoch,
                            .isr = 2,
                            .elr = 4,
                            .quorum = 2,
                            .awaited = 3,
                            .replica_count = 3,
                            .replicas = {{1, 0}, {2, INT64_MAX}, {3, 5}}};
}

static void change_at_random(meta_image *draft, model *m, rng *r) {
    int number = (int)rng_range(r, 0, NAMES - 1);
    char text[16];
    tm_str name = name_of(number, text);
    const meta_topic *old = meta_image_topic(draft, name);
    __typeof__(m->topics[0]) *expected = &m->topics[number];
    if (old != NULL && rng_percent(r, 25)) {
        meta_image_remove_topic(draft, old);
        memset(expected, 0, sizeof *expected);
        return;
    }
    if (old == NULL) expected->id = tm_uuid_from_random(rng_next(r), 1);
    config_pair config = {tm_str_of("segment.ms"), tm_str_of("5")};
    meta_topic *topic =
        old != NULL ? meta_topic_edit(old) : meta_topic_new(expected->id, name, &config, 1, 9);
    int32_t index = (int32_t)rng_range(r, 0, tm_min(expected->count, PARTITIONS - 1));
    expected->count += index == expected->count;
    meta_partition next = state_at(++expected->epochs[index]);
    meta_topic_put_partition(topic, index, &next);
    meta_image_put_topic(draft, topic);
}

static void assert_holds(const meta_image *image, const model *m) {
    const meta_topic *previous = NULL;
    int32_t partitions = 0;
    for (int number = 0; number < NAMES; number++) {
        char text[16];
        const meta_topic *topic = meta_image_topic(image, name_of(number, text));
        assert_int_equal(topic != NULL ? topic->partition_count : 0, m->topics[number].count);
        if (topic == NULL) continue;
        assert_ptr_equal(meta_image_topic_by_id(image, m->topics[number].id), topic);
        assert_ptr_equal(meta_image_next_topic(image, previous), topic);
        assert_string_equal(topic->configs[0].value.data, "5");
        for (int32_t index = 0; index < topic->partition_count; index++) {
            assert_int_equal(meta_topic_partition(topic, index)->partition_epoch,
                             m->topics[number].epochs[index]);
        }
        partitions += topic->partition_count;
        previous = topic;
    }
    assert_null(meta_image_next_topic(image, previous));
    assert_int_equal(image->partition_count, partitions);
    assert_int_equal(image->replica_count, 3 * partitions);
}

static int32_t expected_differences(const model *a, const model *b) {
    int32_t count = 0;
    for (int number = 0; number < NAMES; number++) {
        int32_t was = a->topics[number].count, is = b->topics[number].count;
        if (!tm_uuid_equal(a->topics[number].id, b->topics[number].id)) {
            count += (was > 0) + was + (is > 0) + is;
            continue;
        }
        count += was != is;
        for (int index = 0; index < PARTITIONS; index++)
            count += a->topics[number].epochs[index] != b->topics[number].epochs[index];
    }
    return count;
}

static const meta_image *applied(const meta_image *image, tm_buf *record) {
    const meta_image *next = NULL;
    tm_error err;
    assert_int_equal(meta_record_apply(image, tm_buf_bytes(record), &next, &err), TM_OK);
    tm_buf_free(record);
    return next;
}

TEST(edits_diffs_entries_and_snapshots_agree_with_a_model) {
    for (uint64_t seed = 1; seed <= 20; seed++) {
        rng r = {seed};
        model before = {0};
        const meta_image *image = meta_image_empty();
        for (int round = 1; round <= 50; round++) {
            model after = before;
            meta_image *draft = meta_image_edit(image);
            for (int64_t n = rng_range(&r, 0, 12); n > 0; n--) change_at_random(draft, &after, &r);
            assert_holds(draft, &after);
            assert_holds(image, &before);
            int32_t differences = expected_differences(&before, &after);
            assert_int_equal(rig_differences(image, draft), differences);

            tm_buf record = {0};
            assert_int_equal(meta_entry_write(image, draft, &record), differences > 0);
            const meta_image *next = applied(image, &record);
            meta_snapshot_write(next, &record);
            const meta_image *restored = applied(image, &record);
            assert_holds(next, &after);
            assert_holds(restored, &after);
            assert_int_equal(rig_differences(restored, draft), 0);
            assert_int_equal(restored->index, round);
            assert_int_equal(restored->hash, next->hash);
            assert_int_not_equal(next->hash, image->hash);

            meta_image_unref(image);
            meta_image_unref(draft);
            image = meta_image_ref(rng_percent(&r, 20) ? restored : next);
            meta_image_unref(next);
            meta_image_unref(restored);
            before = after;
        }
        meta_image_unref(image);
    }
}

static tm_buf sample_entry(const meta_image *empty) {
    meta_image *draft = meta_image_edit(empty);
    meta_listener listeners[] = {{"A", "a.example", 1}, {"B", "::1", 65535}};
    meta_image_put_broker(draft, &(meta_broker){.id = 2,
                                                .epoch = 11,
                                                .loss_epoch = 4,
                                                .stopping = true,
                                                .rack = "east",
                                                .listeners = listeners,
                                                .listener_count = 2,
                                                .replication_listener = 1,
                                                .process = tm_uuid_from_random(5, 6),
                                                .attempt = 3,
                                                .fenced_index = 12,
                                                .session_timeout_ms = 9000});
    meta_image_set_dedicated_controllers(draft, (int32_t[]){7, 8}, 2);
    draft->next_producer_id = 3000;
    draft->cluster_id = tm_uuid_from_random(1, 2);
    meta_topic *topic = meta_topic_new(tm_uuid_from_random(3, 4), tm_str_of("a.b"), NULL, 0, -9);
    topic->created_index = 1;
    meta_partition partition = state_at(1);
    meta_topic_put_partition(topic, 0, &partition);
    meta_image_put_topic(draft, topic);
    tm_buf entry = {0};
    meta_entry_write(empty, draft, &entry);
    meta_image_unref(draft);
    return entry;
}

TEST(a_record_keeps_every_field) {
    const meta_image *empty = meta_image_empty();
    tm_buf entry = sample_entry(empty);
    const meta_image *image = applied(empty, &entry);
    const meta_broker *broker = meta_image_broker(image, 2);
    assert_true(broker->epoch == 11 && broker->loss_epoch == 4 && broker->fenced_index == 12);
    assert_true(!broker->fenced && broker->stopping && !broker->storage_full);
    assert_true(broker->attempt == 3 && broker->session_timeout_ms == 9000);
    assert_true(tm_uuid_equal(broker->process, tm_uuid_from_random(5, 6)));
    assert_string_equal(broker->rack, "east");
    assert_string_equal(broker->listeners[broker->replication_listener].host, "::1");
    assert_int_equal(meta_broker_listener(broker, "B")->port, 65535);
    assert_true(image->dedicated_controller_count == 2 && image->dedicated_controllers[1] == 8);
    assert_int_equal(image->next_producer_id, 3000);
    assert_true(tm_uuid_equal(image->cluster_id, tm_uuid_from_random(1, 2)));
    assert_null(meta_image_topic(image, tm_str_of("a_b")));
    const meta_topic *topic = meta_image_colliding_topic(image, tm_str_of("a_b"));
    assert_true(topic->creator == -9 && topic->created_index == 1);
    const meta_partition *p = meta_topic_partition(topic, 0);
    assert_true(p->leader == 2 && p->leader_epoch == 7 && p->isr == 2 && p->elr == 4);
    assert_true(p->quorum == 2 && p->awaited == 3 && p->replicas[1].stamp == INT64_MAX);
    meta_image_unref(image);
    meta_image_unref(empty);
}

TEST(an_entry_applies_only_to_the_image_that_it_was_written_for) {
    const meta_image *empty = meta_image_empty(), *out = NULL;
    tm_buf entry = sample_entry(empty);
    tm_error err;
    meta_image *other = meta_image_edit(empty);
    other->hash = 1;
    assert_int_equal(meta_record_apply(other, tm_buf_bytes(&entry), &out, &err), TM_CORRUPT);
    other->hash = 0;
    other->index = 1;
    assert_int_equal(meta_record_apply(other, tm_buf_bytes(&entry), &out, &err), TM_CORRUPT);
    entry.data[1] = 1;
    assert_int_equal(meta_record_apply(empty, tm_buf_bytes(&entry), &out, &err), TM_UNSUPPORTED);
    assert_non_null(strstr(err.hint, "upgrade"));
    assert_null(out);
    tm_buf_free(&entry);
    meta_image_unref(other);
    meta_image_unref(empty);
}

TEST(a_damaged_record_is_refused_or_changes_the_hash) {
    const meta_image *empty = meta_image_empty(), *good = NULL, *out = NULL;
    tm_buf entry = sample_entry(empty);
    tm_error err;
    assert_int_equal(meta_record_apply(empty, tm_buf_bytes(&entry), &good, &err), TM_OK);
    for (size_t at = 0; at < entry.size; at++) {
        assert_int_not_equal(meta_record_apply(empty, (tm_bytes){entry.data, at}, &out, &err),
                             TM_OK);
        for (int bit = 0; bit < 8; bit++) {
            entry.data[at] ^= 1 << bit;
            if (meta_record_apply(empty, tm_buf_bytes(&entry), &out, &err) == TM_OK) {
                assert_int_not_equal(out->hash, good->hash);
                meta_image_unref(out);
            }
            entry.data[at] ^= 1 << bit;
        }
    }
    tm_buf_free(&entry);
    meta_image_unref(good);
    meta_image_unref(empty);
}

TEST(a_record_whose_counters_cannot_go_on_is_refused) {
    for (int field = 0; field < 4; field++) {
        meta_image *draft = meta_image_edit(&(meta_image){0});
        meta_partition partition = state_at(field == 0 ? INT32_MAX : 1);
        if (field == 1) partition.leader_epoch = -2;
        if (field == 2) draft->index = INT64_MAX;
        if (field == 3) draft->next_producer_id = INT64_MAX;
        meta_topic *topic = meta_topic_new((tm_uuid){{1}}, tm_str_of("t"), NULL, 0, 9);
        meta_topic_put_partition(topic, 0, &partition);
        meta_image_put_topic(draft, topic);
        tm_buf snapshot = {0};
        const meta_image *out = NULL;
        tm_error err;
        meta_snapshot_write(draft, &snapshot);
        assert_int_equal(meta_record_apply(draft, tm_buf_bytes(&snapshot), &out, &err), TM_CORRUPT);
        tm_buf_free(&snapshot);
        meta_image_unref(draft);
    }
}

TEST(a_topic_name_cannot_leave_its_directory) {
    tm_error err;
    const char *bad[] = {"", ".", "..", "../x", "a/b", "a b", "a\nb", "\xc3\xa9"};
    TM_EACH (name, bad, TM_COUNT(bad)) {
        assert_int_equal(meta_topic_name_check(tm_str_of(*name), &err), TM_INVALID);
        assert_null(strchr(err.message, '\n'));
    }
    char text[META_TOPIC_NAME_MAX + 1];
    memset(text, '.', sizeof text);
    assert_int_equal(meta_topic_name_check((tm_str){text, sizeof text - 1}, &err), TM_OK);
    assert_int_equal(meta_topic_name_check((tm_str){text, sizeof text}, &err), TM_INVALID);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edits_diffs_entries_and_snapshots_agree_with_a_model),
        cmocka_unit_test(a_record_keeps_every_field),
        cmocka_unit_test(an_entry_applies_only_to_the_image_that_it_was_written_for),
        cmocka_unit_test(a_damaged_record_is_refused_or_changes_the_hash),
        cmocka_unit_test(a_record_whose_counters_cannot_go_on_is_refused),
        cmocka_unit_test(a_topic_name_cannot_leave_its_directory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
