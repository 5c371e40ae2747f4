/* Basic authentication against the cluster's users. A page shows the whole cluster, so with ACLs it
 * is for those who may describe the cluster. */
#include <microhttpd.h>
#include <strings.h>
#include <unistd.h>

#include "auth/acl.h"
#include "auth/login.h"
#include "auth/sasl.h"
#include "auth/stretch.h"
#include "auth/trust.h"
#include "base/logger.h"
#include "config/text.h"
#include "http/site.h"

/* "Basic " and then USER:PASSWORD in base64, as a token of PLAIN. Null if it is anything else. */
static tm_bytes token_of(const char *header, tm_arena *arena) {
    static const char scheme[] = "Basic ";
    if (strncasecmp(header, scheme, strlen(scheme)) != 0) return (tm_bytes){0};
    tm_str text = config_trim(tm_str_of(header + strlen(scheme)));
    uint8_t *token = tm_arena_alloc(arena, text.size + 1, 1);
    size_t size = 0;
    if (!auth_base64_decode(text, token + 1, text.size, &size)) return (tm_bytes){0};
    uint8_t *colon = memchr(token + 1, ':', size);
    if (colon == NULL) return (tm_bytes){0};
    *colon = '\0';
    return (tm_bytes){token, size + 1};
}

static config_pairs users_in_file(const config_server *config, tm_arena *arena) {
    TM_VEC(config_pair) all = {0};
    config_pairs own = config->http.security.sasl.users[CONFIG_PLAIN];
    TM_EACH (user, own.items, own.count) TM_VEC_PUSH(&all, *user);
    TM_EACH (listener, config->listeners, config->listener_count) {
        TM_EACH (users, listener->security.sasl.users, CONFIG_MECHANISM_COUNT) {
            TM_EACH (user, users->items, users->count) TM_VEC_PUSH(&all, *user);
        }
    }
    config_pairs pairs = {tm_arena_copy(arena, all.items, all.count * sizeof *all.items),
                          all.count};
    TM_VEC_FREE(&all);
    return pairs;
}

static bool check_password(http_request *request, tm_bytes token, auth_identity *identity) {
    const config_server *config = request->site->node.config;
    int64_t refuse_ms = admin_now_ms() + config->security.sasl.failure_delay_ms;
    auth_sasl_server sasl = {CONFIG_PLAIN};
    auth_accounts accounts = {users_in_file(config, &request->arena), request->image};
    auth_step step = auth_sasl_server_take(&sasl, accounts, token);
    if (step == AUTH_STRETCH) {
        auth_key salted = auth_stretch_now(&sasl.recipe);
        step = auth_sasl_server_stretched(&sasl, &salted);
    }
    if (step == AUTH_DONE) {
        auth_identity_set_user(identity, sasl.user);
    } else {
        auth_logins.refused++;
        TM_LOG_WARN("refused a login", TM_STR("peer", request->peer),
                    TM_STR("listener", identity->listener),
                    TM_TEXT("user", sasl.is_known ? sasl.user : tm_str_of("-")),
                    TM_STR("cause", sasl.failure));
        usleep((useconds_t)tm_max(refuse_ms - admin_now_ms(), 0) * 1000);
    }
    tm_arena_free(&sasl.arena);
    return step == AUTH_DONE;
}

static bool may_look(const http_request *request, const auth_identity *identity) {
    const config_server *config = request->site->node.config;
    return auth_trust_is_node_name(config, auth_identity_user(identity)) ||
           acl_allows_cluster(config, request->image,
                              (acl_subject){identity->principal, identity->host}, ACL_DESCRIBE);
}

bool http_require_login(http_request *request) {
    if (!request->site->node.config->http.needs_login) return true;
    auth_identity identity = auth_identity_new(request->peer, "http.listener");
    bool is_known =
        request->authorization != NULL &&
        check_password(request, token_of(request->authorization, &request->arena), &identity);
    bool is_allowed = is_known && may_look(request, &identity);
    auth_identity_free(&identity);
    if (!is_known) {
        http_reply_error(request, MHD_HTTP_UNAUTHORIZED,
                         "this page needs the name and password of one of the cluster's users");
    } else if (!is_allowed) {
        http_reply_error(request, MHD_HTTP_FORBIDDEN,
                         "this page needs the permission Describe on the cluster");
    }
    return is_allowed;
}
