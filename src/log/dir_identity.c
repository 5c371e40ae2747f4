/* The two properties files of a data directory: whose it is, and how its broker last stopped. */
#include <inttypes.h>

#include "log/dir_state.h"
#include "log/formats.h"

#define IDENTITY_FILE "meta.properties"
#define STOP_FILE "clean-shutdown"
#define FORMAT_KEY "tidemark.format.version"

enum { FORMAT_VERSION = 1 };

/* The value on the line "key=value", with its newline; null if there is none. */
static tm_str find_value(const tm_buf *file, const char *key) {
    size_t key_size = strlen(key);
    for (tm_str rest = {(const char *)file->data, file->size}; rest.size > 0;) {
        const char *newline = memchr(rest.data, '\n', rest.size);
        if (newline == NULL) break;
        size_t size = (size_t)(newline - rest.data) + 1;
        if (size > key_size && memcmp(rest.data, key, key_size) == 0 &&
            rest.data[key_size] == '=') {
            return (tm_str){rest.data + key_size + 1, size - key_size - 1};
        }
        rest = (tm_str){newline + 1, rest.size - size};
    }
    return (tm_str){0};
}

static int64_t find_number(const tm_buf *file, const char *key) {
    tm_str value = find_value(file, key);
    int64_t number = 0;
    return log_take_number(&value, '\n', &number) ? number : -1;
}

static tm_rc check_identity(log_dir *dir, const tm_buf *file, tm_error *err) {
    int64_t format = find_number(file, FORMAT_KEY), node_id = find_number(file, "node.id");
    tm_str cluster = find_value(file, "cluster.id");
    if (find_value(file, FORMAT_KEY).data == NULL) {
        tm_fail(err, TM_UNSUPPORTED,
                "its " IDENTITY_FILE " has no " FORMAT_KEY ", so it is Apache Kafka's or damaged");
        return tm_hint(err, "Give tidemark a directory of its own in log.dirs. "
                            "`tidemark log import` copies Kafka's partitions.");
    }
    if (format > FORMAT_VERSION) {
        tm_fail(err, TM_UNSUPPORTED,
                "it has format version %" PRId64 ", and this build reads up to %d", format,
                FORMAT_VERSION);
        return tm_hint(err, "Run the newer tidemark that wrote it.");
    }
    if (format < 1 || node_id < 0 ||
        (cluster.data != NULL &&
         !tm_uuid_parse((tm_str){cluster.data, cluster.size - 1}, &dir->cluster_id))) {
        return tm_fail(err, TM_CORRUPT,
                       "its " IDENTITY_FILE " has a bad version, node.id or cluster.id");
    }
    if (node_id == dir->node_id) return TM_OK;
    tm_fail(err, TM_INVALID, "it belongs to node %" PRId64 ", but node.id is %d", node_id,
            dir->node_id);
    return tm_hint(err, "Correct node.id, or give this node its own directory in log.dirs.");
}

tm_rc log_dir_read_identity(log_dir *dir, tm_error *err) {
    tm_buf file = {0};
    tm_rc rc = log_folder_read(&dir->folder, IDENTITY_FILE, &file, err);
    if (rc == TM_OK) rc = check_identity(dir, &file, err);
    tm_buf_free(&file);
    return rc;
}

tm_rc log_dir_replace(log_dir *dir, const char *name, const tm_buf *text, tm_error *err) {
    if (dir->sync_failed)
        return tm_fail(err, TM_SYNC_FAILED, "a sync of \"%s\" has failed", dir->folder.path);
    tm_rc rc = log_folder_replace(&dir->folder, name, tm_buf_bytes(text), err);
    if (rc == TM_NO_SPACE) {
        log_dir_check_space(dir); /* This is what the ballast is for. */
        rc = log_folder_replace(&dir->folder, name, tm_buf_bytes(text), err);
    }
    dir->sync_failed = rc == TM_SYNC_FAILED;
    return rc;
}

tm_rc log_dir_write_identity(log_dir *dir, tm_uuid cluster_id, tm_error *err) {
    tm_buf text = {0};
    tm_buf_format(&text, "version=1\nnode.id=%d\n", dir->node_id);
    if (!tm_uuid_is_zero(cluster_id))
        tm_buf_format(&text, "cluster.id=%s\n", tm_uuid_format(cluster_id).text);
    tm_buf_format(&text, FORMAT_KEY "=%d\n", FORMAT_VERSION);
    tm_rc rc = log_dir_replace(dir, IDENTITY_FILE, &text, err);
    tm_buf_free(&text);
    if (rc == TM_OK) dir->cluster_id = cluster_id;
    return rc;
}

tm_uuid log_dir_cluster_id(log_dir *dir) {
    pthread_mutex_lock(&dir->mutex);
    tm_uuid id = dir->cluster_id;
    pthread_mutex_unlock(&dir->mutex);
    return id;
}

tm_rc log_dir_set_cluster_id(log_dir *dir, tm_uuid id, tm_error *err) {
    tm_rc rc = TM_OK;
    pthread_mutex_lock(&dir->mutex);
    if (tm_uuid_is_zero(dir->cluster_id)) {
        rc = log_dir_write_identity(dir, id, err);
    } else if (!tm_uuid_equal(dir->cluster_id, id)) {
        tm_fail(err, TM_INVALID, "data directory \"%s\" belongs to cluster %s, not to cluster %s",
                dir->folder.path, tm_uuid_format(dir->cluster_id).text, tm_uuid_format(id).text);
        rc = tm_hint(err, "Check controller.quorum.voters and log.dirs.");
    }
    pthread_mutex_unlock(&dir->mutex);
    return rc;
}

tm_rc log_dir_take_stop_record(log_dir *dir, tm_error *err) {
    tm_buf file = {0};
    tm_rc rc = log_folder_read(&dir->folder, STOP_FILE, &file, err);
    if (rc == TM_OK && find_number(&file, "version") == LOG_STOP_VERSION &&
        find_number(&file, "other.directories") == dir->other_dirs) {
        dir->clean_epoch = find_number(&file, "broker.epoch");
        dir->stopped_cleanly = tm_str_is(find_value(&file, "reason"), "stop\n");
    }
    tm_buf_free(&file);
    if (rc != TM_OK && rc != TM_NOT_FOUND) return rc;
    if (rc == TM_OK) TM_TRY(log_folder_remove(&dir->folder, STOP_FILE, err));
    /* Even if it is gone: the run that removed it may have died before its sync. */
    return log_folder_sync(&dir->folder, err);
}

static tm_rc record(log_dir *dir, const char *reason, int64_t broker_epoch, tm_error *err) {
    tm_buf text = {0};
    tm_buf_format(&text, "version=%d\nreason=%s\nbroker.epoch=%" PRId64 "\nother.directories=%d\n",
                  LOG_STOP_VERSION, reason, broker_epoch, dir->other_dirs);
    pthread_mutex_lock(&dir->mutex);
    tm_rc rc = log_dir_replace(dir, STOP_FILE, &text, err);
    pthread_mutex_unlock(&dir->mutex);
    tm_buf_free(&text);
    return rc;
}

tm_rc log_dir_record_stop(log_dir *dir, int64_t broker_epoch, tm_error *err) {
    return record(dir, "stop", broker_epoch, err);
}

tm_rc log_dir_record_flush_mode(log_dir *dir, int64_t broker_epoch, tm_error *err) {
    return record(dir, "flush.before.ack", broker_epoch, err);
}

void log_dir_withdraw_record(log_dir *dir) {
    log_folder_discard(&dir->folder, STOP_FILE);
}
