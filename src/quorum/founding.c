#include "quorum/founding.h"

bool quorum_founding_equal(const quorum_founding *a, const quorum_founding *b) {
    return tm_uuid_equal(a->cluster_id, b->cluster_id) && a->member_count == b->member_count &&
           memcmp(a->members, b->members, (size_t)a->member_count * sizeof a->members[0]) == 0;
}

bool quorum_founding_includes(const quorum_founding *founding, raft_id member) {
    TM_EACH (founder, founding->members, founding->member_count) {
        if (*founder == member) return true;
    }
    return false;
}

wire_quorum_founding quorum_founding_to_wire(const quorum_founding *founding) {
    return (wire_quorum_founding){.cluster_id = founding->cluster_id,
                                  .members = (uint64_t *)founding->members,
                                  .members_count = founding->member_count};
}

bool quorum_founding_from_wire(const wire_quorum_founding *wire, quorum_founding *out) {
    if (wire->members_count > QUORUM_VOTERS_MAX) return false;
    *out = (quorum_founding){.cluster_id = wire->cluster_id, .member_count = wire->members_count};
    for (int32_t i = 0; i < wire->members_count; i++) {
        if (wire->members[i] == 0) return false;
        out->members[i] = wire->members[i];
    }
    return quorum_is_founded(out) != tm_uuid_is_zero(out->cluster_id);
}

static tm_uuid cluster_of(const quorum_status *status) {
    return quorum_is_founded(&status->founding) ? status->founding.cluster_id
                                                : status->data_cluster_id;
}

static bool are_different_clusters(tm_uuid a, tm_uuid b) {
    return !tm_uuid_is_zero(a) && !tm_uuid_is_zero(b) && !tm_uuid_equal(a, b);
}

const char *quorum_status_conflict(const quorum_status *self, const quorum_status *other) {
    bool other_is_founded = quorum_is_founded(&other->founding);
    bool lists_differ =
        self->voter_count != other->voter_count ||
        memcmp(self->voters, other->voters, (size_t)self->voter_count * sizeof(int32_t)) != 0;
    if (!wire_protocol_overlap(self->protocol, other->protocol))
        return "it speaks no protocol version that this node does";
    if (lists_differ && !self->is_seeking && !other->is_seeking && !other_is_founded &&
        !quorum_is_founded(&self->founding))
        return "its controller.quorum.voters lists other node ids";
    if (are_different_clusters(cluster_of(self), cluster_of(other)))
        return "its data belongs to another cluster";
    if (quorum_is_founded(&self->founding) && other_is_founded &&
        !quorum_founding_equal(&self->founding, &other->founding))
        return "its metadata log was founded separately";
    return NULL;
}

quorum_founding_verdict quorum_founding_decide(const quorum_status *self,
                                               const quorum_status *others,
                                               tm_uuid fresh_cluster_id, quorum_founding *out) {
    bool may_found = quorum_member_node(self->member) == self->voters[0];
    *out = (quorum_founding){fresh_cluster_id, {self->member}, 1};
    TM_EACH (other, others, self->voter_count - 1) {
        if (other->member == 0 || quorum_status_conflict(self, other) != NULL) continue;
        if (quorum_is_founded(&other->founding)) {
            *out = other->founding;
            return QUORUM_FOUNDING_READY;
        }
        if (other->is_seeking) continue;
        if (!tm_uuid_is_zero(other->data_cluster_id)) may_found = false;
        out->members[out->member_count++] = other->member;
    }
    if (self->is_seeking || out->member_count < self->voter_count) return QUORUM_FOUNDING_WAIT;
    if (!tm_uuid_is_zero(self->data_cluster_id)) return QUORUM_FOUNDING_LOST;
    return may_found ? QUORUM_FOUNDING_READY : QUORUM_FOUNDING_WAIT;
}
