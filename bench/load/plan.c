#include "bench/load/plan.h"

#include <err.h>
#include <sysexits.h>

static const char *const variable_names[VARIABLE_COUNT] = {
    [VARIABLE_CLIENT] = "client", [VARIABLE_GROUP] = "group", [VARIABLE_CYCLE] = "cycle",
    [VARIABLE_FENCE] = "fence",   [VARIABLE_LEASE] = "lease", [VARIABLE_SESSION] = "session",
};

static enum variable variable_find(struct slice name)
{
    for (enum variable variable = 0; variable < VARIABLE_COUNT; variable++) {
        if (slice_is(name, variable_names[variable])) {
            return variable;
        }
    }
    errx(EX_USAGE, "the plan names an unknown variable, %.*s", SLICE_ARGS(name));
}

static void pattern_read(struct pattern *pattern, const char *text)
{
    for (const char *start; (start = strstr(text, "${"));) {
        const char *name = start + 2;
        const char *end = strchr(name, '}');
        if (!end || pattern->variable_count == PLAN_MAX_PIECES) {
            errx(EX_USAGE, "a request has an unclosed variable, or over %d", PLAN_MAX_PIECES);
        }
        pattern->literals[pattern->variable_count] = slice_make(text, start - text);
        pattern->variables[pattern->variable_count++] = variable_find(slice_make(name, end - name));
        text = end + 1;
    }
    pattern->literals[pattern->variable_count] = slice_of(text);
}

static size_t pattern_size(const struct pattern *pattern, const struct buffer *values)
{
    size_t size = pattern->literals[0].size;
    for (size_t i = 0; i < pattern->variable_count; i++) {
        size += values[pattern->variables[i]].size + pattern->literals[i + 1].size;
    }
    return size;
}

static void pattern_add(struct buffer *out, const struct pattern *pattern,
                        const struct buffer *values)
{
    buffer_add(out, pattern->literals[0]);
    for (size_t i = 0; i < pattern->variable_count; i++) {
        buffer_add(out, buffer_slice(&values[pattern->variables[i]]));
        buffer_add(out, pattern->literals[i + 1]);
    }
}

void plan_add_request(struct buffer *out, const struct step *step, const struct buffer *values)
{
    pattern_add(out, &step->head, values);
    if (step->has_body) {
        buffer_add_text(out, "Content-Length: ");
        buffer_add_integer(out, (int64_t)pattern_size(&step->body, values));
        buffer_add_text(out, "\r\n");
    }
    buffer_add_text(out, "\r\n");
    pattern_add(out, &step->body, values);
}

static void step_read(struct step *step, json_t *source)
{
    const char *head;
    const char *contains;
    json_t *body;
    json_t *keep;
    int grants;
    int releases;
    int streams;
    int may_refuse;
    json_error_t error;
    if (json_unpack_ex(source, &error, JSON_STRICT, "{ss ss so si ss so sb sb sb sb}", "name",
                       &step->name, "head", &head, "body", &body, "status", &step->status,
                       "contains", &contains, "keep", &keep, "grants", &grants, "releases",
                       &releases, "streams", &streams, "may_refuse", &may_refuse)) {
        errx(EX_USAGE, "a step is not valid: %s", error.text);
    }
    pattern_read(&step->head, head);
    step->has_body = json_is_string(body);
    pattern_read(&step->body, step->has_body ? json_string_value(body) : "");
    step->contains = slice_of(contains);
    step->grants = grants;
    step->releases = releases;
    step->streams = streams;
    step->may_refuse = may_refuse;

    const char *name;
    json_t *marker;
    json_object_foreach (keep, name, marker) {
        step->markers[variable_find(slice_of(name))] = slice_of(json_string_value(marker));
    }
}

static void plan_read_steps(struct plan *plan, json_t *steps)
{
    for (size_t i = 0; i < json_array_size(steps); i++) {
        if (plan->step_count == PLAN_MAX_STEPS) {
            errx(EX_USAGE, "a plan has at most %d steps", PLAN_MAX_STEPS);
        }
        step_read(&plan->steps[plan->step_count++], json_array_get(steps, i));
    }
}

static void plan_read_addresses(struct plan *plan, json_t *addresses)
{
    plan->address_count = json_array_size(addresses);
    if (plan->address_count < 1 || plan->address_count > PLAN_MAX_ADDRESSES) {
        errx(EX_USAGE, "a plan has 1 to %d addresses", PLAN_MAX_ADDRESSES);
    }
    for (size_t i = 0; i < plan->address_count; i++) {
        plan->addresses[i] = json_string_value(json_array_get(addresses, i));
        if (!plan->addresses[i]) {
            errx(EX_USAGE, "an address must be a string");
        }
    }
}

void plan_read(struct plan *plan, FILE *input)
{
    json_t *addresses;
    json_t *ca_file;
    json_t *setup;
    json_t *cycle;
    json_error_t error;
    *plan = (struct plan){.source = json_loadf(input, 0, &error)};
    if (!plan->source ||
        json_unpack_ex(plan->source, &error, JSON_STRICT, "{so so si si si sb sI sI sI sI so so}",
                       "addresses", &addresses, "ca_file", &ca_file, "connections",
                       &plan->connections, "groups", &plan->groups, "capacity", &plan->capacity,
                       "reconnect", &plan->reconnect, "warmup_ms", &plan->warmup_ms, "duration_ms",
                       &plan->duration_ms, "patience_ms", &plan->patience_ms, "max_cycles",
                       &plan->max_cycles, "setup", &setup, "cycle", &cycle)) {
        errx(EX_USAGE, "the plan is not valid: %s", error.text);
    }
    plan->ca_file = json_string_value(ca_file);
    plan_read_addresses(plan, addresses);
    plan_read_steps(plan, setup);
    plan->setup_count = plan->step_count;
    plan_read_steps(plan, cycle);
    if (plan->connections < 1 || plan->groups < 1 || plan->setup_count == 0 ||
        plan->step_count == plan->setup_count) {
        errx(EX_USAGE, "a plan needs connections, groups, a set-up and a cycle");
    }
}
