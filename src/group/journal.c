#include "group/journal.h"

#include "base/logger.h"
#include "coord/text.h"

void group_log_join(const group_member *m, tm_str reason) {
    TM_LOG_INFO("a member joins a group", TM_TEXT("group", m->group->id), TM_TEXT("member", m->id),
                TM_TEXT("host", m->client_host), TM_TEXT("reason", coord_text_or_empty(reason)));
}

void group_log_removal(const group_member *m, const char *why, tm_str reason) {
    TM_LOG_INFO("removed a member from a group", TM_TEXT("group", m->group->id),
                TM_TEXT("member", m->id), TM_STR("why", why),
                TM_TEXT("reason", coord_text_or_empty(reason)));
}
