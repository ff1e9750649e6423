/* Model folders: saving over what exists, and refusing damage. Each test runs in a new folder. */
#include <errno.h>
#include <ftw.h>
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>

#include "base/error.h"
#include "model/folder.h"

#define ABC_SHA256 "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
#define MANIFEST(version, name, size)                                                              \
    "{\"format\":\"siamgate-model\",\"version\":" #version                                         \
    ",\"kind\":\"k\",\"info\":{},\"files\":{\"" name "\":{\"size\":" #size                         \
    ",\"sha256\":\"" ABC_SHA256 "\"}}}"

static int enter_new_folder(void **state)
{
    *state = sg_format("%s/siamgate-folder-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    return !mkdtemp(*state) || chdir(*state);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int remove_folder(void **state)
{
    SG_AUTO(free) char *path = *state;

    return chdir("/") || nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static int save(const char *path, const char *file)
{
    SG_AUTO(sg_folder) struct sg_folder *folder = sg_folder_new("test");

    json_object_set_new(sg_folder_info(folder), "threshold", json_real(0.1));
    assert_int_equal(sg_folder_put(folder, file, "first draft", 11), 0);
    assert_int_equal(sg_folder_put(folder, file, "abc", 3), 0);
    return sg_folder_save(folder, path);
}

static void write_file(const char *path, const char *text)
{
    assert_int_equal(sg_file_replace(path, text, strlen(text), 0644), 0);
}

static void expect_refusal(int code, const char *words)
{
    struct sg_folder *folder = NULL;

    assert_int_equal(sg_folder_load("m", &folder), -code);
    assert_null(folder);
    assert_non_null(strstr(sg_error_message(), words));
}

static void a_saved_folder_loads_whatever_the_umask(void **state)
{
    SG_AUTO(sg_folder) struct sg_folder *folder = NULL;
    mode_t mask = umask(0);
    struct sg_blob file;

    (void)state;
    assert_int_equal(save("m/", "a.bin"), 0);
    umask(mask);
    assert_int_equal(sg_folder_load("m", &folder), 0);
    assert_string_equal(sg_folder_kind(folder), "test");
    assert_true(json_real_value(json_object_get(sg_folder_info(folder), "threshold")) == 0.1);
    assert_int_equal(sg_folder_get(folder, "b.bin", &file), -ENOENT);
    assert_int_equal(sg_folder_get(folder, "a.bin", &file), 0);
    assert_int_equal(file.size, 3);
    assert_memory_equal(file.data, "abc", 3);
}

static void saving_again_replaces_the_model_and_keeps_other_files(void **state)
{
    glob_t found;

    (void)state;
    assert_int_equal(mkdir("m", 0700) || symlink("m", "link") || save("m", "old.bin"), 0);
    write_file("m/notes.txt", "mine");
    assert_int_equal(save("link", "new.bin"), 0);
    assert_int_equal(glob("{*,link/*}", GLOB_BRACE, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 5);
    assert_string_equal(found.gl_pathv[3], "link/new.bin");
    assert_string_equal(found.gl_pathv[4], "link/notes.txt");
    globfree(&found);
}

static void what_is_no_model_is_never_replaced(void **state)
{
    (void)state;
    assert_int_equal(mkdir("m", 0755), 0);
    write_file("m/manifest.json", "{\"name\": \"a web app\"}");
    write_file("file", "text");
    assert_int_equal(save("m", "a.bin"), -EEXIST);
    assert_int_equal(save("file", "a.bin"), -ENOTDIR);
    assert_int_equal(sg_folder_check_target("m", "table"), -EEXIST);
    assert_int_equal(sg_folder_check_target("no/parent", "table"), -ENOENT);
    assert_int_equal(sg_folder_check_target("", "table"), -ENOENT);
    expect_refusal(EINVAL, "not a siamgate model");
}

static void damage_is_named(void **state)
{
    (void)state;
    expect_refusal(ENOENT, "cannot open the model m");
    assert_int_equal(save("m", "a.bin"), 0);
    write_file("m/a.bin", "abd");
    expect_refusal(EBADMSG, "a.bin does not match its checksum");
    write_file("m/a.bin", "abcd");
    expect_refusal(EFBIG, "a.bin");
    assert_int_equal(unlink("m/a.bin"), 0);
    expect_refusal(ENOENT, "cannot read a.bin");
    assert_int_equal(mkfifo("m/a.bin", 0644), 0);
    expect_refusal(EFBIG, "a.bin is not a file");
    write_file("m/manifest.json", MANIFEST(2, "a.bin", 3));
    expect_refusal(ENOTSUP, "upgrade siamgate");
    write_file("m/manifest.json", MANIFEST(1, "../a.bin", 3));
    expect_refusal(EINVAL, "cannot hold a file named");
    write_file("m/manifest.json", MANIFEST(1, "a.bin", 999999999999));
    expect_refusal(EFBIG, "limit");
    write_file("m/manifest.json", "{\"format\":");
    expect_refusal(EINVAL, "damaged at line 1");
}

static void root_refuses_what_others_can_write(void **state)
{
    static const char *const paths[] = {"m", "m/manifest.json", "m/a.bin"};
    SG_AUTO(sg_folder) struct sg_folder *folder = NULL;

    (void)state;
    if (geteuid() != 0)
        skip();
    assert_int_equal(save("m", "a.bin") || unsetenv("SUDO_UID"), 0);
    for (size_t i = 0; i < SG_COUNT(paths); i++) {
        assert_int_equal(chmod(paths[i], 0775), 0);
        expect_refusal(EPERM, "chmod");
        assert_int_equal(chmod(paths[i], 0755) || chown(paths[i], 1234, 0), 0);
        expect_refusal(EPERM, "chown");
        assert_int_equal(chown(paths[i], 0, 0), 0);
    }
    assert_int_equal(chown("m", 1234, 0) || setenv("SUDO_UID", "1234", 1), 0);
    assert_int_equal(sg_folder_load("m", &folder), 0);
}

static void blobs_load_like_files(void **state)
{
    static const char manifest[] = MANIFEST(1, "a.bin", 3);
    struct sg_blob blobs[] = {{"manifest.json", manifest, sizeof(manifest) - 1},
                              {"a.bin", "abd", 3}};
    SG_AUTO(sg_folder) struct sg_folder *folder = NULL, *copy = NULL;
    char digest[SG_DIGEST_SIZE], copy_digest[SG_DIGEST_SIZE];

    (void)state;
    assert_int_equal(sg_folder_load_blobs(blobs, 1, &folder), -ENOENT);
    assert_int_equal(sg_folder_load_blobs(blobs, 2, &folder), -EBADMSG);
    blobs[1].data = "abc";
    assert_int_equal(sg_folder_load_blobs(blobs, 2, &folder), 0);
    assert_int_equal(sg_folder_save(folder, "m") || sg_folder_load("m", &copy), 0);
    sg_folder_digest(folder, digest);
    sg_folder_digest(copy, copy_digest);
    assert_string_equal(digest, copy_digest);
}

#define IN_NEW_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_new_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_NEW_FOLDER(a_saved_folder_loads_whatever_the_umask),
        IN_NEW_FOLDER(saving_again_replaces_the_model_and_keeps_other_files),
        IN_NEW_FOLDER(what_is_no_model_is_never_replaced),
        IN_NEW_FOLDER(damage_is_named),
        IN_NEW_FOLDER(root_refuses_what_others_can_write),
        IN_NEW_FOLDER(blobs_load_like_files),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
