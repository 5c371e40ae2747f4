/* What the linker puts in place of the calls that would leave the process, wait for another thread
 * or differ between runs. cmake/fuzz.cmake lists them. */
#include "fuzz/engine/contain.h"

#include <netdb.h>

#include "admin/call.h"
#include "auth/stretch.h"
#include "fuzz/engine/target.h"

int __real_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                       struct addrinfo **out);
int __wrap_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                       struct addrinfo **out);
void __wrap_admin_exchange_run(admin_exchange *exchange, net_loop *loop, tm_arena *arena);
bool __wrap_auth_stretch_start(auth_stretch *stretch);
auth_key __wrap_auth_stretch_now(const auth_recipe *recipe);
auth_random_text __wrap_auth_random_text_new(void);
void __wrap_auth_random_bytes(void *out, size_t size);

/* No name that an input makes up is ever looked up. */
int __wrap_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                       struct addrinfo **out) {
    struct addrinfo numeric = hints != NULL ? *hints : (struct addrinfo){0};
    numeric.ai_flags |= AI_NUMERICHOST;
    return __real_getaddrinfo(host, service, &numeric, out);
}

/* A command reaches no broker. */
void __wrap_admin_exchange_run(admin_exchange *exchange, net_loop *loop TM_UNUSED,
                               tm_arena *arena TM_UNUSED) {
    TM_EACH (call, exchange->calls, exchange->count) {
        call->state = ADMIN_CALL_UNREACHED;
        call->failure = "is not there";
    }
}

auth_key fuzz_stretch(auth_recipe recipe) {
    FUZZ_REQUIRE(recipe.iterations >= META_ITERATIONS_MIN &&
                 recipe.iterations <= META_ITERATIONS_MAX);
    recipe.iterations = 1;
    return auth_scram_stretch(&recipe);
}

bool __wrap_auth_stretch_start(auth_stretch *stretch) {
    stretch->salted = fuzz_stretch(*stretch->recipe);
    tm_loop_post(stretch->loop, &stretch->done);
    return true;
}

auth_key __wrap_auth_stretch_now(const auth_recipe *recipe) {
    return fuzz_stretch(*recipe);
}

auth_random_text __wrap_auth_random_text_new(void) {
    return (auth_random_text){FUZZ_NONCE};
}

void __wrap_auth_random_bytes(void *out, size_t size) {
    memset(out, 1, size);
}
