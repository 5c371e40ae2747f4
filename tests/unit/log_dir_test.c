/* A data directory: its owner, its checkpoint, how it last stopped, and its reserve of space. */
#include "base/logger.h"
#include "log/dir.h"
#include "support/log_rig.h"

enum { NODE = 1, BROKER_EPOCH = 42, RESERVE_BYTES = 4096 };

typedef struct {
    memory_fs *disk;
    log_dir *dir;
    log_partition *log;
    log_name name;
    tm_error err;
} scene;

static tm_rc try_open(scene *s, int32_t node_id, log_dir **out) {
    log_dir_options options = {memory_fs_interface(s->disk), "/data", node_id, RESERVE_BYTES};
    return log_dir_open(&options, out, &s->err);
}

static void create_log(scene *s) {
    log_config config = log_config_default();
    assert_int_equal(log_dir_create_log(s->dir, s->name, &config, 0, &s->log, &s->err), TM_OK);
    assert_int_equal(log_add_marker(s->log, 0, &s->err), TM_OK);
    tm_buf batch = {0};
    rig_encode((rig_batch){RIG_RECORDS({1, 1, 1}, {2, 2, 2}, {3, 3, 3})}, &batch);
    assert_int_equal(log_append(s->log, batch.data, batch.size, 0, &s->err), TM_OK);
    tm_buf_free(&batch);
    assert_int_equal(log_flush_now(s->log, LOG_FLUSH_CHECKPOINT, &s->err), TM_OK);
}

/* One log of three records, checkpointed with a HW of 2. */
static scene begin(void) {
    tm_log_set_level(TM_LEVEL_OFF);
    scene s = {.disk = memory_fs_new(), .name = {"a.topic-1", tm_uuid_from_random(1, 2), 7}};
    assert_int_equal(try_open(&s, NODE, &s.dir), TM_OK);
    create_log(&s);
    assert_int_equal(log_dir_checkpoint(s.dir, &(log_dir_entry){s.name, 2, 3}, 1, &s.err), TM_OK);
    return s;
}

static void stop(scene *s) {
    log_close(s->log);
    log_dir_close(s->dir);
    s->log = NULL;
    s->dir = NULL;
}

static void end(scene *s) {
    stop(s);
    memory_fs_free(s->disk);
}

/* Returns the HW of the log that it finds, or -1 for none. */
static int64_t restart(scene *s, uint64_t power_seed) {
    stop(s);
    memory_fs_lose_power(s->disk, power_seed);
    assert_int_equal(try_open(s, NODE, &s->dir), TM_OK);
    size_t count = 0;
    const log_dir_entry *found = log_dir_found(s->dir, &count);
    if (count == 0) return -1;
    assert_int_equal(count, 1);
    assert_string_equal(found->name.topic, s->name.topic);
    assert_int_equal(found->name.partition, s->name.partition);
    log_config config = log_config_default();
    assert_int_equal(log_dir_open_log(s->dir, found, &config, 0, &s->log, &s->err), TM_OK);
    return found->high_watermark;
}

TEST(a_directory_has_one_process_one_node_and_one_cluster) {
    scene s = begin();
    log_dir *other = NULL;
    assert_int_equal(try_open(&s, NODE, &other), TM_BUSY);
    assert_int_equal(log_dir_set_cluster_id(s.dir, tm_uuid_from_random(5, 5), &s.err), TM_OK);
    stop(&s);
    assert_int_equal(try_open(&s, NODE + 1, &other), TM_INVALID);
    restart(&s, 0);
    assert_int_equal(log_dir_set_cluster_id(s.dir, tm_uuid_from_random(6, 6), &s.err), TM_INVALID);
    end(&s);
}

TEST(a_clean_stop_vouches_for_one_start_only) {
    scene s = begin();
    assert_int_equal(log_dir_record_stop(s.dir, BROKER_EPOCH, &s.err), TM_OK);
    assert_int_equal(restart(&s, 0), 2);
    assert_int_equal(log_dir_clean_epoch(s.dir), BROKER_EPOCH);
    assert_int_equal(restart(&s, 0), 2);
    assert_int_equal(log_dir_clean_epoch(s.dir), LOG_NO_BROKER_EPOCH);
    end(&s);
}

