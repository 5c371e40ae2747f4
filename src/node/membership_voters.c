/* Which voters this node keeps links to: at first those in its settings, then those that the voters
 * name. Only the controller's word ends a link, since any other voter may be out of date. */
#include "base/logger.h"
#include "node/membership_state.h"

static membership_voter *find(membership *m, int32_t id) {
    TM_EACH (voter, m->voters, TM_COUNT(m->voters)) {
        if (voter->id == id) return voter;
    }
    return NULL;
}

static quorum_address configured_address(const membership *m, int32_t id) {
    TM_EACH (voter, m->config->voters, m->config->voter_count) {
        if (voter->id != id) continue;
        return quorum_address_of(tm_str_of(voter->host),
                                 voter->port != 0 ? voter->port : m->own_controller_port);
    }
    return (quorum_address){0};
}

static membership_voter *find_or_add(membership *m, int32_t id) {
    membership_voter *voter = find(m, id);
    if (voter != NULL || (voter = find(m, META_NO_BROKER)) == NULL) return voter;
    *voter = (membership_voter){.m = m, .id = id, .configured = configured_address(m, id)};
    return voter;
}

void membership_voters_start(membership *m) {
    TM_EACH (voter, m->voters, TM_COUNT(m->voters)) voter->id = META_NO_BROKER;
    TM_EACH (voter, m->config->voters, m->config->voter_count) find_or_add(m, voter->id);
    TM_EACH (seed, m->config->seeds, m->config->seed_count) {
        *find(m, META_NO_BROKER) =
            (membership_voter){.m = m,
                               .id = MEMBERSHIP_SEED,
                               .configured = quorum_address_of(tm_str_of(seed->host), seed->port)};
    }
}

static void forget(membership_voter *voter) {
    if (voter->link != NULL) tm_link_close(voter->link);
    *voter = (membership_voter){.id = META_NO_BROKER};
}

bool membership_voters_identify(membership_voter *seed, int32_t id) {
    membership_voter *known = id >= 0 ? find(seed->m, id) : NULL;
    if (id >= 0 && known == NULL) {
        seed->id = id;
        return true;
    }
    if (known != NULL) known->configured = seed->configured;
    forget(seed);
    return false;
}

const quorum_address *membership_voter_next_address(membership_voter *voter) {
    voter->tries_named =
        voter->named.port != 0 && (voter->configured.port == 0 || !voter->tries_named);
    return voter->tries_named ? &voter->named : &voter->configured;
}

static bool names(const wire_controller_voters *list, int32_t id) {
    TM_EACH (listed, list->voters, list->voters_count) {
        if (listed->node_id == id) return true;
    }
    return false;
}

static void warn_if_settings_differ(membership *m, const wire_controller_voters *list) {
    bool differ = (size_t)list->voters_count != m->config->voter_count;
    TM_EACH (voter, m->config->voters, m->config->voter_count) differ |= !names(list, voter->id);
    tm_buf text = {0};
    TM_EACH (voter, list->voters, list->voters_count) {
        quorum_address address = quorum_address_of(voter->host, voter->port);
        bool is_ipv6 = strchr(address.host, ':') != NULL;
        tm_buf_format(&text, is_ipv6 ? "%s%d@[%s]:%u" : "%s%d@%s:%u", text.size > 0 ? "," : "",
                      voter->node_id, address.host, address.port);
    }
    if (differ && list->index != m->warned_voters_index) {
        TM_LOG_WARN("controller.quorum.voters is out of date; change it before the next start",
                    TM_STR("voters", (const char *)text.data));
    }
    m->warned_voters_index = list->index;
    tm_buf_free(&text);
}

void membership_voters_take(membership_voter *sender, const wire_controller_voters *list) {
    membership *m = sender->m;
    if (list->index < m->voters_index || !names(list, sender->id) ||
        list->voters_count > QUORUM_VOTERS_MAX ||
        (!tm_uuid_is_zero(m->cluster_id) && !tm_uuid_equal(m->cluster_id, list->cluster_id)))
        return;
    bool is_controller = m->controller == sender;
    if (!is_controller && list->index == m->voters_index) return;
    m->voters_index = list->index;
    if (is_controller) {
        if (m->config->seed_count == 0) warn_if_settings_differ(m, list);
        TM_EACH (voter, m->voters, TM_COUNT(m->voters)) {
            if (voter->id >= 0 && !names(list, voter->id)) forget(voter);
        }
    }
    TM_EACH (listed, list->voters, list->voters_count) {
        quorum_address address = quorum_address_of(listed->host, listed->port);
        if (address.port == 0 || listed->node_id < 0) continue;
        membership_voter *voter = find_or_add(m, listed->node_id);
        if (voter != NULL && (listed->was_added || voter->configured.port == 0))
            voter->named = address;
    }
}
