#include "admin/diagnosis.h"
#include "admin/report.h"
#include "admin/settings.h"
#include "admin/survey.h"
#include "admin/text.h"
#include "config/describe.h"

static json_t *summary_json(const wire_metadata_response_topic *topic) {
    int replication_factor = 0;
    int under_replicated = 0;
    int offline = 0;
    TM_EACH (partition, topic->partitions, topic->partitions_count) {
        replication_factor = (int)tm_max(replication_factor, partition->replica_nodes_count);
        under_replicated += partition->isr_nodes_count < partition->replica_nodes_count;
        offline += partition->leader_id < 0;
    }
    return json_pack("{so sb si si si si}", "name", admin_json_text(topic->name), "internal",
                     topic->is_internal, "partitions", topic->partitions_count,
                     "replication_factor", replication_factor, "under_replicated", under_replicated,
                     "offline", offline);
}

tm_rc admin_report_topics(admin_client *admin, bool with_internal, json_t **out, tm_error *err) {
    TM_TRY(admin_refresh(admin, NULL, -1, err));
    json_t *list = json_array();
    TM_EACH (topic, admin->metadata->topics, admin->metadata->topics_count) {
        if (with_internal || !topic->is_internal) json_array_append_new(list, summary_json(topic));
    }
    *out = json_pack("{so}", "topics", list);
    return TM_OK;
}

static const char *status_of(const admin_partition *partition) {
    switch (partition->status) {
    case ADMIN_PARTITION_SERVED:
        return partition->osr.count + partition->leaving.count > 0 ? "under-replicated" : "ok";
    case ADMIN_PARTITION_SILENT: return "leader-silent";
    case ADMIN_PARTITION_OFFLINE: return "offline";
    }
    TM_UNREACHABLE();
}

static json_t *ids_json(admin_ids list) {
    return admin_json_ids(list.ids, list.count);
}

static json_t *diagnosis_json(replica_diagnosis diagnosis, tm_arena *arena) {
    static const char *const causes[] = {[REPLICA_CATCHING_UP] = "catching-up",
                                         [REPLICA_TOO_SLOW] = "too-slow",
                                         [REPLICA_STALLED] = "stalled",
                                         [REPLICA_DOWN] = "down"};
    return json_pack("{ss so so ss}", "cause", causes[diagnosis.cause], "records_per_second",
                     admin_json_offset(diagnosis.records_per_second), "remaining_ms",
                     admin_json_offset(diagnosis.remaining_ms), "text",
                     admin_diagnosis_text(diagnosis, arena));
}

static json_t *partition_json(const admin_partition *partition, tm_arena *arena) {
    const char *trouble = admin_partition_trouble(partition, arena);
    json_t *ends = json_object();
    json_t *out_of_sync = json_object();
    for (int32_t i = 0; i < partition->replicas.count; i++) {
        const char *id = tm_arena_format(arena, "%d", partition->replicas.ids[i]).data;
        json_object_set_new(ends, id, admin_json_offset(partition->log_end_offsets[i]));
        if (partition->diagnoses[i].cause != REPLICA_NO_CAUSE)
            json_object_set_new(out_of_sync, id, diagnosis_json(partition->diagnoses[i], arena));
    }
    /* clang-format off */
    return json_pack("{si si si so so so so so so so so so so ss so s:s?}",
        "partition", partition->index,
        "leader", partition->leader,
        "leader_epoch", partition->leader_epoch,
        "replicas", ids_json(partition->replicas),
        "isr", ids_json(partition->isr),
        "osr", ids_json(partition->osr),
        "high_watermark", admin_json_offset(partition->high_watermark),
        "last_stable_offset", admin_json_offset(partition->last_stable_offset),
        "open_transactions", admin_json_offset(partition->open_transactions),
        "log_end_offsets", ends,
        "log_start_offset", admin_json_offset(partition->log_start_offset),
        "min_insync_replicas", admin_json_offset(partition->min_insync_replicas),
        "out_of_sync", out_of_sync,
        "status", status_of(partition),
        "awaited_brokers", ids_json(partition->awaited),
        "trouble", trouble != NULL ? trouble : admin_partition_leaving(partition, arena));
    /* clang-format on */
}

tm_rc admin_report_topic(admin_client *admin, const char *name, bool all_settings, json_t **out,
                         tm_error *err) {
    const wire_metadata_response_topic *topic = NULL;
    const admin_settings *settings = NULL;
    admin_survey survey;
    TM_TRY(admin_topic(admin, name, false, &topic, err));
    TM_TRY(admin_settings_read_if_allowed(admin, name, &settings, err));
    TM_TRY(admin_survey_topic(admin, name, &survey, err));
    json_t *shown = settings->error_code == WIRE_NONE ? json_object() : json_null();
    TM_EACH (setting, settings->configs, settings->configs_count) {
        if (!all_settings && setting->config_source != CONFIG_FROM_TOPIC) continue;
        json_object_set_new(shown, admin_printable(admin->arena, setting->name),
                            admin_json_text(setting->value));
    }
    json_t *partitions = json_array();
    TM_EACH (partition, survey.partitions, survey.count)
        json_array_append_new(partitions, partition_json(partition, admin->arena));
    *out = json_pack("{so ss so so}", "name", admin_json_text(survey.topic->name), "id",
                     tm_uuid_format(survey.topic->topic_id).text, "settings", shown, "partitions",
                     partitions);
    return TM_OK;
}

tm_rc admin_report_partition(admin_client *admin, const char *topic, int32_t index, json_t **out,
                             tm_error *err) {
    admin_survey survey;
    TM_TRY(admin_survey_partition(admin, topic, index, &survey, err));
    *out = partition_json(survey.partitions, admin->arena);
    return TM_OK;
}