TEST(a_clean_stop_vouches_for_nothing_once_a_log_or_a_segment_is_gone) {
    const char *paths[] = {"/data/a.topic-1-7", "/data/a.topic-1-7/00000000000000000000.log"};
    for (size_t i = 0; i < TM_COUNT(paths); i++) {
        scene s = begin();
        tm_fs *fs = memory_fs_interface(s.disk);
        assert_int_equal(log_dir_record_stop(s.dir, BROKER_EPOCH, &s.err), TM_OK);
        stop(&s);
        assert_int_equal((i == 0 ? tm_fs_remove_tree : tm_fs_remove)(fs, paths[i], &s.err), TM_OK);
        assert_int_equal(tm_fs_sync_volume(fs, "/data", &s.err), TM_OK);
        restart(&s, 0);
        assert_int_equal(log_dir_clean_epoch(s.dir), LOG_NO_BROKER_EPOCH);
        end(&s);
    }
}

TEST(a_crash_at_any_step_of_a_checkpoint_leaves_the_old_or_the_new) {
    bool interrupted = true;
    for (int64_t step = 0; interrupted; step++) {
        for (uint64_t seed = 0; seed < 10; seed++) {
            scene s = begin();
            memory_fs_freeze_after(s.disk, step);
            tm_rc rc = log_dir_checkpoint(s.dir, &(log_dir_entry){s.name, 3, 3}, 1, &s.err);
            interrupted = memory_fs_is_frozen(s.disk);
            assert_in_range(restart(&s, seed), rc == TM_OK ? 3 : 2, 3);
            end(&s);
        }
    }
}

TEST(a_checkpoint_that_fails_its_crc_gives_no_high_watermark) {
    scene s = begin();
    assert_true(memory_fs_flip(s.disk, "/data/partition-checkpoint", 37, 1));
    assert_int_equal(restart(&s, 0), 0);
    end(&s);
}

TEST(a_topic_made_again_inherits_nothing) {
    scene s = begin();
    log_close(s.log);
    assert_int_equal(log_dir_delete_log(s.dir, s.name, &s.err), TM_OK);
    s.name.topic_id = tm_uuid_from_random(3, 4);
    create_log(&s);
    assert_int_equal(restart(&s, 0), 0);
    int64_t used = memory_fs_used_bytes(s.disk);
    assert_int_equal(log_dir_empty_trash(s.dir, &s.err), TM_OK);
    assert_true(memory_fs_used_bytes(s.disk) < used);
    assert_int_equal(restart(&s, 0), 0);
    assert_int_equal(log_end(s.log).offset, 3);
    end(&s);
}

TEST(no_name_escapes_the_directory) {
    scene s = begin();
    const char *topics[] = {"..", "../up", "a/b", "/abs", ""};
    log_config config = log_config_default();
    TM_EACH (topic, topics, TM_COUNT(topics)) {
        log_partition *log = NULL;
        log_name name = {*topic, s.name.topic_id};
        assert_int_equal(log_dir_create_log(s.dir, name, &config, 0, &log, &s.err), TM_INVALID);
        assert_int_equal(log_dir_delete_log(s.dir, name, &s.err), TM_INVALID);
    }
    end(&s);
}

TEST(a_disk_filled_by_another_still_takes_a_checkpoint_and_recovers) {
    scene s = begin();
    int64_t used = memory_fs_used_bytes(s.disk);
    memory_fs_set_capacity(s.disk, used);
    assert_int_equal(log_dir_checkpoint(s.dir, &(log_dir_entry){s.name, 3, 3}, 1, &s.err), TM_OK);
    assert_false(log_dir_admit(s.dir, 1));
    memory_fs_set_capacity(s.disk, used + RESERVE_BYTES + 100);
    assert_false(log_dir_check_space(s.dir));
    memory_fs_set_capacity(s.disk, used + 2 * RESERVE_BYTES);
    assert_true(log_dir_check_space(s.dir));
    assert_true(log_dir_admit(s.dir, 100));
    assert_false(log_dir_admit(s.dir, 2 * RESERVE_BYTES));
    end(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_directory_has_one_process_one_node_and_one_cluster),
        cmocka_unit_test(a_clean_stop_vouches_for_one_start_only),
        cmocka_unit_test(a_clean_stop_vouches_for_nothing_once_a_log_or_a_segment_is_gone),
        cmocka_unit_test(a_crash_at_any_step_of_a_checkpoint_leaves_the_old_or_the_new),
        cmocka_unit_test(a_checkpoint_that_fails_its_crc_gives_no_high_watermark),
        cmocka_unit_test(a_topic_made_again_inherits_nothing),
        cmocka_unit_test(no_name_escapes_the_directory),
        cmocka_unit_test(a_disk_filled_by_another_still_takes_a_checkpoint_and_recovers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
