#include "auth/stretch.h"

#include <utlist.h>

enum { REMEMBERED_MAX = 1024 };

typedef struct {
    auth_key fingerprint, salted;
} memory;

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t has_work;
    pthread_t thread;
    bool started, stopping;
    auth_stretch *queue, *running;
    size_t waiting;
    memory remembered[REMEMBERED_MAX];
} shared = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static auth_key fingerprint_of(const auth_recipe *recipe) {
    auth_key print = auth_scram_hmac(recipe->scram, recipe->salt, recipe->password);
    uint8_t *end = print.bytes + sizeof print.bytes;
    tm_store_be32(end - 8, (uint32_t)recipe->salt.size); /* An HMAC pads its key with zeros. */
    tm_store_be32(end - 4, (uint32_t)recipe->iterations);
    return print;
}

static memory *slot_of(const auth_key *fingerprint) {
    return &shared.remembered[tm_load_be32(fingerprint->bytes) % REMEMBERED_MAX];
}

static bool recall(const auth_recipe *recipe, auth_key *salted) {
    auth_key fingerprint = fingerprint_of(recipe);
    pthread_mutex_lock(&shared.mutex);
    const memory *slot = slot_of(&fingerprint);
    bool found = auth_keys_equal(slot->fingerprint.bytes, fingerprint.bytes);
    if (found) *salted = slot->salted;
    pthread_mutex_unlock(&shared.mutex);
    return found;
}

static auth_key work_out(const auth_recipe *recipe) {
    auth_key salted;
    if (recall(recipe, &salted)) return salted;
    salted = auth_scram_stretch(recipe);
    meta_credential keys;
    auth_scram_derive(recipe->scram, &salted, &keys);
    if (recipe->expected != NULL && !auth_keys_equal(keys.stored_key, recipe->expected))
        return salted; /* Guesses must not push out what is right. */
    auth_key fingerprint = fingerprint_of(recipe);
    pthread_mutex_lock(&shared.mutex);
    *slot_of(&fingerprint) = (memory){fingerprint, salted};
    pthread_mutex_unlock(&shared.mutex);
    return salted;
}

static void unqueue(auth_stretch *stretch) {
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a head that is not alone has a next. */
    DL_DELETE(shared.queue, stretch);
    stretch->prev = NULL;
    shared.waiting--;
}

/* Called with the mutex. It works on a copy, so that the owner may cancel and go at any time. */
static void run_first(void) {
    auth_stretch *stretch = shared.running = shared.queue;
    unqueue(stretch);
    tm_arena arena = {0};
    auth_recipe recipe = *stretch->recipe;
    recipe.salt.data = tm_arena_copy(&arena, recipe.salt.data, recipe.salt.size);
    recipe.password = tm_arena_str(&arena, recipe.password);
    if (recipe.expected != NULL)
        recipe.expected = tm_arena_copy(&arena, recipe.expected, META_KEY_BYTES_MAX);
    pthread_mutex_unlock(&shared.mutex);
    auth_key salted = work_out(&recipe);
    tm_arena_free(&arena);
    pthread_mutex_lock(&shared.mutex);
    if (shared.running == NULL) return;
    shared.running = NULL;
    stretch->salted = salted;
    tm_loop_post(stretch->loop, &stretch->done);
}

static void *serve(void *unused TM_UNUSED) {
    pthread_setname_np(pthread_self(), "passwords");
    pthread_mutex_lock(&shared.mutex);
    while (!shared.stopping) {
        if (shared.queue != NULL) {
            run_first();
        } else {
            pthread_cond_wait(&shared.has_work, &shared.mutex);
        }
    }
    pthread_mutex_unlock(&shared.mutex);
    return NULL;
}

/* OpenSSL tears itself down at exit, and was set up first, so this runs before that. */
static void stop(void) {
    pthread_mutex_lock(&shared.mutex);
    shared.stopping = true;
    pthread_cond_signal(&shared.has_work);
    pthread_mutex_unlock(&shared.mutex);
    pthread_join(shared.thread, NULL);
}

static bool has_thread(void) {
    if (!shared.started && pthread_create(&shared.thread, NULL, serve, NULL) == 0) {
        shared.started = true;
        (void)atexit(stop);
    }
    return shared.started;
}

static void enqueue(auth_stretch *stretch) {
    /* Our own passwords go first: guesses must not keep the nodes apart. */
    if (stretch->recipe->expected == NULL) {
        DL_PREPEND(shared.queue, stretch);
    } else {
        DL_APPEND(shared.queue, stretch);
    }
    shared.waiting++;
    pthread_cond_signal(&shared.has_work);
}

bool auth_stretch_start(auth_stretch *stretch) {
    if (!recall(stretch->recipe, &stretch->salted)) {
        pthread_mutex_lock(&shared.mutex);
        bool has_room = stretch->recipe->expected == NULL || shared.waiting < AUTH_STRETCHES_MAX;
        bool queued = has_room && has_thread();
        if (queued) enqueue(stretch);
        pthread_mutex_unlock(&shared.mutex);
        if (queued || !has_room) return queued;
        stretch->salted = work_out(stretch->recipe); /* The system has no thread to spare. */
    }
    tm_loop_post(stretch->loop, &stretch->done);
    return true;
}

void auth_stretch_cancel(auth_stretch *stretch) {
    pthread_mutex_lock(&shared.mutex);
    if (shared.running == stretch) shared.running = NULL;
    if (stretch->prev != NULL) unqueue(stretch);
    pthread_mutex_unlock(&shared.mutex);
    tm_loop_cancel(stretch->loop, &stretch->done);
}

auth_key auth_stretch_now(const auth_recipe *recipe) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    auth_key salted;
    if (recall(recipe, &salted)) return salted;
    pthread_mutex_lock(&turn);
    salted = work_out(recipe);
    pthread_mutex_unlock(&turn);
    return salted;
}
