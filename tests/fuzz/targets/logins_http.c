/* The Authorization header and the path of an HTTP request, through the routes. */
#include <microhttpd.h>

#include "auth/scram.h"
#include "config/text.h"
#include "fuzz/targets/logins.h"
#include "http/site.h"

static const char scheme[] = "Basic ";

static http_phase serving(void *context TM_UNUSED) {
    return HTTP_NODE_SERVING;
}

static http_site *site_with(config_pairs users) {
    static http_site site;
    if (site.history != NULL) return &site;
    config_server *config = NULL;
    tm_error err;
    FUZZ_OK(config_server_load(NULL, NULL, 0, &config, &err), &err);
    config->http.needs_login = true;
    config->http.security.sasl.users[CONFIG_PLAIN] = (config_pairs){users.items, 1};
    config->security.sasl.failure_delay_ms = 0;
    site.node = (http_node){config, .phase = serving};
    site.history = http_history_new(config->node_id);
    return &site;
}

static void require_earned(const char *header, config_pairs users, tm_arena *arena) {
    FUZZ_REQUIRE(strlen(header) > strlen(scheme));
    tm_str text = config_trim(tm_str_of(header + strlen(scheme))), name, password;
    uint8_t *decoded = tm_arena_alloc(arena, text.size, 1);
    size_t size = 0;
    FUZZ_REQUIRE(auth_base64_decode(text, decoded, text.size, &size));
    FUZZ_REQUIRE(config_split(fuzz_text((tm_bytes){decoded, size}), ':', &name, &password));
    const config_pair *user = config_pairs_find(users, name);
    FUZZ_REQUIRE(user != NULL && tm_str_equal(user->value, password));
}

static unsigned answer(const char *header, const char *path, config_pairs users,
                       const meta_image *image) {
    http_request request = {site_with(users), .image = image, .controller_id = META_NO_BROKER,
                            .peer = "127.0.0.1:1", .authorization = header};
    const char *page = path + (*path == '/');
    if (strcmp(page, "metrics") == 0) return 0; /* It reads no input, and needs a whole node. */
    http_route(&request, path);
    bool is_health = strcmp(page, "healthz") == 0 || strcmp(page, "readyz") == 0;
    if (request.status != MHD_HTTP_UNAUTHORIZED && !is_health)
        require_earned(header, users, &request.arena);
    if (strcmp(request.content_type, "application/json") == 0) {
        json_t *json = json_loadb((const char *)request.body.data, request.body.size, 0, NULL);
        FUZZ_REQUIRE(json_is_object(json));
        json_decref(json);
    }
    tm_buf_free(&request.body);
    tm_arena_free(&request.arena);
    return request.status;
}

void logins_check_http(tm_str request, config_pairs users, const meta_image *image) {
    tm_str first, second;
    if (!config_split(request, '\0', &first, &second)) return;
    char *header = tm_format("%.*s", TM_STR_ARGS(first));
    char *path = tm_format("%.*s", TM_STR_ARGS(second));
    answer(header, path, users, image);
    free(header);
    free(path);
}

void logins_seed_http(fuzz_seeds *out, config_pairs users, const meta_image *image) {
    static const char *const paths[] = {"/",
                                        "/readyz",
                                        "/api/v1",
                                        "/api/v1/events",
                                        "/api/v1/groups/a%2Fb",
                                        "/api/v1/topics/t/partitions/0"};
    tm_arena arena = {0};
    TM_EACH (user, users.items, users.count) {
        tm_str plain = tm_arena_format(&arena, "%s:%s", user->name.data, user->value.data);
        const char *header = tm_arena_format(&arena, "%s%s", scheme,
                                             auth_base64_encode(fuzz_bytes(plain), &arena).data)
                                 .data;
        FUZZ_REQUIRE(answer(header, "/api/v1/node", users, image) == MHD_HTTP_OK);
        TM_EACH (path, paths, TM_COUNT(paths)) {
            tm_str request = tm_arena_format(&arena, "%s%c%s", header, '\0', *path);
            fuzz_seeds_add_step(out, (fuzz_step){LOGINS_HTTP, 0, fuzz_bytes(request)});
        }
    }
    tm_arena_free(&arena);
}
