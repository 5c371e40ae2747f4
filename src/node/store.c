#include "node/store.h"

#include "node/checkpoint.h"
#include "node/cleaner.h"
#include "node/control.h"
#include "node/dir_choice.h"
#include "node/keeper.h"
#include "node/partition_role.h"
#include "node/write_behind.h"

struct node_store {
    node *node;
    log_dir *dirs[CONFIG_LOG_DIRS_MAX];
    dir_choice choice;
    bool full[CONFIG_LOG_DIRS_MAX], has_unsynced_deletion[CONFIG_LOG_DIRS_MAX];
    size_t dir_count;
    tm_uuid cluster_id;
    int64_t broker_epoch; /* The last one through which nothing has been lost, if any. */
    node_checkpoint *checkpoint;
    node_write_behind *write_behind;
    node_cleaner *cleaner;
    TM_VEC(node_partition *) closed; /* Deleted, but perhaps still referred to. */
    bool trash_due, emptying_trash;
    tm_job empty_trash;
};

static tm_rc open_dir(node_store *store, tm_fs *fs, const char *path, tm_error *err) {
    const config_server *config = store->node->config;
    log_dir_options options = {fs, path, config->node_id, config->log_disk_reserve_bytes,
                               (int32_t)config->log_dir_count - 1};
    TM_TRY(log_dir_open(&options, &store->dirs[store->dir_count], err));
    tm_uuid id = log_dir_cluster_id(store->dirs[store->dir_count++]);
    if (tm_uuid_is_zero(store->cluster_id)) store->cluster_id = id;
    if (tm_uuid_is_zero(id) || tm_uuid_equal(id, store->cluster_id)) return TM_OK;
    return tm_fail(
        err, TM_INVALID,
        "data directory \"%s\" belongs to cluster %s, but another of log.dirs to cluster %s", path,
        tm_uuid_format(id).text, tm_uuid_format(store->cluster_id).text);
}

tm_rc store_open(node *n, tm_fs *fs, node_store **out, tm_error *err) {
    node_store *store = TM_NEW(node_store);
    *store = (node_store){.node = n, .broker_epoch = META_NO_EPOCH, .trash_due = true};
    store->checkpoint = checkpoint_new(n);
    store->write_behind = write_behind_new(n);
    store->cleaner = cleaner_new(n);
    TM_EACH (path, n->config->log_dirs, n->config->log_dir_count) {
        if (open_dir(store, fs, *path, err) == TM_OK) continue;
        store_close(store);
        return err->code;
    }
    *out = store;
    return TM_OK;
}

void store_close(node_store *store) {
    node *n = store->node;
    tm_loop_cancel(n->keeper_loop, &store->empty_trash.completion);
    checkpoint_free(store->checkpoint);
    write_behind_free(store->write_behind);
    cleaner_free(store->cleaner);
    NODE_EACH_PARTITION (p, n) {
        HASH_DEL(n->partitions, p);
        partition_free(p);
    }
    TM_EACH (p, store->closed.items, store->closed.count) partition_free(*p);
    TM_EACH (dir, store->dirs, store->dir_count) log_dir_close(*dir);
    TM_VEC_FREE(&store->closed);
    free(store);
}

tm_uuid store_cluster_id(const node_store *store) {
    return store->cluster_id;
}

static node_partition *add(node_store *store, size_t dir, log_name name, log_partition *log,
                           int64_t high_watermark) {
    node *n = store->node;
    node_partition *p = partition_new(n, store->dirs[dir], name, log, high_watermark);
    pthread_mutex_lock(&n->mutex);
    HASH_ADD(hh, n->partitions, key, sizeof p->key, p);
    pthread_mutex_unlock(&n->mutex);
    return p;
}

