#include "auth/login.h"

#include "auth/sasl.h"
#include "auth/stretch.h"
#include "base/logger.h"
#include "wire/errors.h"

auth_login_counts auth_logins;

/* What lasts only while tokens are exchanged. */
typedef struct {
    auth_sasl_server sasl;
    auth_stretch stretch;
    tm_timer refusal;
    int64_t token_ms;
    auth_login_answer *answer;
    void *context;
} attempt;

struct auth_login {
    tm_loop *loop;
    const config_sasl *settings;
    auth_identity *identity;
    const char *peer;
    auth_state state;
    bool has_user;
    config_mechanism mechanism;
    int64_t expires_ms;
    attempt *attempt;
};

auth_login *auth_login_new(tm_loop *loop, const config_sasl *sasl, auth_identity *identity,
                           const char *peer) {
    auth_login *login = TM_NEW(auth_login);
    *login = (auth_login){loop, sasl, identity, peer, .expires_ms = TM_NEVER};
    return login;
}

static void free_attempt(attempt *a) {
    if (a == NULL) return;
    auth_stretch_cancel(&a->stretch);
    tm_loop_schedule(a->stretch.loop, &a->refusal, TM_NEVER);
    tm_arena_free(&a->sasl.arena);
    free(a);
}

void auth_login_free(auth_login *login) {
    if (login == NULL) return;
    free_attempt(login->attempt);
    free(login);
}

auth_state auth_login_state(const auth_login *login) {
    return login->state;
}

bool auth_login_has_expired(const auth_login *login) {
    return login->expires_ms != TM_NEVER && tm_loop_now_ms(login->loop) >= login->expires_ms;
}

/* One text for every cause, so that it tells a stranger nothing. Clients show Kafka's words. */
static void send_refusal(void *context) {
    const auth_login *login = context;
    attempt *a = login->attempt;
    tm_str message =
        login->mechanism == CONFIG_PLAIN
            ? tm_str_of("Authentication failed: Invalid username or password")
            : tm_arena_format(&a->sasl.arena,
                              "Authentication failed during %sauthentication due to invalid "
                              "credentials with SASL mechanism %s",
                              login->has_user ? "re-" : "",
                              config_mechanism_names[login->mechanism]);
    a->answer(a->context,
              &(wire_sasl_authenticate_response){WIRE_SASL_AUTHENTICATION_FAILED, message});
}

/* A name that is no user's stays out of the log: it may be a password in the wrong field. */
static void note_refusal(auth_login *login, const char *mechanism, const char *why) {
    const attempt *a = login->attempt;
    login->state = AUTH_REFUSED;
    auth_logins.refused++;
    TM_LOG_WARN("refused a login", TM_STR("peer", login->peer),
                TM_STR("listener", login->identity->listener), TM_STR("mechanism", mechanism),
                TM_TEXT("user", a != NULL && a->sasl.is_known ? a->sasl.user : tm_str_of("-")),
                TM_STR("cause", why));
}

/* The pause counts from the token, so it also hides how long the check took. */
static void refuse(auth_login *login, const char *why) {
    note_refusal(login, config_mechanism_names[login->mechanism], why);
    tm_loop_schedule(login->loop, &login->attempt->refusal,
                     login->attempt->token_ms + login->settings->failure_delay_ms);
}

static void reply(const attempt *a, int64_t session_ms) {
    tm_bytes token = {(const uint8_t *)a->sasl.reply.data, a->sasl.reply.size};
    a->answer(a->context, &(wire_sasl_authenticate_response){.error_message = tm_str_of(""),
                                                             .auth_bytes = token,
                                                             .session_lifetime_ms = session_ms});
}

static void admit(auth_login *login) {
    attempt *a = login->attempt;
    if (!login->has_user) auth_identity_set_user(login->identity, a->sasl.user);
    if (!tm_str_equal(auth_identity_user(login->identity), a->sasl.user)) {
        refuse(login, "the connection belongs to another user");
        return;
    }
    int64_t session_ms = login->settings->session_ms[login->mechanism];
    login->expires_ms = session_ms > 0 ? tm_loop_now_ms(login->loop) + session_ms : TM_NEVER;
    login->state = AUTH_LOGGED_IN;
    if (login->has_user) {
        auth_logins.renewed++;
        TM_LOG_DEBUG("renewed a session", TM_STR("peer", login->peer),
                     TM_TEXT("principal", login->identity->principal));
    } else {
        auth_logins.accepted++;
    }
    login->has_user = true;
    login->attempt = NULL;
    reply(a, session_ms);
    free_attempt(a);
}

static void act(auth_login *login, auth_step step) {
    attempt *a = login->attempt;
    switch (step) {
    case AUTH_CONTINUE: reply(a, 0); break;
    case AUTH_STRETCH:
        if (!auth_stretch_start(&a->stretch)) refuse(login, "too many logins wait to be checked");
        break;
    case AUTH_DONE: admit(login); break;
    case AUTH_FAILED: refuse(login, a->sasl.failure); break;
    }
}

static void on_stretched(void *context) {
    auth_login *login = context;
    act(login, auth_sasl_server_stretched(&login->attempt->sasl, &login->attempt->stretch.salted));
}

void auth_login_take(auth_login *login, const meta_image *image, tm_bytes token,
                     auth_login_answer *answer, void *context) {
    TM_ASSERT(login->state == AUTH_AWAITS_TOKEN);
    attempt *a = login->attempt;
    a->answer = answer;
    a->context = context;
    a->token_ms = tm_loop_now_ms(login->loop);
    auth_accounts accounts = {login->settings->users[login->mechanism], image};
    act(login, auth_sasl_server_take(&a->sasl, accounts, token));
}

static wire_error begin(auth_login *login, tm_str name) {
    bool may_renew = login->state == AUTH_LOGGED_IN && login->expires_ms != TM_NEVER;
    if (login->state != AUTH_AWAITS_HANDSHAKE && !may_renew) return WIRE_ILLEGAL_SASL_STATE;
    config_mechanism mechanism = CONFIG_PLAIN;
    bool is_known = config_mechanism_find(name, &mechanism);
    if (!is_known || !config_sasl_offers(login->settings, mechanism) ||
        (login->has_user && mechanism != login->mechanism)) {
        note_refusal(login, is_known ? config_mechanism_names[mechanism] : "unknown",
                     login->has_user ? "the connection began with another mechanism"
                                     : "the mechanism is not enabled");
        return WIRE_UNSUPPORTED_SASL_MECHANISM;
    }
    attempt *a = login->attempt = TM_NEW(attempt);
    *a = (attempt){
        .sasl = {mechanism, auth_random_text_new()},
        .stretch = {login->loop, {.run = on_stretched, .context = login}, &a->sasl.recipe},
        .refusal = {.run = send_refusal, .context = login},
    };
    login->mechanism = mechanism;
    login->state = AUTH_AWAITS_TOKEN;
    return WIRE_NONE;
}

wire_sasl_handshake_response auth_login_handshake(auth_login *login, tm_str mechanism,
                                                  tm_arena *arena) {
    wire_sasl_handshake_response response = {(int16_t)begin(login, mechanism),
                                             TM_ARENA_NEW(arena, tm_str, CONFIG_MECHANISM_COUNT)};
    if (response.error_code == WIRE_ILLEGAL_SASL_STATE) return response;
    for (int at = 0; at < CONFIG_MECHANISM_COUNT; at++) {
        if (config_sasl_offers(login->settings, (config_mechanism)at))
            response.mechanisms[response.mechanisms_count++] =
                tm_str_of(config_mechanism_names[at]);
    }
    return response;
}
