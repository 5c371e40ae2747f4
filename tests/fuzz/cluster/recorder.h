/* The words that scripts are written in. Each performs a step and writes it down. */
#pragma once

#include "fuzz/cluster/scripts.h"

typedef struct {
    uint8_t shape;
    void (*run)(void);
} script;

extern const script scripts[]; /* Ends with a zeroed one. */

/* A sample of the API's request, as in "join_group", with the words of fuzz_message_set. A word
 * such as `v3` may come first, for a version other than the newest. */
fuzz_message compose(const char *api, const char *format, ...) TM_PRINTF(2, 3);
void embed(fuzz_message request, const char *field, tm_buf *bytes); /* Takes the bytes. */
/* Asks again while the cluster says to. Every error code of the answer must be this one or none,
 * and at least one must be this. */
void expect(int connection, wire_error error, fuzz_message request);
void post(int connection, fuzz_message request); /* Waits for no answer. */
void perform(int kind, int argument);
void post_bare(int connection, tm_str token);

#define ASK(connection, ...) expect(connection, WIRE_NONE, compose(__VA_ARGS__))

/* From the last answer. Text lasts as long as the script. */
int64_t answered_number(const char *field);
const char *answered_text(const char *field); /* Of a string, bytes or a uuid. */