static tm_rc recover_dir(node_store *store, size_t dir, tm_error *err) {
    node *n = store->node;
    log_config config = partition_log_config(n, &n->config->topic_defaults);
    size_t count = 0;
    const log_dir_entry *found = log_dir_found(store->dirs[dir], &count);
    TM_EACH (entry, found, count) {
        const node_partition *twin =
            node_find_partition(n, (partition_key){entry->name.topic_id, entry->name.partition});
        if (twin != NULL) {
            tm_fail(err, TM_INVALID, "partition %s-%d is in both \"%s\" and \"%s\"",
                    entry->name.topic, entry->name.partition, log_dir_path(twin->dir),
                    log_dir_path(store->dirs[dir]));
            return tm_hint(err, "Move one of the two out of log.dirs.");
        }
        log_partition *log = NULL;
        TM_TRY(log_dir_open_log(store->dirs[dir], entry, &config, tm_loop_wall_ms(n->keeper_loop),
                                &log, err));
        add(store, dir, entry->name, log, entry->high_watermark);
    }
    int64_t epoch = log_dir_clean_epoch(store->dirs[dir]);
    store->broker_epoch = dir == 0 || epoch == store->broker_epoch ? epoch : META_NO_EPOCH;
    return TM_OK;
}

static tm_rc recover(node_store *store, tm_error *err) {
    for (size_t dir = 0; dir < store->dir_count; dir++) TM_TRY(recover_dir(store, dir, err));
    /* A crash under log.flush.before.ack counts as clean, but may have left unsynced records. */
    return store->broker_epoch != META_NO_EPOCH ? checkpoint_flush_all(store->node, err) : TM_OK;
}

void store_recover(node_store *store) {
    node *n = store->node;
    tm_error err;
    if (recover(store, &err) != TM_OK) {
        node_fail(n, &err);
        return;
    }
    if (n->partitions != NULL) {
        TM_LOG_INFO(
            "opened the logs", TM_I64("partitions", HASH_COUNT(n->partitions)),
            TM_STR("last_stop", store->broker_epoch != META_NO_EPOCH ? "clean" : "unclean"));
    }
    CONTROL_TELL(n, clean_epoch, store->broker_epoch);
    CONTROL_TELL(n, recovered, true);
}

typedef tm_rc record_function(log_dir *dir, int64_t broker_epoch, tm_error *err);

static tm_rc sync_and_record(node_store *store, record_function *record, tm_error *err) {
    TM_TRY(checkpoint_flush_all(store->node, err));
    TM_EACH (dir, store->dirs, store->dir_count) {
        TM_TRY(checkpoint_write(store->checkpoint, *dir, err));
        if (store->broker_epoch != META_NO_EPOCH) TM_TRY(record(*dir, store->broker_epoch, err));
    }
    return TM_OK;
}

/* Without the record, the next start only counts as unclean. */
static bool survives(node_store *store, tm_rc rc, const tm_error *err) {
    bool is_short = rc == TM_NO_SPACE || rc == TM_LIMIT; /* Of space, or of descriptors. */
    if (is_short)
        TM_LOG_WARN("could not record that the logs are synced", TM_STR("cause", err->message));
    if (rc == TM_OK || is_short) return true;
    node_fail(store->node, err);
    return false;
}

bool store_begin_epoch(node_store *store, tm_uuid cluster_id, int64_t broker_epoch) {
    tm_error err;
    store->broker_epoch = broker_epoch;
    TM_EACH (dir, store->dirs, store->dir_count) {
        if (log_dir_set_cluster_id(*dir, cluster_id, &err) == TM_OK) continue;
        node_fail(store->node, &err);
        return false;
    }
    return !store->node->config->log_flush_before_ack ||
           survives(store, sync_and_record(store, log_dir_record_flush_mode, &err), &err);
}

void store_disown_logs(node_store *store) {
    TM_EACH (dir, store->dirs, store->dir_count) log_dir_withdraw_record(*dir);
}

bool store_finish(node_store *store) {
    tm_error err;
    if (!cleaner_stop(store->cleaner)) return false;
    if (checkpoint_is_running(store->checkpoint) || store->node->failed) return false;
    return survives(store, sync_and_record(store, log_dir_record_stop, &err), &err);
}

bool store_has_space(node_store *store) {
    bool has_space = true;
    for (size_t dir = 0; dir < store->dir_count; dir++) {
        bool full = !log_dir_check_space(store->dirs[dir]);
        const char *path = log_dir_path(store->dirs[dir]);
        if (full && !store->full[dir])
            TM_LOG_ERROR("the disk is full; refusing records", TM_STR("directory", path));
        if (!full && store->full[dir])
            TM_LOG_INFO("the disk has space again", TM_STR("directory", path));
        store->full[dir] = full;
        has_space &= !full;
    }
    return has_space;
}

