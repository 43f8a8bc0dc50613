#include "tests/support/deployment.h"
#include "tests/support/support.h"
#include "tests/support/wall_clock.h"

/* Back-dated, for the tests that set a clock back. */
static struct certificate make_certificate(const char *const *arguments)
{
    const char *folder = scratch_folder("tls");
    struct certificate made = {textf("%s/cert.pem", folder), textf("%s/key.pem", folder)};
    struct child *openssl =
        CHILD_RUN(.env = wall_clock_off_by(-7200),
                  .argv = args_join(ARGS("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                                         "ec_paramgen_curve:P-256", "-nodes", "-days", "2", "-subj",
                                         textf("/CN=%s", basename(folder)), "-out", made.cert_file,
                                         "-keyout", made.key_file),
                                    arguments));
    require(openssl->status == 0, "openssl: %s", child_stderr(openssl));
    return made;
}

struct certificate certificate_new_authority(void)
{
    return make_certificate(NULL);
}

struct certificate certificate_issue(struct certificate authority, const char *names)
{
    return make_certificate(ARGS("-CA", authority.cert_file, "-CAkey", authority.key_file,
                                 "-addext", "basicConstraints=CA:FALSE", "-addext",
                                 textf("subjectAltName=%s", names)));
}
