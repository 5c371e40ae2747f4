/* DescribeLogDirs: the size of each replica here, by data directory. */
#include "wire/gen/describe_log_dirs.h"

#include "node/usage.h"
#include "server/api/table.h"

/* Says for each replica whether the request names it. */
static bool *select_replicas(server_request *request, node_replica_sizes all) {
    const wire_describe_log_dirs_request *body = request->body;
    bool *wanted = TM_ARENA_NEW(&request->arena, bool, all.count);
    TM_EACH (each, wanted, all.count) *each = body->topics_count < 0;
    TM_EACH (topic, body->topics, all.count > 0 ? body->topics_count : 0) {
        TM_EACH (index, topic->partitions, topic->partitions_count) {
            const node_replica_size *found =
                bsearch(&(node_replica_size){topic->topic, *index}, all.items, all.count,
                        sizeof *all.items, node_compare_replicas);
            if (found != NULL) wanted[found - all.items] = true;
        }
    }
    return wanted;
}

static void list_replicas(tm_arena *arena, node_replica_sizes all, const bool *wanted,
                          const char *directory, wire_describe_log_dirs_result *out) {
    TM_VEC(const node_replica_size *) here = {0};
    TM_EACH (replica, all.items, all.count) {
        if (wanted[replica - all.items] && strcmp(replica->directory, directory) == 0)
            TM_VEC_PUSH(&here, replica);
    }
    out->topics = WIRE_NEW(arena, wire_describe_log_dirs_topic, here.count);
    wire_describe_log_dirs_partition *next =
        WIRE_NEW(arena, wire_describe_log_dirs_partition, here.count);
    wire_describe_log_dirs_topic *topic = NULL;
    TM_EACH (replica, here.items, here.count) {
        if (topic == NULL || !tm_str_equal(topic->name, (*replica)->topic)) {
            topic = &out->topics[out->topics_count++];
            *topic = (wire_describe_log_dirs_topic){.name = (*replica)->topic, .partitions = next};
        }
        next->partition_index = (*replica)->partition;
        next->partition_size = (*replica)->bytes;
        next++;
        topic->partitions_count++;
    }
    TM_VEC_FREE(&here);
}

static tm_str absolute_path(tm_arena *arena, const char *path) {
    char *resolved = path[0] != '/' ? realpath(path, NULL) : NULL;
    tm_str text = tm_arena_str(arena, tm_str_of(resolved != NULL ? resolved : path));
    free(resolved);
    return text;
}

void api_describe_log_dirs(server_request *request) {
    tm_arena *arena = &request->arena;
    size_t count = request->lane->config->log_dir_count;
    node_replica_sizes all = node_measure_replicas(request->lane->node, arena);
    const node_disk_usage *disks = node_measure_disks(request->lane->node, arena);
    const bool *wanted = select_replicas(request, all);
    wire_describe_log_dirs_response response = {
        .results = WIRE_NEW(arena, wire_describe_log_dirs_result, count)};
    TM_EACH (disk, disks, count) {
        wire_describe_log_dirs_result *result = &response.results[response.results_count++];
        result->log_dir = absolute_path(arena, disk->path);
        result->total_bytes = disk->space.total_bytes;
        result->usable_bytes = disk->space.free_bytes;
        if (disk->space.total_bytes < 0) {
            result->error_code = WIRE_KAFKA_STORAGE_ERROR;
        } else {
            list_replicas(arena, all, wanted, disk->path, result);
        }
    }
    server_respond(request, &response);
}
