/* Requests to brokers, several at a time, so that a frozen broker delays no other's answer. */
#pragma once

#include "admin/clock.h"
#include "net/loop.h"
#include "wire/wire.h"

typedef struct {
    int32_t id; /* -1 for a bootstrap address. */
    const char *host;
    uint16_t port;
} admin_broker;

typedef enum {
    ADMIN_CALL_WAITING,   /* Also once the time has run out. */
    ADMIN_CALL_ANSWERED,  /* `response` is filled. */
    ADMIN_CALL_UNREACHED, /* The broker never saw the request. */
    ADMIN_CALL_BROKEN,
} admin_call_state;

typedef struct {
    admin_broker to;
    const wire_api *api;
    int16_t version;
    const void *request;

    admin_call_state state;
    void *response;      /* In the caller's arena. */
    const char *failure; /* Unless answered: a clause such as "refused the connection". */

    bool distrusted; /* TLS or the login failed, */
    bool may_pass;   /* though perhaps only because the broker is starting. */

    /* The exchange's. */
    struct admin_exchange *exchange;
    tm_link *link;
} admin_call;

typedef struct admin_exchange {
    admin_call *calls;
    size_t count;
    int64_t deadline_ms;
    /* Optional. Asked after each answer: once it is true, the rest have only `grace_ms` more. */
    bool (*is_enough)(const struct admin_exchange *exchange);
    int64_t grace_ms;
    void *context;

    /* admin_exchange_run's. */
    net_loop *loop;
    tm_arena *arena;
    tm_timer timer;
    size_t waiting;
} admin_exchange;

void admin_exchange_run(admin_exchange *exchange, net_loop *loop, tm_arena *arena);

/* Such as "broker 2 (127.0.0.1:9093) refused the connection". Safe to print. */
const char *admin_call_failure(const admin_call *call, tm_arena *arena);
