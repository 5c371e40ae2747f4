/* Requests to brokers, several at a time, so that a frozen broker delays no other's answer. */
#pragma once

#include "net/loop.h"
#include "wire/wire.h"

typedef struct {
    int32_t id; /* -1 for a bootstrap address. */
    const char *host;
    uint16_t port;
} cli_broker;

typedef enum {
    CLI_CALL_WAITING,   /* Also once the time has run out. */
    CLI_CALL_ANSWERED,  /* `response` is filled. */
    CLI_CALL_UNREACHED, /* The broker never saw the request. */
    CLI_CALL_BROKEN,
} cli_call_state;

typedef struct {
    cli_broker to;
    const wire_api *api;
    int16_t version;
    const void *request;

    cli_call_state state;
    void *response;      /* In the caller's arena. */
    const char *failure; /* Unless answered: a clause such as "refused the connection". */

    /* The exchange's. */
    struct cli_exchange *exchange;
    tm_link *link;
} cli_call;

typedef struct cli_exchange {
    cli_call *calls;
    size_t count;
    int64_t deadline_ms;
    /* Optional. Asked after each answer: once it is true, the rest have only `grace_ms` more. */
    bool (*is_enough)(const struct cli_exchange *exchange);
    int64_t grace_ms;
    void *context;

    /* cli_exchange_run's. */
    net_loop *loop;
    tm_arena *arena;
    tm_timer timer;
    size_t waiting;
} cli_exchange;

void cli_exchange_run(cli_exchange *exchange, net_loop *loop, tm_arena *arena);

/* Such as "broker 2 (127.0.0.1:9093) refused the connection". Safe to print. */
const char *cli_call_failure(const cli_call *call, tm_arena *arena);

int64_t cli_now_ms(void); /* The clock of deadlines. */
