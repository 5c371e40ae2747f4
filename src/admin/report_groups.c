#include "admin/groups.h"
#include "admin/report.h"
#include "admin/text.h"

static int64_t lag_of(const admin_share *share) {
    if (share->committed < 0 || share->span.end < 0) return -1;
    return tm_max(share->span.end - share->committed, 0);
}

/* Unknown if the end of any partition with an offset is, since a part would pass for the whole. */
static int64_t total_lag(const admin_group *group) {
    int64_t total = -1;
    TM_EACH (share, group->shares, group->share_count) {
        if (share->committed < 0) continue;
        if (lag_of(share) < 0) return -1;
        total = tm_max(total, 0) + lag_of(share);
    }
    return total;
}

static json_t *summary_json(const admin_group *group) {
    /* clang-format off */
    return json_pack("{so ss so so so si si so}",
        "name", admin_json_text(group->name),
        "type", group->is_classic ? "classic" : "consumer",
        "protocol_type", admin_json_text(group->protocol_type),
        "state", admin_json_text(group->state),
        "assignor", admin_json_text(group->assignor),
        "coordinator", group->coordinator,
        "member_count", group->member_count,
        "lag", admin_json_offset(total_lag(group)));
    /* clang-format on */
}

tm_rc admin_report_groups(admin_client *admin, json_t **out, tm_error *err) {
    admin_groups groups;
    TM_TRY(admin_groups_read(admin, &groups, err));
    admin_groups_measure(admin, groups.items, groups.count);
    json_t *list = json_array();
    TM_EACH (group, groups.items, groups.count) json_array_append_new(list, summary_json(group));
    *out =
        json_pack("{so so}", "groups", list, "missing", admin_json_text(tm_str_of(groups.missing)));
    return TM_OK;
}

static json_t *member_json(const admin_member *member) {
    return json_pack("{so so so so si}", "id", admin_json_text(member->id), "instance_id",
                     admin_json_text(member->instance_id), "client_id",
                     admin_json_text(member->client_id), "host", admin_json_text(member->host),
                     "partition_count", member->partition_count);
}

static json_t *share_json(const admin_share *share) {
    /* clang-format off */
    return json_pack("{so si so so so so}",
        "topic", admin_json_text(share->span.topic),
        "partition", share->span.partition,
        "committed", admin_json_offset(share->committed),
        "high_watermark", admin_json_offset(share->span.end),
        "lag", admin_json_offset(lag_of(share)),
        "member", admin_json_text(share->member != NULL ? share->member->id : (tm_str){0}));
    /* clang-format on */
}

tm_rc admin_report_group(admin_client *admin, const char *name, json_t **out, tm_error *err) {
    admin_group group;
    TM_TRY(admin_group_read(admin, name, &group, err));
    if (!group.exists) return admin_no_such_group(admin, name, err);
    admin_groups_measure(admin, &group, 1);
    json_t *members = json_array();
    json_t *partitions = json_array();
    TM_EACH (member, group.members, group.member_count)
        json_array_append_new(members, member_json(member));
    TM_EACH (share, group.shares, group.share_count)
        json_array_append_new(partitions, share_json(share));
    *out = summary_json(&group);
    json_object_set_new(*out, "members", members);
    json_object_set_new(*out, "partitions", partitions);
    return TM_OK;
}
