/* What is made from the flags' declarations, or depends on them. */
#include "tests/cli/cli.h"

#include <libgen.h>
#include <signal.h>

static const char *built(const char *name)
{
    return textf("%s/%s", dirname(textf("%s", instance_program())), name);
}

TEST(the_tables_in_the_docs_match_the_declarations)
{
    const char *const pages[] = {"docs/cli.md", "docs/configuration.md"};
    for (size_t i = 0; i < COUNT_OF(pages); i++) {
        const char *filled = cli_output_at(
            HERE, CHILD_START(.argv = ARGS("awk", "-v", textf("describe='%s'", built("describe")),
                                           "-f", "packaging/fill.awk", pages[i])));
        expect_contains(filled, "| `--api-key-file FILE` |");
        require(strcmp(filled, scratch_read(pages[i])) == 0, "%s is stale: run `make flag-tables`",
                pages[i]);
    }
}

/* The last word is the one being completed. */
static const char *complete(const char *const *words)
{
    const char *script = ". \"$0\"; COMP_WORDS=(holdfast \"$@\") COMP_CWORD=$#; _holdfast; "
                         "echo -n \"${COMPREPLY[*]}\"";
    const char *const *argv =
        args_join(ARGS("bash", "-c", script, built("completion.bash")), words);
    return cli_output_at(HERE, CHILD_START(.argv = argv, .folder = scratch_path(".")));
}

TEST(bash_completes_commands_flags_and_values)
{
    scratch_file("key.pem", "");
    ck_assert_str_eq(complete(ARGS("br")), "break");
    ck_assert_str_eq(complete(ARGS("run", "--at")), "--at-least");
    ck_assert_str_eq(complete(ARGS("ls", "--at")), "");
    ck_assert_str_eq(complete(ARGS("serve", "--log-format", "")), "text json");
    ck_assert_str_eq(complete(ARGS("serve", "--log-level", "=", "w")), "warn");
    ck_assert_str_eq(complete(ARGS("serve", "--tls-key", "ke")), "key.pem");
    ck_assert_str_eq(complete(ARGS("run", "--ttl", "")), "");
    expect_contains(complete(ARGS("run", "a", "--", "slee")), "sleep");
}

static json_t *read_pod(void)
{
    const char *script = "import json, sys, yaml; print(json.dumps(yaml.safe_load(sys.stdin)))";
    const char *text =
        cli_output_at(HERE, CHILD_START(.argv = ARGS("/usr/bin/python3", "-c", script),
                                        .input = scratch_read("examples/kubernetes/sidecar.yaml")));
    return member(keep(json_loads(text, 0, NULL)), "spec.template.spec");
}

static struct child *start_in_pod(const json_t *command, const struct instance *sidecar)
{
    const char *const *argv = NULL;
    for (size_t i = 0; i < json_array_size(command); i++) {
        argv = args_join(argv, ARGS(json_string_value(json_array_get(command, i))));
    }
    return CHILD_START(.argv = argv, .own_session = true,
                       .env = ARGS(textf("PATH=%s:/usr/bin:/bin", built(".")),
                                   textf("HOLDFAST_URL=%s", sidecar->target.url)));
}

TEST(the_kubernetes_sidecars_settings_probe_and_app_work)
{
    cli_start_service();
    json_t *pod = read_pod();
    json_t *variables = member(pod, "initContainers.0.env");
    const char *const *env = NULL;
    for (size_t i = 0; i < json_array_size(variables); i++) {
        json_t *variable = json_array_get(variables, i);
        const char *value = json_string_value(json_object_get(variable, "value"));
        env = args_join(
            env, ARGS(textf("%s=%s", member_text(variable, "name"), value ? value : redis->url)));
    }
    struct instance *sidecar = INSTANCE_START(.env = env);
    expect_exit(start_in_pod(member(pod, "initContainers.0.startupProbe.exec.command"), sidecar),
                0);
    struct child *app = start_in_pod(member(pod, "containers.0.command"), sidecar);
    WAIT_UNTIL(strstr(child_stdout(app), "fence 1") && cli_lock_count("turn", "holding") == 1);
    kill(-app->pid, SIGTERM);
    WAIT_UNTIL(cli_lock_count("turn", "holding") == 0);
}
