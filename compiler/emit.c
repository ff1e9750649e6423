#include "compiler/emit.h"

#include <ctype.h>
#include <string.h>

#include "compiler/emit_tables.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME_CHARACTERS LETTERS "0123456789_"

#define TEMPLATE(name)                                                                             \
    __asm__(".pushsection .rodata\n"                                                               \
            "sg_template_" #name ": .incbin \"compiler/template/" #name ".in\"\n"                  \
            ".byte 0\n"                                                                            \
            ".popsection");                                                                        \
    extern const char sg_template_##name[]

TEMPLATE(frame);
TEMPLATE(linked);
TEMPLATE(padded);

bool sg_emit_is_name(const char *name)
{
    return *name && strchr(LETTERS, *name) && !name[strspn(name, NAME_CHARACTERS)] &&
           strlen(name) <= SG_EMIT_MAX_NAME;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Copies names with '_' for whatever C does not allow, and says whether the copies are distinct. */
static bool make_identifiers(char *const *names, uint32_t count, char **identifiers)
{
    SG_AUTO(free) char **sorted = sg_alloc(count, sizeof(*sorted));

    for (uint32_t i = 0; i < count; i++) {
        sorted[i] = identifiers[i] = sg_format("%.64s", names[i]);
        for (char *c = identifiers[i]; *c; c++)
            *c = strchr(NAME_CHARACTERS, *c) ? *c : '_';
    }
    qsort(sorted, count, sizeof(*sorted), by_text);
    for (uint32_t i = 1; i < count; i++)
        if (!strcmp(sorted[i - 1], sorted[i]))
            return false;
    return true;
}

/* Numbers the names from 0. If any two would be spelled alike, all end in their number. */
static void emit_enum(const struct sg_emitter *emitter, const char *kind, char *const *names,
                      uint32_t count)
{
    SG_AUTO(free) char **identifiers = sg_alloc(count, sizeof(*identifiers));
    bool distinct = make_identifiers(names, count, identifiers);

    fputs("enum {\n", emitter->out);
    for (uint32_t i = 0; i < count; i++) {
        fprintf(emitter->out, "    %s_%s_%s", emitter->name, kind, identifiers[i]);
        if (!distinct)
            fprintf(emitter->out, "_%u", i);
        fprintf(emitter->out, " = %u,\n", i);
        free(identifiers[i]);
    }
    fputs("};\n\n", emitter->out);
}

static void emit_names(const struct sg_emitter *emitter)
{
    const struct sg_ensemble *ensemble = emitter->ensemble;

    if (ensemble->feature_names) {
        fputs("/* Each feature's place in a row. */\n", emitter->out);
        emit_enum(emitter, "feature", ensemble->feature_names, ensemble->feature_count);
    }
    for (uint32_t i = 0; ensemble->categories && i < ensemble->feature_count; i++) {
        SG_AUTO(free) char *kind = sg_format("f%u", i);

        if (!ensemble->categories[i].count)
            continue;
        fprintf(emitter->out, "/* The codes of feature %u's categories. */\n", i);
        emit_enum(emitter, kind, ensemble->categories[i].names, ensemble->categories[i].count);
    }
}

static void emit_shape(const struct sg_emitter *emitter)
{
    const struct sg_ensemble *ensemble = emitter->ensemble;
    const struct sg_layout *layout = emitter->layout;
    const struct {
        const char *name;
        size_t value;
    } constants[] = {
        {"FEATURES", ensemble->feature_count},
        {"OUTPUTS", ensemble->output_count},
        {"TREES", ensemble->tree_count},
        {"DEPTH", layout->depth},
        {"NODES", layout->slots},
        {"GROUPS", layout->groups},
        {"LANES", layout->lanes},
        {"SET_WORDS", ensemble->set_words},
    };

    fprintf(emitter->out,
            "\n/* Objective %s. A margin is within %.2g of the exact sum of its leaves. */\n"
            "#define %s_ONE (1LL << %d)\n",
            ensemble->objective, layout->rounding_bound, emitter->upper_name,
            layout->fraction_bits);
    for (size_t i = 0; i < SG_COUNT(constants); i++)
        fprintf(emitter->out, "#define %s_%s %zu\n", emitter->upper_name, constants[i].name,
                constants[i].value);
    fputc('\n', emitter->out);
    emit_names(emitter);
}

/* Advances *cursor past `word`, if that comes next. */
static bool take(const char **cursor, const char *word)
{
    if (strncmp(*cursor, word, strlen(word)) != 0)
        return false;
    *cursor += strlen(word);
    return true;
}

static void expand(const struct sg_emitter *emitter, const char *at)
{
    while (*at) {
        if (take(&at, "@shape@\n"))
            emit_shape(emitter);
        else if (take(&at, "@encoding@"))
            expand(emitter, emitter->layout->padded ? sg_template_padded : sg_template_linked);
        else if (take(&at, "@tables@"))
            sg_emit_tables(emitter);
        else if (take(&at, "model_"))
            fprintf(emitter->out, "%s_", emitter->name);
        else if (take(&at, "MODEL_"))
            fprintf(emitter->out, "%s_", emitter->upper_name);
        else
            fputc(*at++, emitter->out);
    }
}

void sg_emit(FILE *out, const struct sg_ensemble *ensemble, const struct sg_layout *layout,
             const char *name)
{
    SG_AUTO(free) char *upper_name = sg_format("%s", name);

    for (char *c = upper_name; *c; c++)
        *c = (char)toupper(*c);
    expand(&(struct sg_emitter){out, ensemble, layout, name, upper_name}, sg_template_frame);
}
