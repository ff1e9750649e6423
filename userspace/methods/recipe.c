#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "methods/table_model.h"

static void append_word(char **list, const char *word)
{
    SG_AUTO(free) char *before = *list;

    *list = before ? sg_format("%s, %s", before, word) : sg_format("%s", word);
}

int sg_recipe_start(const char *method, struct sg_recipe *out)
{
    SG_AUTO(free) char *names = NULL;

    for (const struct sg_method *const *entry = sg_methods; *entry; entry++) {
        append_word(&names, (*entry)->name);
        if (!sg_same_name((*entry)->name, method))
            continue;
        *out = (struct sg_recipe){.method = *entry, .seed = 1, .threads = 1};
        for (size_t i = 0; i < SG_MAX_SETTINGS; i++)
            out->settings[i] = (*entry)->settings[i].value;
        return 0;
    }
    return sg_fail(EINVAL, "there is no method '%s'; choose from %s", method, names);
}

static int parse_word(const struct sg_setting *setting, const char *text, double *out)
{
    SG_AUTO(free) char *words = NULL;

    for (size_t i = 0; setting->words[i]; i++) {
        if (sg_same_name(setting->words[i], text)) {
            *out = (double)i;
            return 0;
        }
        append_word(&words, setting->words[i]);
    }
    return sg_fail(EINVAL, "%s takes one of %s, not '%s'", setting->name, words, text);
}

static int parse_number(const struct sg_setting *setting, const char *text, double *out)
{
    double value;

    if (sg_number_parse(text, &(struct sg_number_style){0}, &value) != SG_NUMBER_OK ||
        value < setting->min || value > setting->max || (setting->whole && value != floor(value)))
        return sg_fail(EINVAL, "%s takes a %snumber from %.10g to %.10g, not '%s'", setting->name,
                       setting->whole ? "whole " : "", setting->min, setting->max, text);
    *out = value;
    return 0;
}

int sg_recipe_set(struct sg_recipe *recipe, const char *name, const char *value)
{
    const struct sg_setting *settings = recipe->method->settings;
    SG_AUTO(free) char *names = NULL;

    for (size_t i = 0; i < SG_MAX_SETTINGS && settings[i].name; i++) {
        if (sg_same_name(settings[i].name, name))
            return (settings[i].words ? parse_word : parse_number)(&settings[i], value,
                                                                   &recipe->settings[i]);
        append_word(&names, settings[i].name);
    }
    return sg_fail(ENOENT, "the method %s has no setting '%s'; it has %s", recipe->method->name,
                   name, names ?: "none");
}

json_t *sg_recipe_settings(const struct sg_recipe *recipe)
{
    const struct sg_setting *settings = recipe->method->settings;
    json_t *object = json_object();

    for (size_t i = 0; i < SG_MAX_SETTINGS && settings[i].name; i++) {
        double value = recipe->settings[i];

        json_object_set_new(object, settings[i].name,
                            settings[i].words   ? json_string(settings[i].words[(size_t)value])
                            : settings[i].whole ? json_integer((json_int_t)value)
                                                : json_real(value));
    }
    return object;
}
