#include "tests/support/wall_clock.h"

#include "tests/support/keep.h"
#include "tests/support/suite.h"

#include <glob.h>

const char *const *wall_clock_off_by(int seconds)
{
    glob_t found;
    glob("/usr/{lib,lib64,lib/*,local/lib}/faketime/libfaketime.so.1", GLOB_BRACE, NULL, &found);
    require(found.gl_pathc, "this test needs libfaketime");
    const char *const *env =
        args_join(ARGS(textf("LD_PRELOAD=%s", found.gl_pathv[0]), textf("FAKETIME=%+d", seconds),
                       "FAKETIME_DONT_FAKE_MONOTONIC=1", "ASAN_OPTIONS=verify_asan_link_order=0"),
                  NULL);
    globfree(&found);
    return env;
}
