/* TLS to Redis. The servers have no plain port, and ask for a client certificate. */
#include "tests/faults/locks.h"

TEST(tls_works_only_with_the_right_certificates, .rounds = TOPOLOGY_COUNT)
{
    struct deployment *deployment = DEPLOYMENT_START(.topology = _i, .tls = true);
    struct certificate stranger = certificate_new_authority();
    expect_service(deployment_add_instance(deployment, NULL));

    deployment->client.ca_file = stranger.cert_file;
    expect_refusal(deployment_launch_instance(deployment, NULL), "--redis-ca");
    deployment->client.ca_file = NULL;
    expect_refusal(deployment_launch_instance(deployment, NULL), "--redis-ca");
    deployment->client.ca_file = deployment->authority.cert_file;

    deployment->client.certificate = certificate_issue(stranger, "DNS:holdfast.test");
    expect_refusal(deployment_launch_instance(deployment, NULL), "--redis-cert");
    deployment->client.certificate = (struct certificate){0};
    expect_refusal(deployment_launch_instance(deployment, NULL), "--redis-cert");
}

TEST(a_certificate_for_another_name_is_refused, .rounds = TOPOLOGY_COUNT)
{
    struct deployment *deployment =
        DEPLOYMENT_START(.topology = _i, .tls = true, .certificate_names = "DNS:elsewhere.test");
    expect_refusal(deployment_launch_instance(deployment, NULL), "IP address mismatch");
    deployment->client.host = "localhost";
    expect_refusal(deployment_launch_instance(deployment, NULL), "hostname mismatch");
}

static const enum topology discovering[] = {TOPOLOGY_SENTINEL, TOPOLOGY_CLUSTER};

TEST(a_server_that_others_name_is_verified_too, .rounds = COUNT_OF(discovering))
{
    /* The URL's servers are reached by name, and they name the others by address. */
    struct deployment *deployment = DEPLOYMENT_START(.topology = discovering[_i], .tls = true,
                                                     .certificate_names = "DNS:localhost");
    deployment->client.host = "localhost";
    expect_refusal(deployment_launch_instance(deployment, NULL), "IP address mismatch");
}
