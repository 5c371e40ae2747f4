/* Refuses records before the disk is quite full, so that metadata, checkpoints and cuts still have
 * room. The ballast file gives them that room even when another program fills the disk. */
#include "log/dir_state.h"

#define BALLAST_FILE "ballast"

enum { VOLUME_SHARE = 16 };

static void give_up_ballast(log_dir *dir) {
    if (dir->space.has_ballast) log_folder_discard(&dir->folder, BALLAST_FILE);
    dir->space.has_ballast = false;
}

static bool take_ballast(log_dir *dir) {
    tm_error err;
    char *path = tm_format("%s/%s", dir->folder.path, BALLAST_FILE);
    dir->space.has_ballast =
        tm_fs_allocate(dir->folder.fs, path, dir->space.reserve_bytes, &err) == TM_OK;
    free(path);
    return dir->space.has_ballast;
}

/* Decides whether `wanted` more bytes fit. The caller holds the space's mutex. */
static bool measure(log_dir *dir, int64_t wanted) {
    log_space *space = &dir->space;
    tm_fs_space volume;
    tm_error err;
    if (tm_fs_get_space(dir->folder.fs, dir->folder.path, &volume, &err) != TM_OK)
        return !space->full;
    int64_t ballast_due = space->has_ballast ? 0 : space->reserve_bytes;
    int64_t room = volume.free_bytes - space->reserve_bytes - ballast_due;
    /* A refusal ends only with some room to spare, so that leadership does not go back and forth.
     */
    bool fits = room > 0 &&
                room >= (space->full ? space->refused_bytes + space->reserve_bytes / 2 : wanted);
    if (fits && ballast_due > 0) take_ballast(dir);
    if (!fits) give_up_ballast(dir);
    if (!fits && !space->full) space->refused_bytes = wanted;
    space->budget = fits ? room - wanted : 0;
    space->full = !fits;
    return fits;
}

int64_t log_dir_reserve_bytes(const log_dir *dir) {
    return dir->space.reserve_bytes;
}

bool log_dir_admit(log_dir *dir, size_t bytes) {
    log_space *space = &dir->space;
    if (space->full) return false;
    if (atomic_fetch_sub_explicit(&space->budget, (int64_t)bytes, memory_order_relaxed) >=
        (int64_t)bytes)
        return true;
    pthread_mutex_lock(&space->mutex);
    bool fits = !space->full && measure(dir, (int64_t)bytes);
    pthread_mutex_unlock(&space->mutex);
    return fits;
}

bool log_dir_check_space(log_dir *dir) {
    pthread_mutex_lock(&dir->space.mutex);
    bool fits = measure(dir, 0);
    pthread_mutex_unlock(&dir->space.mutex);
    return fits;
}

tm_rc log_dir_start_space(log_dir *dir, int64_t reserve_bytes, const tm_fs_listing *listing,
                          tm_error *err) {
    tm_fs_space volume;
    TM_TRY(tm_fs_get_space(dir->folder.fs, dir->folder.path, &volume, err));
    const tm_fs_entry *ballast = tm_fs_listing_find(listing, BALLAST_FILE);
    dir->space.reserve_bytes = tm_min(reserve_bytes, volume.total_bytes / VOLUME_SHARE);
    dir->space.has_ballast = ballast != NULL;
    if (ballast != NULL && ballast->size != dir->space.reserve_bytes) give_up_ballast(dir);
    log_dir_check_space(dir);
    return TM_OK;
}
