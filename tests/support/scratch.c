#include "tests/support/scratch.h"

#include "tests/support/keep.h"
#include "tests/support/suite.h"

#include <errno.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SHOWN_LOG_BYTES = 3000,
    OPEN_FOLDERS = 16,
};

static const char *program_folder;
static const char *current_folder;

const char *scratch_path(const char *name)
{
    return textf("%s/%s", current_folder, name);
}

const char *scratch_folder(const char *name)
{
    char *path = textf("%s/%s-XXXXXX", current_folder, name);
    require(mkdtemp(path), "cannot make %s: %s", path, strerror(errno));
    return path;
}

const char *scratch_file(const char *name, const char *text)
{
    const char *path = scratch_path(name);
    FILE *file = fopen(path, "we");
    require(file, "cannot write %s: %s", path, strerror(errno));
    fputs(text, file);
    require(fclose(file) == 0, "cannot write %s: %s", path, strerror(errno));
    return path;
}

char *scratch_read(const char *path)
{
    struct buffer text = {0};
    buffer_extend(&text, 0);
    FILE *file = fopen(path, "re");
    if (file) {
        char chunk[BUFSIZ];
        for (size_t size; (size = fread(chunk, 1, sizeof chunk, file)) > 0;) {
            buffer_add(&text, slice_make(chunk, size));
        }
        fclose(file);
    }
    return keep(text.bytes);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    remove(path);
    return 0;
}

static void remove_tree(const char *path)
{
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static int show_log(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info;
    const char *extension = strrchr(path, '.');
    if (type != FTW_F || !extension || strcmp(extension, ".log") != 0) {
        return 0;
    }
    const char *text = scratch_read(path);
    size_t size = strlen(text);
    /* A sanitizer's report is of no use without its first lines. */
    bool whole = size <= SHOWN_LOG_BYTES || strstr(text, "Sanitizer");
    if (size) {
        printf("  --- %s\n%s\n", path + walk->base, whole ? text : text + size - SHOWN_LOG_BYTES);
    }
    return 0;
}

void scratch_begin_program(void)
{
    /* Not $TMPDIR, which can be too long for the Unix sockets that are made here. */
    char *path = textf("/tmp/holdfast-test-XXXXXX");
    if (!mkdtemp(path)) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    program_folder = current_folder = path;
}

void scratch_begin_test(const char *name)
{
    current_folder = scratch_folder(textf("test-%.12s", name));
}

void scratch_end_test(void)
{
    remove_tree(current_folder);
    current_folder = program_folder;
}

/* A test that passed has removed its folder. */
void scratch_show_failed_tests(void)
{
    glob_t found;
    if (glob(textf("%s/test-*", program_folder), 0, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++) {
            nftw(found.gl_pathv[i], show_log, OPEN_FOLDERS, FTW_PHYS);
            remove_tree(found.gl_pathv[i]);
        }
    }
    globfree(&found);
}

void scratch_end_program(void)
{
    remove_tree(program_folder);
}
