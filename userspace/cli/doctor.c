#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "cli/command.h"
#include "doctor/doctor.h"
#include "reports/json.h"

struct options {
    char **interfaces;
    size_t count;
    bool json;
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;

    switch (key) {
    case 'i':
    case ARGP_KEY_ARG:
        argument[strcspn(argument, ":")] = 0; /* `run` takes IFACE:inside */
        options->interfaces[options->count++] = argument;
        return 0;
    case 'j':
        options->json = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const char *text_of(const json_t *finding, const char *key)
{
    return json_string_value(json_object_get(finding, key));
}

static void print_findings(const json_t *findings)
{
    const char *subject = NULL;
    const json_t *finding;
    size_t index;

    json_array_foreach (findings, index, finding) {
        if (!subject || strcmp(subject, text_of(finding, "subject")) != 0)
            puts(subject = text_of(finding, "subject"));
        printf("  %-8s %-11s %s\n", text_of(finding, "level"), text_of(finding, "check"),
               text_of(finding, "finding"));
        if (text_of(finding, "remedy"))
            printf("%23sremedy: %s\n", "", text_of(finding, "remedy"));
    }
}

static int doctor(int argc, char **argv)
{
    static const struct argp_option known[] = {
        {"interface", 'i', "IFACE", 0, "Also check this interface (may be repeated)", 0},
        {"json", 'j', NULL, 0, "Print the findings as JSON", 0},
        {0},
    };
    static const struct argp parser = {
        .options = known,
        .parser = parse,
        .doc = "Checks the kernel, privileges and interfaces, and gives a remedy for each fault.\v"
               "Nothing is changed or attached. The exit status is 1 if a problem would stop "
               "'run'; a warning leaves it 0.",
    };
    SG_AUTO(free) char **interfaces = sg_alloc(argc, sizeof(*interfaces));
    struct options options = {.interfaces = interfaces};
    json_auto_t *findings = json_array();
    size_t problems = 0;

    argp_parse(&parser, argc, argv, 0, NULL, &options);
    sg_doctor_check_system(findings);
    for (size_t i = 0; i < options.count; i++)
        sg_doctor_check_interface(findings, interfaces[i]);
    for (size_t i = 0; i < json_array_size(findings); i++)
        problems += !strcmp(text_of(json_array_get(findings, i), "level"), "problem");
    if (options.json) {
        json_auto_t *result = json_pack("{sb sO}", "ready", !problems, "findings", findings);

        sg_print_json(result, 0);
    } else {
        print_findings(findings);
    }
    fflush(stdout);
    if (problems)
        return sg_fail(EINVAL, "%zu of the checks found a problem; apply the remedies", problems);
    if (!options.count)
        sg_note("no interface was checked; name one with -i IFACE");
    return 0;
}

SG_COMMAND(doctor, SG_GROUP_OPERATE, "Check that this machine and an interface are ready", doctor);