static void empty_trash(void *context) {
    node_store *store = context;
    TM_EACH (dir, store->dirs, store->dir_count) {
        tm_error err;
        tm_rc rc = log_dir_empty_trash(*dir, &err);
        if (rc == TM_SYNC_FAILED) {
            node_fail(store->node, &err);
        } else if (rc != TM_OK) {
            TM_LOG_WARN("could not remove a deleted partition's files",
                        TM_STR("cause", err.message));
        }
    }
}

static void trash_emptied(void *context) {
    node_store *store = context;
    store->emptying_trash = false;
    keeper_check_space(store->node->keeper);
}

static void start_emptying_trash(node_store *store) {
    if (!store->trash_due || store->emptying_trash) return;
    store->trash_due = false;
    store->emptying_trash = true;
    store->empty_trash = (tm_job){.work = empty_trash, .done = trash_emptied, .context = store};
    tm_loop_offload(store->node->keeper_loop, &store->empty_trash);
}

void store_tick(node_store *store) {
    size_t kept = 0;
    TM_EACH (p, store->closed.items, store->closed.count) {
        if ((*p)->references == 0) {
            partition_free(*p);
        } else {
            store->closed.items[kept++] = *p;
        }
    }
    store->closed.count = kept;
    start_emptying_trash(store);
    write_behind_tick(store->write_behind);
    /* Until it has registered, the node must not forget which logs it should have. */
    if (keeper_get_view(store->node->keeper)->broker_epoch != META_NO_EPOCH)
        checkpoint_start_if_due(store->checkpoint, store->dirs, store->dir_count);
}

/* A partition may return to another directory, and a power cut must not then leave it in both. */
static tm_rc sync_deletions_elsewhere(node_store *store, size_t chosen, tm_error *err) {
    for (size_t dir = 0; dir < store->dir_count; dir++) {
        if (dir == chosen || !store->has_unsynced_deletion[dir]) continue;
        TM_TRY(log_dir_sync_deletions(store->dirs[dir], err));
        store->has_unsynced_deletion[dir] = false;
    }
    return TM_OK;
}

node_partition *store_create_partition(node_store *store, log_name name,
                                       const config_topic *config) {
    node *n = store->node;
    size_t emptiest =
        dir_choice_next(&store->choice, n, store->dirs, store->full, store->dir_count);
    log_config settings = partition_log_config(store->node, config);
    log_partition *log = NULL;
    tm_error err;
    tm_rc rc = sync_deletions_elsewhere(store, emptiest, &err);
    if (rc == TM_OK)
        rc = log_dir_create_log(store->dirs[emptiest], name, &settings,
                                tm_loop_wall_ms(n->keeper_loop), &log, &err);
    if (rc == TM_OK) return add(store, emptiest, name, log, 0);
    TM_LOG_ERROR("could not create a partition", TM_STR("topic", name.topic),
                 TM_I64("partition", name.partition), TM_STR("cause", err.message));
    if (rc == TM_SYNC_FAILED) node_fail(n, &err);
    return NULL;
}

bool store_delete_partition(node_store *store, node_partition *p) {
    node *n = store->node;
    tm_error err;
    partition_make_idle(p);
    partition_lock(p);
    log_close(p->log);
    p->log = NULL;
    partition_announce(p, NODE_ROLE_CHANGED);
    partition_unlock(p);
    if (log_dir_delete_log(p->dir, partition_name(p), &err) != TM_OK) {
        TM_LOG_ERROR("could not delete a partition", PARTITION_FIELDS(p),
                     TM_STR("cause", err.message));
        return false;
    }
    TM_LOG_INFO("deleted a partition", PARTITION_FIELDS(p));
    pthread_mutex_lock(&n->mutex);
    HASH_DEL(n->partitions, p);
    pthread_mutex_unlock(&n->mutex);
    p->closed = true;
    n->partitions_closed++;
    node_raise_flag(&n->checkpoint_wanted);
    for (size_t dir = 0; dir < store->dir_count; dir++)
        store->has_unsynced_deletion[dir] |= store->dirs[dir] == p->dir;
    TM_VEC_PUSH(&store->closed, p);
    store->trash_due = true;
    return true;
}
