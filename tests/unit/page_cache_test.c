/* Deleting a large file frees its pages in steps, on the real file system. */
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/fs.h"
#include "support/test.h"

enum { FILE_BYTES = 4 << 20 };

static bool has_disk_beneath(const char *path) {
    struct statfs volume;
    assert_int_equal(statfs(path, &volume), 0);
    return volume.f_type == EXT4_SUPER_MAGIC || volume.f_type == XFS_SUPER_MAGIC;
}

static size_t cached_pages(int descriptor) {
    unsigned char pages[FILE_BYTES / 4096] = {0};
    void *map = mmap(NULL, FILE_BYTES, PROT_NONE, MAP_SHARED, descriptor, 0);
    assert_int_equal(mincore(map, FILE_BYTES, pages), 0);
    munmap(map, FILE_BYTES);
    size_t count = 0;
    for (size_t i = 0; i < sizeof pages; i++) count += pages[i] & 1U;
    return count;
}

TEST(a_removed_file_leaves_memory_and_its_reader_loses_nothing) {
    char directory[] = "page_cache_test.XXXXXX";
    assert_non_null(mkdtemp(directory));
    bool can_evict = has_disk_beneath(directory);
    char *path = tm_format("%s/segment", directory);
    uint8_t *written = tm_alloc(FILE_BYTES, 1), *read = tm_alloc(FILE_BYTES, 1);
    for (size_t i = 0; i < FILE_BYTES; i++) written[i] = (uint8_t)(1 + i % 251);
    tm_fs *fs = tm_fs_posix_new(8);
    tm_file *file = NULL;
    tm_error err;
    assert_int_equal(tm_fs_open(fs, path, TM_OPEN_CREATE, &file, &err), TM_OK);
    assert_int_equal(tm_file_write(file, 0, (tm_bytes){written, FILE_BYTES}, &err), TM_OK);
    assert_int_equal(tm_file_sync(file, &err), TM_OK);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    size_t cached_before = cached_pages(descriptor);

    assert_int_equal(tm_fs_remove_tree(fs, directory, &err), TM_OK);

    if (can_evict) assert_true(cached_pages(descriptor) < cached_before);
    close(descriptor);
    assert_int_equal(tm_file_read(file, 0, read, FILE_BYTES, &err), TM_OK);
    assert_memory_equal(read, written, FILE_BYTES);
    tm_file_unref(file);
    tm_fs_posix_free(fs);
    free(read);
    free(written);
    free(path);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_removed_file_leaves_memory_and_its_reader_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
